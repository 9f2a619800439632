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
/// Caches let a task beat its roofline, so this much is always left to gain.
static constexpr double kLeastHeadroom = 0.1;

double TaskScheduler::getPromise(size_t task) const {
  const TaskProgress &progress = tasks[task];
  double headroomUs = std::max(progress.latencyUs - progress.rooflineUs,
                               kLeastHeadroom * progress.latencyUs);
  // Returns diminish as 1 / trials. Rounds under way count as spent.
  auto trials = double(progress.trials + (lanesOnTask[task] + 1) * roundTrials);
  return progress.weight * headroomUs / trials /
         (1 + double(progress.trialsSinceGain) / kStaleTrials);
}

std::optional<size_t>
TaskScheduler::choose(std::optional<size_t> previous) const {
  // Every task gets a first round before any gets a second.
  auto getRank = [&](size_t task) {
    bool isUntouched = !tasks[task].hasTime && tasks[task].trials == 0 &&
                       lanesOnTask[task] == 0;
    return std::pair(isUntouched, getPromise(task) *
                                      (task == previous ? kMovingPremium : 1));
  };
  std::optional<size_t> best;
  for (size_t task = 0; task < tasks.size(); ++task)
    if (!tasks[task].finish && (!best || getRank(task) > getRank(*best)))
      best = task;
  return best;
}

std::optional<size_t> TaskScheduler::next(Round &round, double nowSeconds) {
  std::optional<size_t> previous = round.task;
  if (previous && !tasks[*previous].finish && round.trialsLeft > 0 &&
      nowSeconds < round.endSeconds) {
    --round.trialsLeft;
    return previous;
  }
  leave(round);
  round = {choose(previous), roundTrials - 1, nowSeconds + roundSeconds};
  if (round.task)
    ++lanesOnTask[*round.task];
  return round.task;
}
