//===- TaskBench.cpp - Tries one task's schedules -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskBench.h"
#include "autosched/Graph/Task.h"
#include "llvm/Support/xxhash.h"

#include <cmath>

using namespace autosched;

Outcome autosched::measure(Measurer &measurer, const runtime::LaunchPlan &plan,
                           double budgetMs, std::optional<double> bestUs) {
  runtime::Result<runtime::Timing> timing = measurer.measure(
      plan, {.budgetMs = budgetMs, .rotateParameters = true, .bestUs = bestUs});
  if (!timing) {
    bool isWrong = timing.failure().kind == runtime::FailureKind::WrongResult;
    return {0,
            TrialFailure{isWrong ? TrialFailureKind::WrongResult
                                 : TrialFailureKind::DeviceFault,
                         timing.message()},
            timing.failure().kind == runtime::FailureKind::Lost,
            timing.failure().kind == runtime::FailureKind::OutOfMemory};
  }
  if (!std::isfinite(timing->medianUs) || timing->medianUs <= 0)
    return {0, TrialFailure{TrialFailureKind::DeviceFault,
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
    if (summary.failure().kind == runtime::FailureKind::Lost)
      setup.abort(summary.message());
    else
      noteProblem("its plain schedule does not run: " + summary.message());
    return false;
  }
  std::lock_guard lock(mutex);
  if (!summary->isConclusive)
    doubt = summary->message;
  return true;
}

/// Clear of the two largest numbers, which a DenseMap keeps for itself.
static uint64_t shorten(llvm::StringRef codeHash) {
  return llvm::xxh3_64bits(codeHash) >> 1;
}

void TaskBench::addKnownTime(const std::string &codeHash, double latencyUs) {
  remember(shorten(codeHash), {latencyUs});
}

/// Returns nothing if the caller is the one to time the code.
std::optional<Outcome> TaskBench::recallOrClaim(uint64_t code) {
  std::unique_lock lock(mutex);
  while (!verdictOfCode.try_emplace(code, kUnderWay).second) {
    Verdict verdict = verdictOfCode.at(code);
    if (verdict > 0)
      return Outcome{verdict};
    if (verdict != kUnderWay)
      return Outcome{
          0, TrialFailure{verdict == kWrong ? TrialFailureKind::WrongResult
                                            : TrialFailureKind::DeviceFault,
                          "the same code failed in an earlier trial"}};
    hasNewVerdict.wait(lock);
  }
  return std::nullopt;
}

void TaskBench::remember(uint64_t code, const Outcome &outcome) {
  std::lock_guard lock(mutex);
  if (outcome.isLost || outcome.lacksMemory)
    verdictOfCode.erase(code);
  else if (outcome.failure)
    verdictOfCode[code] = outcome.failure->kind == TrialFailureKind::WrongResult
                              ? kWrong
                              : kFaulted;
  else
    verdictOfCode[code] = outcome.latencyUs;
  hasNewVerdict.notify_all();
}

Trial TaskBench::run(Measurer &measurer, TrialRecord record,
                     std::optional<double> bestUs) {
  Trial trial;
  double seconds = 0;
  {
    Stopwatch stopwatch(seconds);
    trial.compiled = task.compile(setup, record.sequence);
  }
  Outcome outcome{0, trial.compiled.failure, trial.compiled.isLost};
  if (!outcome.failure) {
    uint64_t code = shorten(trial.compiled.codeHash);
    std::optional<Outcome> known = recallOrClaim(code);
    trial.wasKnown = known.has_value();
    outcome =
        known ? *known
              : measure(measurer, trial.compiled.plan, kTrialBudgetMs, bestUs);
    if (!known)
      remember(code, outcome);
  }
  trial.lacksMemory = outcome.lacksMemory;
  if ((trial.isLost = outcome.isLost))
    setup.abort(outcome.failure->message);

  std::lock_guard lock(mutex);
  compilingSeconds += seconds;
  record.codeHash = trial.compiled.codeHash;
  record.runtime = setup.getRuntime();
  record.source = setup.getSource();
  record.latencyUs = outcome.latencyUs;
  record.failure = outcome.failure;
  trial.record = std::move(record);
  return trial;
}
