//===- TaskScheduler.cpp - Shares the budget among the tasks --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskScheduler.h"

using namespace autosched;

/// A task's promise halves after this many trials without a gain.
static constexpr double kStaleTrials = 24;
/// What a change of task must promise over staying, to be worth its cost.
static constexpr double kMovingPremium = 1.25;

double TaskScheduler::getPromise(size_t task) const {
  // Returns diminish as 1 / trials. Rounds under way count as spent.
  const TaskProgress &progress = tasks[task];
  auto trials = double(progress.trials + (lanesOnTask[task] + 1) * roundTrials);
  return progress.costUs / trials /
         (1 + double(progress.trialsSinceGain) / kStaleTrials);
}

std::optional<size_t> TaskScheduler::next(Round &round, double nowSeconds) {
  std::optional<size_t> previous = round.task;
  if (previous && !tasks[*previous].isFinished && round.trialsLeft > 0 &&
      nowSeconds < round.endSeconds) {
    --round.trialsLeft;
    return previous;
  }
  if (previous)
    --lanesOnTask[*previous];

  // Every task gets a first round before any gets a second.
  auto getRank = [&](size_t task) {
    bool isUntouched = !tasks[task].hasTime && tasks[task].trials == 0 &&
                       lanesOnTask[task] == 0;
    return std::pair(isUntouched, getPromise(task) *
                                      (task == previous ? kMovingPremium : 1));
  };
  round = {std::nullopt, roundTrials - 1, nowSeconds + roundSeconds};
  for (size_t task = 0; task < tasks.size(); ++task)
    if (!tasks[task].isFinished &&
        (!round.task || getRank(task) > getRank(*round.task)))
      round.task = task;
  if (round.task)
    ++lanesOnTask[*round.task];
  return round.task;
}
