//===- TaskTuner.cpp - Tunes one task on a GPU ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskTuner.h"
#include "llvm/Support/xxhash.h"

using namespace autosched;

/// A task has converged after this many trials without a gain of 1%.
static constexpr int64_t kPatience = 128;
static constexpr double kNoticeableGain = 0.99;
/// A task that has no time after this many trials will get none.
static constexpr int64_t kMaxTrialsWithoutTime = 24;

static constexpr size_t kMaxFinalists = 4;
/// Noise does not explain a time further than this from the best.
static constexpr double kFinalistMargin = 1.08;
static constexpr size_t kMaxOldWinners = 12;

static constexpr double kTrialBudgetMs = 2.5;
static constexpr double kFinalBudgetMs = 12;

bool TaskTuner::isCurrent(const TrialRecord &record) const {
  return record.numerics == setup.numerics &&
         record.runtime == setup.getRuntime();
}

TaskTuner::TaskTuner(TuningTask &task, Setup &setup)
    : task(task), setup(setup),
      strategy(createLocalSearch(
          *task.space, setup.options.seed ^ llvm::xxh3_64bits(task.key))) {
  // The user's schedule is only timed.
  progress.isFinished = !task.givenSequence.empty();
  if (progress.isFinished)
    return;

  for (const History::Entry &entry : task.history.getEntries()) {
    const TrialRecord &record = entry.record;
    if (record.source != setup.getSource())
      continue;
    ++progress.trials;
    if (record.failure) {
      if (entry.point && isCurrent(record) && record.limits == setup.limits)
        strategy->observe(*entry.point, std::nullopt);
      continue;
    }
    if (entry.point)
      strategy->observe(*entry.point, record.latencyUs);
    if (isCurrent(record)) {
      std::promise<Outcome> known;
      known.set_value({record.latencyUs});
      outcomeOfCode[record.codeHash] = known.get_future();
    }
  }
  auto ranking = task.history.getRanking(setup.getSource());
  for (const History::Entry *entry : llvm::reverse(ranking))
    if (entry->point)
      oldWinners.push_back(entry);
}

std::optional<double> TaskTuner::getBestUs() const {
  if (finalists.empty())
    return std::nullopt;
  return finalists.front().record.latencyUs;
}

TaskProgress TaskTuner::getProgress() {
  std::lock_guard lock(mutex);
  progress.hasTime = !finalists.empty();
  if (!progress.hasTime && progress.isFinished)
    return progress;
  double expectedUs = oldWinners.empty() ? task.space->getPredictedUs(0)
                                         : oldWinners.back()->record.latencyUs;
  progress.costUs = double(task.weight) * getBestUs().value_or(expectedUs);
  return progress;
}

/// An old time counts only once its code is known to be today's. Earlier
/// winners are looked at for as long as they might win again.
std::optional<PointId> TaskTuner::takeOldWinner() {
  if (oldWinners.empty() || oldWinnersTaken == kMaxOldWinners)
    return std::nullopt;
  const History::Entry *entry = oldWinners.back();
  if (oldWinnersTaken >= kMaxFinalists && getBestUs() &&
      entry->record.latencyUs >= kNoticeableGain * *getBestUs())
    return std::nullopt;
  oldWinners.pop_back();
  ++oldWinnersTaken;
  return entry->point;
}

void TaskTuner::giveUp(const llvm::Twine &reason) {
  std::lock_guard lock(mutex);
  progress.isFinished = true;
  if (problem.empty())
    problem = reason.str();
}

/// Makes the plain schedule the measurer's reference.
bool TaskTuner::prepare(Measurer &measurer) {
  std::call_once(referenceIsCompiled, [&] {
    std::optional<PointId> plain = task.space->findPlain();
    if (!plain)
      return giveUp("its plain schedule, which the others are checked against, "
                    "breaks a limit");
    CompileResult compiled =
        task.compile(setup, task.makeRecord(*plain).sequence);
    if (compiled.failure)
      return giveUp("its plain schedule, which the others are checked against, "
                    "does not compile: " +
                    compiled.failure->message);
    reference = {std::move(compiled.plan), setup.options.seed};
  });
  if (!reference)
    return false;

  runtime::Result<runtime::ReferenceSummary> summary = measurer.use(*reference);
  if (!summary) {
    giveUp("its plain schedule does not run: " + summary.message());
    return false;
  }
  std::lock_guard lock(mutex);
  if (!summary->isConclusive && !std::exchange(hasWarnedOfReference, true))
    task.warnings.push_back("checking the candidates of task @" + task.name +
                            " proves little: " + summary->message);
  return true;
}

TaskTuner::Outcome TaskTuner::measure(Measurer &measurer,
                                      const CompileResult &compiled,
                                      double budgetMs,
                                      std::optional<double> bestUs) {
  runtime::Result<runtime::Timing> timing = measurer.measure(
      compiled.plan,
      {.budgetMs = budgetMs, .rotateParameters = true, .bestUs = bestUs});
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

std::pair<TaskTuner::Outcome, bool>
TaskTuner::measureOnce(Measurer &measurer, const CompileResult &compiled) {
  std::promise<Outcome> promise;
  std::unique_lock lock(mutex);
  auto [entry, isNew] =
      outcomeOfCode.try_emplace(compiled.codeHash, promise.get_future());
  std::shared_future<Outcome> outcome = entry->second;
  std::optional<double> bestUs = getBestUs();
  hasNewTimes |= isNew;
  lock.unlock();
  if (isNew)
    promise.set_value(measure(measurer, compiled, kTrialBudgetMs, bestUs));
  return {outcome.get(), !isNew};
}

void TaskTuner::addContender(Contender contender) {
  double latencyUs = contender.record.latencyUs;
  if (latencyUs < kNoticeableGain * lastGainUs) {
    lastGainUs = latencyUs;
    progress.trialsSinceGain = 0;
  }
  if (llvm::any_of(finalists, [&](const Contender &finalist) {
        return finalist.record.codeHash == contender.record.codeHash;
      }))
    return;
  auto place = llvm::find_if(finalists, [&](const Contender &finalist) {
    return finalist.record.latencyUs > latencyUs;
  });
  finalists.insert(place, std::move(contender));
  if (finalists.size() > kMaxFinalists)
    finalists.pop_back();
}

/// A rejection is part of searching. The other failures mean a bug in the
/// compiler or the driver, which the user should know of.
void TaskTuner::noteFailure(PointId point, const TrialRecord &record,
                            const std::optional<Violation> &violation) {
  constexpr int64_t maxReportsOfKind = 3;
  FailureKind kind = record.failure->kind;
  task.rejections.add(*record.failure, violation);
  if (kind >= FailureKind::DeviceFault)
    task.failedOnDevice.push_back(point);
  int64_t count = task.rejections.getCounts()[stringify(kind).str()];
  if (kind == FailureKind::WrongResult && count == 1)
    task.warnings.push_back(
        "a candidate of task @" + task.name +
        " gave a wrong result and was discarded; this is a compiler bug: " +
        describeDecisions(record) + ": " + record.failure->message);
  if (kind != FailureKind::Rejected && count <= maxReportsOfKind)
    printProgress(stringify(kind).upper() + " in @" + task.name + " (" +
                  describeDecisions(record) + "): " + record.failure->message);
}

bool TaskTuner::step(Measurer &measurer) {
  if (!prepare(measurer))
    return false;
  std::unique_lock lock(mutex);
  std::optional<PointId> point = takeOldWinner();
  bool isTrial = !point;
  if (isTrial && !(point = strategy->propose())) {
    progress.isFinished = true;
    return false;
  }
  lock.unlock();

  TrialRecord record = task.makeRecord(*point);
  double seconds = 0;
  CompileResult compiled = [&] {
    Stopwatch stopwatch(seconds);
    return task.compile(setup, record.sequence);
  }();
  auto [outcome, wasKnown] =
      compiled.failure ? std::pair(Outcome{0, compiled.failure}, false)
                       : measureOnce(measurer, compiled);
  record.codeHash = compiled.codeHash;
  record.runtime = setup.getRuntime();
  record.source = setup.getSource();
  record.latencyUs = outcome.latencyUs;
  record.failure = outcome.failure;
  record.isRetiming = !isTrial;
  // An old winner that only today's limits reject keeps its stored time.
  if (isTrial || (!wasKnown && !compiled.failure))
    setup.store(task.key, task.name, record);

  lock.lock();
  compilingSeconds += seconds;
  task.newTrials += isTrial;
  progress.trials += isTrial;
  progress.trialsSinceGain += isTrial;
  if (record.failure) {
    strategy->observe(*point, std::nullopt);
    noteFailure(*point, record, compiled.violation);
  } else {
    strategy->observe(*point, record.latencyUs);
    addContender({std::move(record), std::move(compiled),
                  isTrial ? Origin::Search : Origin::Database, *point});
  }
  progress.isFinished |=
      progress.trialsSinceGain >=
      (finalists.empty() ? kMaxTrialsWithoutTime : kPatience);
  return isTrial;
}

void TaskTuner::measureGiven(Measurer &measurer) {
  if (!prepare(measurer))
    return;
  Outcome outcome = measure(measurer, task.compile(setup, task.givenSequence),
                            kFinalBudgetMs, std::nullopt);
  TrialRecord &record = task.choice->record;
  record.failure = outcome.failure;
  record.latencyUs = outcome.latencyUs;
  record.source = setup.getSource();
  record.runtime = setup.getRuntime();
}

void TaskTuner::chooseWinner(Measurer &measurer, int passes) {
  if (!task.givenSequence.empty())
    return measureGiven(measurer);
  if (finalists.empty())
    return;
  double thresholdUs = kFinalistMargin * *getBestUs();
  llvm::erase_if(finalists, [&](const Contender &finalist) {
    return finalist.record.latencyUs > thresholdUs;
  });

  // The best of many noisy times is too low, so the search's are forgotten.
  if (hasNewTimes && prepare(measurer)) {
    for (Contender &finalist : finalists)
      finalist.record.latencyUs = 0;
    for (int pass = 0; pass < passes; ++pass) {
      for (auto &[record, compiled, origin, point] : finalists) {
        if (record.failure)
          continue;
        Outcome outcome =
            measure(measurer, compiled, kFinalBudgetMs, std::nullopt);
        record.latencyUs += outcome.latencyUs / passes;
        if ((record.failure = outcome.failure))
          noteFailure(point, record);
      }
    }
  }

  for (auto &[record, compiled, origin, point] : finalists) {
    record.isRetiming = true;
    setup.store(task.key, task.name, record);
    if (!record.failure &&
        (!task.choice || record.latencyUs < task.choice->record.latencyUs))
      task.choice = {record, compiled.kernels, origin};
  }
}
