//===- Report.cpp - What autosched-run prints and writes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report.h"
#include "autosched/Support/Json.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;
using emulator::Counter;
using runtime::Verdict;

static constexpr int kJsonVersion = 1;

static llvm::StringRef getName(Verdict verdict) {
  switch (verdict) {
  case Verdict::Match:
    return "passed";
  case Verdict::Mismatch:
    return "failed";
  case Verdict::Inconclusive:
    return "inconclusive";
  }
  llvm_unreachable("unknown verdict");
}

/// Prints nothing if the kernel has no such access.
static void printTraffic(llvm::StringRef kind, uint64_t bytes,
                         uint64_t transactions, uint64_t transactionBytes,
                         llvm::raw_ostream &os) {
  if (transactions)
    os << llvm::formatv(
        "    global {0}: {1} bytes in {2} transactions, {3:P0} coalesced\n",
        kind, bytes, transactions, double(bytes) / transactionBytes);
}

static void printCounters(const runtime::KernelCounters &kernel,
                          llvm::raw_ostream &os) {
  const emulator::Counters &counts = kernel.counters;
  os << llvm::formatv("  {0}: launches {1}, waves {2}\n    instructions: {3}",
                      kernel.kernel, counts[Counter::Launches],
                      counts[Counter::Waves], counts[Counter::Instructions]);
  for (auto index = size_t(Counter::VectorInstructions);
       index <= size_t(Counter::WaitInstructions); ++index)
    if (counts.values[index])
      os << ", " << emulator::counterNames[index] << " "
         << counts.values[index];
  os << "\n";
  printTraffic("loads", counts[Counter::LoadBytes],
               counts[Counter::LoadTransactions],
               counts[Counter::LoadTransactionBytes], os);
  printTraffic("stores", counts[Counter::StoreBytes],
               counts[Counter::StoreTransactions],
               counts[Counter::StoreTransactionBytes], os);
  if (counts[Counter::LdsCycles])
    os << llvm::formatv("    LDS: {0} cycles, {1} of them bank conflicts\n",
                        counts[Counter::LdsCycles],
                        counts[Counter::LdsConflictCycles]);
}

void autosched::printReport(const RunReport &report, llvm::raw_ostream &os) {
  os << report.function << ": ";
  if (report.hasError) {
    os << "error\n";
    return;
  }
  if (std::optional<Verdict> verdict = report.getVerdict()) {
    os << "check " << getName(*verdict);
    if (!report.precision.empty())
      os << " (" << report.precision << " against the original)";
    for (auto [index, comparison] : llvm::enumerate(*report.comparisons))
      os << "; result " << index << ": " << comparison.message;
  } else {
    os << (report.comparisons ? "ran, but has no result to check" : "ran");
  }
  if (report.timing)
    os << "; " << report.timing->str();
  os << "\n";
  for (const runtime::KernelCounters &kernel : report.kernels)
    printCounters(kernel, os);
}

static void writeTiming(const runtime::Timing &timing,
                        llvm::json::OStream &json) {
  json.attribute("source", llvm::StringRef(runtime::getName(timing.source)));
  json.attribute("mean_us", timing.meanUs);
  json.attribute("stddev_us", timing.stddevUs);
  json.attribute("median_us", timing.medianUs);
  json.attribute("min_us", timing.minUs);
  json.attribute("calls_per_graph", timing.callsPerGraph);
  json.attribute("samples", timing.samples);
  json.attribute("warmup_samples", timing.warmupSamples);
  json.attribute("parameter_copies", timing.parameterCopies);
  json.attribute("flush_bytes", timing.flushBytes);
  json.attribute("used_graph", timing.usedGraph);
}

static void writeCounters(const runtime::KernelCounters &kernel,
                          llvm::json::OStream &json) {
  json.attribute("name", makeUtf8(kernel.kernel));
  for (auto [name, value] :
       llvm::zip_equal(emulator::counterNames, kernel.counters.values))
    json.attribute(name, value);
}

static void writeErrors(const RunReport &report, llvm::json::OStream &json) {
  if (!report.precision.empty())
    json.attribute("precision", makeUtf8(report.precision));
  json.attributeArray("results", [&] {
    for (const runtime::Comparison &comparison : *report.comparisons)
      json.object([&] {
        json.attribute("largest_error",
                       std::isfinite(comparison.maxError)
                           ? llvm::json::Value(comparison.maxError)
                           : nullptr);
        json.attribute("tolerance", comparison.tolerance);
      });
  });
}

static void writeFunction(const RunReport &report, llvm::json::OStream &json) {
  json.attribute("name", makeUtf8(report.function));
  json.attribute("error", report.hasError);
  if (std::optional<Verdict> verdict = report.getVerdict()) {
    json.attribute("check", getName(*verdict));
    writeErrors(report, json);
  }
  if (report.timing)
    writeTiming(*report.timing, json);
  if (!report.kernels.empty())
    json.attributeArray("kernels", [&] {
      for (const runtime::KernelCounters &kernel : report.kernels)
        json.object([&] { writeCounters(kernel, json); });
    });
}

static void writeLimits(const runtime::DeviceProperties &device,
                        llvm::json::OStream &json) {
  json.attribute("compute_units", device.computeUnits);
  json.attribute("wave_size", device.waveSize);
  json.attribute("threads", device.maxThreadsPerWorkgroup);
  json.attribute("lds_bytes", device.ldsBytesPerWorkgroup);
  json.attribute("registers", device.registersPerWorkgroup);
  json.attribute("clock_khz", device.clockKHz);
  json.attribute("memory_bytes", device.memoryBytes);
  json.attribute("l2_bytes", device.l2CacheBytes);
}

void autosched::writeJson(llvm::ArrayRef<RunReport> reports,
                          const runtime::DeviceProperties *device,
                          llvm::raw_ostream &os) {
  llvm::json::OStream json(os, /*IndentSize=*/2);
  json.object([&] {
    json.attribute("version", kJsonVersion);
    if (device) {
      json.attribute("device", device->name);
      json.attribute("chip", device->chip);
      json.attribute("on", llvm::StringRef(runtime::getName(device->driver)));
      json.attribute("runtime", device->runtimeVersion);
      json.attributeObject("limits", [&] { writeLimits(*device, json); });
    }
    json.attributeArray("functions", [&] {
      for (const RunReport &report : reports)
        json.object([&] { writeFunction(report, json); });
    });
  });
  os << "\n";
}
