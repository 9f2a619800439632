//===- Finals.cpp - Picks a task's schedule among its fastest -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskTuner.h"

using namespace autosched;

/// Noise does not explain a time further than this from the best.
static constexpr double kFinalistMargin = 1.08;

std::optional<runtime::LaunchPlan> TaskTuner::getLeadingPlan() const {
  if (finalists.empty())
    return std::nullopt;
  return finalists.front().compiled.plan;
}

void TaskTuner::measureGiven(Measurer &measurer) {
  if (!bench.prepare(measurer))
    return;
  Outcome outcome = measure(
      measurer, task.compile(setup, task.givenSequence).plan, kFinalBudgetMs);
  TrialRecord &record = task.choice->record;
  record.failure = outcome.failure;
  record.latencyUs = outcome.latencyUs;
  record.source = setup.getSource();
  record.runtime = setup.getRuntime();
}

/// Replaces the search's times, since the best of many noisy ones is too low.
/// Drops the contenders that fail now.
void TaskTuner::retime(Measurer &measurer, std::vector<Contender> &group,
                       int passes) {
  for (Contender &contender : group)
    contender.record.latencyUs = 0;
  for (int pass = 0; pass < passes; ++pass) {
    for (auto &[record, compiled, origin, point] : group) {
      if (record.failure)
        continue;
      Outcome outcome = measure(measurer, compiled.plan, kFinalBudgetMs);
      record.latencyUs += outcome.latencyUs / passes;
      if ((record.failure = outcome.failure))
        noteFailure(point, record);
    }
  }
  for (Contender &contender : group) {
    contender.record.isRetiming = true;
    setup.store(task.description, contender.record);
  }
  llvm::erase_if(group, [](const Contender &contender) {
    return contender.record.failure.has_value();
  });
  llvm::sort(group, [](const Contender &first, const Contender &second) {
    return std::tie(first.record.latencyUs, first.point) <
           std::tie(second.record.latencyUs, second.point);
  });
}

/// Returns the contender with which the excerpt is fastest. Each has passed its
/// own check, so a failure here, such as rounding errors that add up, only
/// leaves the race undecided.
std::optional<size_t> TaskTuner::raceWithin(const Excerpt &excerpt,
                                            Measurer &measurer,
                                            llvm::ArrayRef<Contender> group,
                                            int passes) {
  excerptReference = {excerpt.with(group.front().compiled.plan),
                      setup.options.seed};
  if (!measurer.use(*excerptReference))
    return std::nullopt;
  std::vector<double> sumsUs(group.size());
  for (int pass = 0; pass < passes; ++pass) {
    for (auto [contender, sumUs] : llvm::zip_equal(group, sumsUs)) {
      Outcome outcome = measure(measurer, excerpt.with(contender.compiled.plan),
                                kFinalBudgetMs);
      if (outcome.failure)
        return std::nullopt;
      sumUs += outcome.latencyUs;
    }
  }
  return llvm::min_element(sumsUs) - sumsUs.begin();
}

void TaskTuner::chooseWinner(Measurer &measurer, int passes,
                             const std::optional<Excerpt> &excerpt) {
  if (!task.givenSequence.empty())
    return measureGiven(measurer);
  if (finalists.empty())
    return;
  bool retimes = passes > 0 && hasNewTimes && bench.prepare(measurer);

  // If all that are near the best fail, the next ones get their turn.
  std::vector<Contender> group;
  while (group.empty() && !finalists.empty()) {
    double thresholdUs = kFinalistMargin * *getBestUs();
    auto end = llvm::find_if(finalists, [&](const Contender &finalist) {
      return finalist.record.latencyUs > thresholdUs;
    });
    group.assign(finalists.begin(), end);
    finalists.erase(finalists.begin(), end);
    if (retimes)
      retime(measurer, group, passes);
  }
  if (group.empty())
    return;

  std::optional<size_t> place;
  if (retimes && excerpt && group.size() > 1)
    place = raceWithin(*excerpt, measurer, group, passes);
  bool wonInProgram = place.has_value();
  // With nothing new to go by, the last run's finals stand.
  if (auto ranking = task.history.getRanking(setup.getSource());
      !hasNewTimes && !ranking.empty())
    for (auto [index, contender] : llvm::enumerate(group))
      if (contender.record.codeHash == ranking.front()->record.codeHash)
        place = index;

  auto &[record, compiled, origin, point] = group[place.value_or(0)];
  record.isRetiming = record.isWinner = true;
  setup.store(task.description, record);
  task.choice = {record, compiled.kernels, origin, wonInProgram};
}
