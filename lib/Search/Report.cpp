//===- Report.cpp - The result of a search, as a table and as JSON --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report.h"
#include "autosched/Search/Files.h"
#include "llvm/Support/FormatAdapters.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

using namespace autosched;
using llvm::formatv;
using llvm::StringRef;
namespace json = llvm::json;

static constexpr int kReportVersion = 1;

namespace {
struct Totals {
  explicit Totals(llvm::ArrayRef<TuningTask> tasks);

  double latencyUs = 0;
  double flops = 0;
  int64_t weight = 0;
  int64_t trials = 0;
  int64_t newTrials = 0;
  /// A sum deserves no more trust than its weakest part.
  TimeSource source = TimeSource::Predicted;
};
} // namespace

static int64_t countTrials(const TuningTask &task) {
  return task.history.getTrialCount() + task.newTrials;
}

Totals::Totals(llvm::ArrayRef<TuningTask> tasks) {
  if (!tasks.empty())
    source = TimeSource::Measured;
  for (const TuningTask &task : tasks) {
    latencyUs += double(task.weight) * task.choice->record.latencyUs;
    flops += double(task.weight) * double(task.flops);
    weight += task.weight;
    trials += countTrials(task);
    newTrials += task.newTrials;
    source = std::min(source, task.choice->record.source);
  }
}

static double getGflops(double flops, double latencyUs) {
  return latencyUs > 0 ? flops / latencyUs / 1e3 : 0;
}

/// The report's word for `reason`, and the table's sentence.
static std::pair<StringRef, StringRef> getWording(StopReason reason) {
  switch (reason) {
  case StopReason::NoSearch:
    return {"no-search", ""};
  case StopReason::Trials:
    return {"trials", "the budget of trials is spent"};
  case StopReason::Seconds:
    return {"seconds", "the budget of seconds is spent"};
  case StopReason::Converged:
    return {"converged", "the search has converged"};
  case StopReason::Error:
    return {"error", "of an error"};
  }
  llvm_unreachable("unknown reason");
}

static StringRef stringify(Origin origin) {
  switch (origin) {
  case Origin::Search:
    return "search";
  case Origin::Database:
    return "database";
  case Origin::Model:
    return "model";
  case Origin::User:
    return "user";
  }
  llvm_unreachable("unknown origin");
}

void autosched::printTable(const SearchResult &result,
                           llvm::raw_ostream &stream) {
  Totals totals(result.tasks);
  if (result.stopReason != StopReason::NoSearch)
    stream << formatv("autosched: stopped after {0} trials in {1:f1} s "
                      "because {2}\n",
                      totals.newTrials, result.setup.getElapsedSeconds(),
                      getWording(result.stopReason).second);

  size_t nameWidth = StringRef("total").size();
  for (const TuningTask &task : result.tasks)
    nameWidth = std::max(nameWidth, task.name.size());
  auto printRow = [&](auto id, StringRef name, auto weight, auto latency,
                      auto gflops, StringRef source, auto trials) {
    stream << formatv("{0,3}  {1}  {2,6}  {3,12}  {4,9}  {5,-9}  {6,6}\n", id,
                      llvm::fmt_align(name, llvm::AlignStyle::Left, nameWidth),
                      weight, latency, gflops, source, trials);
  };
  auto printFigures = [&](auto id, StringRef name, int64_t weight, double flops,
                          double latencyUs, TimeSource source, int64_t trials) {
    printRow(id, name, weight, formatv("{0:f2}", latencyUs).str(),
             formatv("{0:f1}", getGflops(flops, latencyUs)).str(),
             stringify(source), trials);
  };
  printRow("id", "name", "weight", "latency (us)", "GFLOPS", "source",
           "trials");
  for (auto [id, task] : llvm::enumerate(result.tasks))
    printFigures(id, task.name, task.weight, double(task.flops),
                 task.choice->record.latencyUs, task.choice->record.source,
                 countTrials(task));
  printFigures("", "total", totals.weight, totals.flops, totals.latencyUs,
               totals.source, totals.trials);
}

static std::string makeUtf8(StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

static void writeCounts(json::OStream &out, StringRef key,
                        const std::map<std::string, int64_t> &counts) {
  out.attributeObject(key, [&] {
    for (const auto &[name, count] : counts)
      out.attribute(name, count);
  });
}

static void writeKernel(json::OStream &out, const KernelResources &kernel,
                        const Device &device) {
  out.attribute("threads", kernel.threads);
  out.attribute("lds_bytes", kernel.ldsBytes);
  if (!device.isAmd())
    return;
  out.attribute("vgprs", kernel.vgprs);
  out.attribute("agprs", kernel.agprs);
  out.attribute("sgprs", kernel.sgprs);
  out.attribute("scratch_bytes", kernel.scratchBytes);
}

static void writeTask(json::OStream &out, const TuningTask &task,
                      const Device &device) {
  const TrialRecord &record = task.choice->record;
  out.attribute("name", makeUtf8(task.name));
  out.attribute("weight", task.weight);
  out.attribute("flops", task.flops);
  out.attribute("latency_us", record.latencyUs);
  out.attribute("source", stringify(record.source));
  out.attribute("trials", countTrials(task));
  out.attribute("gflops", getGflops(double(task.flops), record.latencyUs));
  out.attribute("key", task.key);
  out.attribute("origin", stringify(task.choice->origin));
  out.attribute("runtime", makeUtf8(record.runtime));
  out.attribute("sketch", makeUtf8(record.sketch));
  writeCounts(out, "decisions", record.decisions);
  out.attribute("code_hash", record.codeHash);
  out.attributeArray("kernels", [&] {
    for (const KernelResources &kernel : task.choice->kernels)
      out.object([&] { writeKernel(out, kernel, device); });
  });
  out.attribute("candidates", task.space->size());
  writeCounts(out, "rejected", task.rejections.getCounts());
}

static void writeJson(json::OStream &out, const SearchResult &result) {
  const Setup &setup = result.setup;
  Totals totals(result.tasks);
  // The device is named as the user named it.
  StringRef typed = setup.options.device.device;
  out.attribute("version", kReportVersion);
  out.attribute("device", typed.empty() ? setup.device.getName() : typed);
  out.attribute("chip", setup.device.chip);
  out.attribute("compute_units", setup.device.computeUnits);
  out.attribute("total_us", totals.latencyUs);
  out.attribute("source", stringify(totals.source));
  out.attribute("new_trials", totals.newTrials);
  out.attribute("stopped", getWording(result.stopReason).first);
  out.attributeArray("tasks", [&] {
    for (const TuningTask &task : result.tasks)
      out.object([&] { writeTask(out, task, setup.device); });
  });
}

llvm::Error autosched::writeReport(const SearchResult &result, StringRef path) {
  return writeFile(path, [&](llvm::raw_ostream &stream) {
    json::OStream out(stream, /*IndentSize=*/2);
    out.object([&] { writeJson(out, result); });
    stream << "\n";
  });
}
