//===- TaskTuner.h - Tunes one task on a GPU ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TASKTUNER_H
#define AUTOSCHED_LIB_SEARCH_TASKTUNER_H

#include "Strategy.h"
#include "TaskScheduler.h"
#include "TuningTask.h"
#include "autosched/Measure/Measurer.h"

#include <cmath>
#include <future>

namespace autosched {

/// Several lanes, each with its own measurer, may run trials at once.
class TaskTuner {
public:
  /// Lets the task's history guide the search.
  TaskTuner(TuningTask &task, Setup &setup);

  /// Tries one candidate, or times an earlier run's winner again. Returns
  /// whether that was a new trial.
  bool step(Measurer &measurer);

  /// Once all steps are over: times the finalists again, in turn, `passes`
  /// times, and makes the fastest the task's choice.
  void chooseWinner(Measurer &measurer, int passes);

  TaskProgress getProgress();
  double getCompilingSeconds() const { return compilingSeconds; }
  /// Why the task could not be measured, if that is so.
  const std::string &getProblem() const { return problem; }

private:
  /// A time, or the reason for having none.
  struct Outcome {
    double latencyUs = 0;
    std::optional<TrialFailure> failure;
  };
  /// A schedule whose time holds for today's code and runtime.
  struct Contender {
    TrialRecord record;
    CompileResult compiled;
    Origin origin;
    PointId point;
  };

  bool isCurrent(const TrialRecord &record) const;
  std::optional<double> getBestUs() const;
  std::optional<PointId> takeOldWinner();
  bool prepare(Measurer &measurer);
  void giveUp(const llvm::Twine &reason);
  Outcome measure(Measurer &measurer, const CompileResult &compiled,
                  double budgetMs, std::optional<double> bestUs);
  /// Also tells whether the outcome was known already.
  std::pair<Outcome, bool> measureOnce(Measurer &measurer,
                                       const CompileResult &compiled);
  void addContender(Contender contender);
  void noteFailure(PointId point, const TrialRecord &record,
                   const std::optional<Violation> &violation = std::nullopt);
  void measureGiven(Measurer &measurer);

  TuningTask &task;
  Setup &setup;
  std::once_flag referenceIsCompiled;
  std::optional<Reference> reference;

  /// Guards the task and all below.
  std::mutex mutex;
  std::unique_ptr<Strategy> strategy;
  /// Fastest last.
  std::vector<const History::Entry *> oldWinners;
  size_t oldWinnersTaken = 0;
  std::map<std::string, std::shared_future<Outcome>> outcomeOfCode;
  /// Fastest first, each with different code.
  std::vector<Contender> finalists;
  TaskProgress progress;
  double lastGainUs = INFINITY;
  double compilingSeconds = 0;
  bool hasNewTimes = false;
  bool hasWarnedOfReference = false;
  std::string problem;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TASKTUNER_H
