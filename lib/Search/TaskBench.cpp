//===- TaskBench.cpp - Tries one task's schedules -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskBench.h"
#include "autosched/Graph/Task.h"

#include <cmath>

using namespace autosched;

Outcome autosched::measure(Measurer &measurer, const runtime::LaunchPlan &plan,
                           double budgetMs, std::optional<double> bestUs) {
  runtime::Result<runtime::Timing> timing = measurer.measure(
      plan, {.budgetMs = budgetMs, .rotateParameters = true, .bestUs = bestUs});
  if (!timing) {
    bool isWrong = timing.failure().kind == runtime::FailureKind::WrongResult;
    return {0, TrialFailure{isWrong ? FailureKind::WrongResult
                                    : FailureKind::DeviceFault,
                            timing.message()}};
  }
  if (!std::isfinite(timing->medianUs) || timing->medianUs <= 0)
    return {0, TrialFailure{FailureKind::DeviceFault,
                            "the driver reports no elapsed time"}};
  return {timing->medianUs};
}

void TaskBench::noteProblem(const llvm::Twine &reason) {
  std::lock_guard lock(mutex);
  if (problem.empty())
    problem = reason.str();
}

bool TaskBench::prepare(Measurer &measurer) {
  std::call_once(referenceIsCompiled, [&] {
    if (task.plainSequence.empty())
      return noteProblem("its plain schedule, which the others are checked "
                         "against, breaks a limit");
    CompileResult compiled = task.compile(setup, task.plainSequence);
    if (compiled.failure)
      return noteProblem("its plain schedule, which the others are checked "
                         "against, does not compile: " +
                         compiled.failure->message);
    reference = {std::move(compiled.plan), setup.options.seed,
                 getSchedulePrecision(task.function)};
  });
  if (!reference)
    return false;

  runtime::Result<runtime::ReferenceSummary> summary = measurer.use(*reference);
  if (!summary) {
    noteProblem("its plain schedule does not run: " + summary.message());
    return false;
  }
  std::lock_guard lock(mutex);
  if (!summary->isConclusive)
    doubt = summary->message;
  return true;
}

void TaskBench::addKnownTime(const std::string &codeHash, double latencyUs) {
  std::promise<Outcome> known;
  known.set_value({latencyUs});
  std::lock_guard lock(mutex);
  outcomeOfCode[codeHash] = known.get_future();
}

Trial TaskBench::run(Measurer &measurer, TrialRecord record,
                     std::optional<double> bestUs) {
  Trial trial;
  double seconds = 0;
  {
    Stopwatch stopwatch(seconds);
    trial.compiled = task.compile(setup, record.sequence);
  }
  Outcome outcome{0, trial.compiled.failure};
  std::unique_lock lock(mutex);
  compilingSeconds += seconds;
  if (!outcome.failure) {
    std::promise<Outcome> promise;
    auto [entry, isNew] = outcomeOfCode.try_emplace(trial.compiled.codeHash,
                                                    promise.get_future());
    std::shared_future<Outcome> future = entry->second;
    lock.unlock();
    if (isNew)
      promise.set_value(
          measure(measurer, trial.compiled.plan, kTrialBudgetMs, bestUs));
    outcome = future.get();
    trial.wasKnown = !isNew;
  }
  record.codeHash = trial.compiled.codeHash;
  record.runtime = setup.getRuntime();
  record.source = setup.getSource();
  record.latencyUs = outcome.latencyUs;
  record.failure = outcome.failure;
  trial.record = std::move(record);
  return trial;
}
