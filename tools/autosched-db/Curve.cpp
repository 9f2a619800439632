//===- Curve.cpp - How a program's total fell while it was tuned ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Curve.h"
#include "Moments.h"
#include "llvm/ADT/STLExtras.h"

#include <set>

using namespace autosched;
using namespace llvm;

bool autosched::matchesDevice(StringRef key, StringRef wanted) {
  return wanted.empty() || key == wanted || key.split('/').first == wanted;
}

static Error readRecords(Database &database, const StoredRun &program,
                         Curve &curve) {
  // Records of the same moment keep their order.
  std::multimap<Moment, StoredTrial> records;
  for (const auto &[task, weight] : program.weights) {
    auto trials = database.getTrials({task, program.device});
    if (!trials)
      return trials.takeError();
    for (const StoredTrial &trial : *trials) {
      curve.source = std::max(curve.source, trial.record.source);
      records.emplace(trial.endedAt, trial);
    }
  }
  for (auto &[moment, trial] : records)
    if (trial.record.source == curve.source && parseMoment(moment))
      curve.records.push_back(std::move(trial));
  if (curve.records.empty())
    return createStringError("there are no trials to draw a curve from");
  return Error::success();
}

/// The time of searching that had passed at each record.
static std::vector<double> clockRecords(const Curve &curve,
                                        ArrayRef<StoredRun> runs) {
  std::set<double> starts;
  for (const StoredRun &run : runs)
    if (std::optional<double> start = parseMoment(run.startedAt);
        start && run.device == curve.device)
      starts.insert(*start);
  std::vector<double> times;
  double previous = 0, seconds = 0;
  for (const StoredTrial &trial : curve.records) {
    double now = *parseMoment(trial.endedAt);
    if (auto next = starts.upper_bound(now); next != starts.begin())
      seconds += now - std::max(previous, *std::prev(next));
    times.push_back(seconds);
    previous = now;
  }
  return times;
}

Expected<Curve> autosched::traceCurve(Database &database, StringRef device,
                                      size_t maxPoints) {
  std::vector<StoredRun> runs;
  if (Error error = database.getRuns().moveInto(runs))
    return error;
  StoredRun program;
  for (const StoredRun &run : runs)
    if (matchesDevice(run.device, device))
      program = run;
  Curve curve{program.device};
  if (Error error = readRecords(database, program, curve))
    return error;

  std::map<std::string, TrialSummary> summaryOfTask;
  for (const StoredTrial &trial : curve.records)
    if (!trial.record.failure)
      summaryOfTask.try_emplace(trial.key.task);
  curve.untimedTasks = program.weights.size() - summaryOfTask.size();
  auto getTotalUs = [&]() -> std::optional<double> {
    std::optional<double> totalUs;
    for (const auto &[task, summary] : summaryOfTask) {
      const TrialRecord *best = summary.findBest();
      if (!best)
        return std::nullopt;
      totalUs =
          totalUs.value_or(0) + double(program.weights[task]) * best->latencyUs;
    }
    return totalUs;
  };

  std::vector<double> times = clockRecords(curve, runs);
  size_t count = curve.records.size();
  maxPoints = std::min(maxPoints, count);
  int64_t trials = 0;
  for (auto [index, trial] : enumerate(curve.records)) {
    trials += !trial.record.isRetiming;
    if (auto found = summaryOfTask.find(trial.key.task);
        found != summaryOfTask.end())
      found->second.add(trial.record);
    if ((index + 1) * maxPoints / count > curve.points.size())
      curve.points.push_back({times[index], trials, getTotalUs(), index + 1});
  }
  return curve;
}
