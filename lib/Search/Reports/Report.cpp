//===- Report.cpp - The result of a search, as a table and as JSON --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Report.h"
#include "../Schedules/Sequences.h"
#include "Table.h"
#include "autosched/Graph/Task.h"
#include "autosched/Search/Files.h"
#include "autosched/Support/Json.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;
using llvm::formatv;
using llvm::StringRef;
namespace json = llvm::json;

static constexpr int kReportVersion = 1;

static TableRow getRow(const TuningTask &task) {
  const TrialRecord &record = task.choice->record;
  return {task.name,
          task.weight,
          double(task.flops),
          record.latencyUs,
          task.rooflineUs,
          record.source,
          task.history.getTrialCount() + task.newTrials};
}

static int64_t countNewTrials(llvm::ArrayRef<TuningTask> tasks) {
  int64_t count = 0;
  for (const TuningTask &task : tasks)
    count += task.newTrials;
  return count;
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
  case StopReason::Interrupted:
    return {"interrupted", "it was interrupted"};
  case StopReason::Error:
    return {"error", "of an error"};
  }
  llvm_unreachable("unknown reason");
}

static std::pair<StringRef, StringRef> getWording(Finish finish) {
  switch (finish) {
  case Finish::NoGain:
    return {"no-gain", "stopped gaining"};
  case Finish::NearRoofline:
    return {"near-roofline", "came near the roofline"};
  case Finish::Exhausted:
    return {"exhausted", "had no candidate left"};
  case Finish::Given:
    return {"given", "had a given schedule"};
  case Finish::Unmeasurable:
    return {"unmeasurable", "could not be measured"};
  }
  llvm_unreachable("unknown finish");
}

static StringRef stringify(Origin origin) {
  switch (origin) {
  case Origin::Search:
    return "search";
  case Origin::Database:
    return "database";
  case Origin::Neighbour:
    return "neighbour";
  case Origin::Model:
    return "model";
  case Origin::User:
    return "user";
  }
  llvm_unreachable("unknown origin");
}

static void printEnding(const SearchResult &result, llvm::raw_ostream &stream) {
  stream << formatv("autosched: stopped after {0} trials in {1:f1} s because "
                    "{2}",
                    countNewTrials(result.tasks),
                    result.setup.getElapsedSeconds(),
                    getWording(result.stopReason).second);
  std::map<Finish, int64_t> counts;
  for (const TuningTask &task : result.tasks)
    if (task.finish)
      ++counts[*task.finish];
  for (auto [finish, count] : counts)
    stream << formatv("; {0} task(s) {1}", count, getWording(finish).second);
  stream << "\n";

  if (result.stopReason != StopReason::Interrupted)
    return;
  stream << "autosched: the output has the best schedules so far; ";
  if (const std::string &path = result.setup.options.db; !path.empty())
    stream << "to continue, run again with db=" << path << "\n";
  else
    stream << "with db=FILE, the next run can be continued\n";
}

void autosched::printTable(const SearchResult &result,
                           llvm::raw_ostream &stream) {
  if (result.stopReason != StopReason::NoSearch)
    printEnding(result, stream);
  for (const std::string &line :
       formatTable(llvm::map_to_vector(result.tasks, getRow)))
    stream << line << "\n";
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

/// The names in the locations of the task's root and of its other reductions.
static llvm::SetVector<StringRef> findLabels(mlir::func::FuncOp task) {
  llvm::SetVector<StringRef> labels;
  for (auto op : task.getOps<mlir::linalg::LinalgOp>())
    if (op.getNumReductionLoops() > 0 || op == getRoot(task))
      op.getLoc()->walk([&](mlir::Location loc) {
        if (auto named = dyn_cast<mlir::NameLoc>(loc))
          labels.insert(named.getName());
        return mlir::WalkResult::advance();
      });
  return labels;
}

static void writeTask(json::OStream &out, const TuningTask &task,
                      const Device &device) {
  const TrialRecord &record = task.choice->record;
  TableRow row = getRow(task);
  out.attribute("name", makeUtf8(task.name));
  out.attribute("weight", task.weight);
  if (!task.variantOf.empty())
    out.attribute("variant_of", makeUtf8(task.variantOf));
  out.attributeArray("labels", [&] {
    for (StringRef label : findLabels(task.function))
      out.value(makeUtf8(label));
  });
  out.attribute("flops", task.flops);
  out.attribute("bytes", task.distinctBytes);
  out.attribute("latency_us", record.latencyUs);
  out.attribute("source", stringify(record.source));
  out.attribute("trials", row.trials);
  out.attribute("gflops", row.getGflops());
  out.attribute("roofline_share", row.getRooflineShare());
  out.attribute("key", task.description.key);
  out.attribute("origin", stringify(task.choice->origin));
  out.attribute("won_in_program", task.choice->wonInProgram);
  if (task.finish)
    out.attribute("finished", getWording(*task.finish).first);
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
  out.attribute("schedule",
                makeUtf8(task.givenSequence.empty()
                             ? record.sequence
                             : printSequences(*copyAsCandidate(
                                                  findSchedule(task.function)),
                                              /*withLocations=*/false)));
}

static void writeCurve(json::OStream &out, const TimeBySize &curve) {
  out.attribute("function", makeUtf8(curve.function));
  out.attribute("argument", curve.argument);
  out.attribute("dimension", curve.dimension);
  out.attribute("sizes", json::Array(llvm::make_first_range(curve.points)));
  out.attribute("predicted_us",
                json::Array(llvm::make_second_range(curve.points)));
}

static void writeJson(json::OStream &out, const SearchResult &result) {
  const Setup &setup = result.setup;
  TableRow totals = getTotal(llvm::map_to_vector(result.tasks, getRow));
  // The device is named as the user named it.
  StringRef typed = setup.options.device.device;
  out.attribute("version", kReportVersion);
  out.attribute("device", typed.empty() ? setup.device.getName() : typed);
  out.attribute("chip", setup.device.chip);
  out.attribute("compute_units", setup.device.computeUnits);
  out.attribute("peak_f32_gflops",
                setup.device.getPeakFlops(setup.device.packedF32FlopsPerClock) /
                    1e9);
  out.attribute("bandwidth_gb_per_s", setup.device.bandwidthGBPerSecond);
  out.attribute("total_us", totals.latencyUs);
  out.attribute("source", stringify(totals.source));
  out.attribute("new_trials", countNewTrials(result.tasks));
  out.attribute("stopped", getWording(result.stopReason).first);
  out.attributeArray("tasks", [&] {
    for (const TuningTask &task : result.tasks)
      out.object([&] { writeTask(out, task, setup.device); });
  });
  if (!result.timesBySize.empty())
    out.attributeArray("time_by_size", [&] {
      for (const TimeBySize &curve : result.timesBySize)
        out.object([&] { writeCurve(out, curve); });
    });
}

llvm::Error autosched::writeReport(const SearchResult &result, StringRef path) {
  return writeFile(path, [&](llvm::raw_ostream &stream) {
    json::OStream out(stream, /*IndentSize=*/2);
    out.object([&] { writeJson(out, result); });
    stream << "\n";
  });
}
