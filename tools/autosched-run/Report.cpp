//===- Report.cpp - What autosched-run prints and writes ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report.h"
#include "llvm/Support/JSON.h"

using namespace autosched;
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

void autosched::printReport(const RunReport &report, llvm::raw_ostream &os) {
  os << report.function << ": ";
  if (report.hasError) {
    os << "error\n";
    return;
  }
  if (std::optional<Verdict> verdict = report.getVerdict()) {
    os << "check " << getName(*verdict);
    for (auto [index, comparison] : llvm::enumerate(*report.comparisons))
      os << "; result " << index << ": " << comparison.message;
  } else {
    os << (report.comparisons ? "ran, but has no result to check" : "ran");
  }
  if (report.timing)
    os << "; " << report.timing->str();
  os << "\n";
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

static void writeFunction(const RunReport &report, llvm::json::OStream &json) {
  json.attribute("name", llvm::json::isUTF8(report.function)
                             ? report.function
                             : llvm::json::fixUTF8(report.function));
  json.attribute("error", report.hasError);
  if (std::optional<Verdict> verdict = report.getVerdict())
    json.attribute("check", getName(*verdict));
  if (report.timing)
    writeTiming(*report.timing, json);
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
    }
    json.attributeArray("functions", [&] {
      for (const RunReport &report : reports)
        json.object([&] { writeFunction(report, json); });
    });
  });
  os << "\n";
}
