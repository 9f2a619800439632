//===- ModelSearch.cpp - Chooses schedules without running anything -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ModelSearch.h"
#include "Interruption.h"
#include "Reports/Reproducer.h"
#include "autosched/Cost/AnalyticalModel.h"
#include "llvm/ADT/DenseSet.h"

#include <atomic>

using namespace autosched;

/// These bound the time that a task takes when nothing compiles.
static constexpr int kMaxStoredAttempts = 6;
static constexpr int kMaxFailures = 8;
/// The model's ranking rarely changes beyond its first few places.
static constexpr int64_t kMaxTrialsPerTask = 8;
/// Most combinations of a template's options may well be illegal.
static constexpr int kMaxTemplateFailures = 64;
/// A neighbour's schedule is trusted unless the model expects it to be this
/// much slower than its own choice, which is beyond its usual error.
static constexpr double kNeighbourMargin = 1.15;
/// A further point is compiled only if it is predicted to take less than this
/// share of the choice's time.
static constexpr double kPromisingShare = 0.98;

namespace {
/// Gives one task its choice, from the first source that has a schedule: timed
/// trials in the database, a neighbour, and the analytical model.
class Chooser {
public:
  Chooser(TuningTask &task, Setup &setup) : task(task), setup(setup) {}

  /// Returns what ended the trials.
  StopReason run(int64_t trials);

private:
  bool takeStored(TimeSource source);
  bool takeFromNeighbours();
  void consider(TrialRecord record, std::optional<PointId> point,
                const CompileResult &compiled, Origin origin);
  void attempt(PointId point, bool isTrial);
  StopReason followRanking(int64_t trials);
  void tryLastResorts();
  std::optional<PointId> findNext() const;
  int64_t estimateRegisters(PointId point) const;
  bool isSatisfied() const { return task.choice && !choiceUsesScratch; }

  TuningTask &task;
  Setup &setup;
  /// The points that go first, best first.
  std::vector<PointId> best;
  llvm::DenseSet<PointId> tried;
  /// Those that failed for another reason than their registers.
  llvm::SmallVector<PointId> brokenPoints;
  int failures = 0;
  /// Candidates estimated to need more are expected to fail as others did.
  int64_t registerBound = INT64_MAX;
  bool choiceUsesScratch = false;
};
} // namespace

/// Keeps a compiled schedule if its predicted time is the best so far. One
/// without scratch beats any with it.
void Chooser::consider(TrialRecord record, std::optional<PointId> point,
                       const CompileResult &compiled, Origin origin) {
  record.source = TimeSource::Predicted;
  record.runtime.clear();
  record.codeHash = compiled.codeHash;
  record.latencyUs =
      task.predictUs(point, record.sequence, compiled, setup.device);
  if (task.choice &&
      std::pair(choiceUsesScratch, task.choice->record.latencyUs) <=
          std::pair(compiled.usesScratch(), record.latencyUs))
    return;
  task.choice = {std::move(record), compiled.kernels, origin};
  choiceUsesScratch = compiled.usesScratch();
}

/// Takes the best stored schedule that still verifies, with its time if that
/// still holds.
bool Chooser::takeStored(TimeSource source) {
  int attempts = 0;
  // Once an entry proves out of date, so are all those stored before it.
  size_t firstCurrent = 0;
  for (const History::Entry *entry : task.history.getRanking(source)) {
    const TrialRecord &stored = entry->record;
    bool hasSameNumerics = stored.numerics == setup.numerics;
    // Only the space knows whether the numerics allow a schedule, but one whose
    // knobs are gone can still be replayed.
    bool isUsable =
        entry->point || (source != TimeSource::Predicted && hasSameNumerics &&
                         !task.isConfined && !task.space->excludes(stored));
    // A run that was confined to other schedules never timed the choice, so its
    // later entries say nothing against it.
    if (!isUsable || entry->position < firstCurrent ||
        (entry->point && tried.contains(*entry->point)) ||
        (task.choice && (!hasSameNumerics || !entry->point)))
      continue;
    if (++attempts > kMaxStoredAttempts)
      break;
    TrialRecord record = stored;
    if (entry->point)
      record.sequence = task.makeRecord(*entry->point).sequence;
    CompileResult compiled = task.compile(setup, record.sequence);
    if (compiled.failure)
      continue;

    if (source == TimeSource::Predicted) {
      consider(std::move(record), entry->point, compiled, Origin::Database);
      if (isSatisfied())
        return true;
      continue;
    }
    if (compiled.codeHash == stored.codeHash && hasSameNumerics &&
        !setup.hasReplacedRuntimeOf(stored)) {
      task.choice = {std::move(record), compiled.kernels, Origin::Database};
      return true;
    }
    if (!task.choice)
      consider(std::move(record), entry->point, compiled, Origin::Database);
    if (hasSameNumerics)
      firstCurrent = entry->position;
  }
  if (task.choice && source != TimeSource::Predicted)
    task.warnings.push_back(
        "the stored time of task @" + task.name +
        " is for other code, numerics or runtime; its schedule is used with a "
        "predicted time until it is tuned again");
  return task.choice.has_value();
}

/// Takes the nearest tuned task's schedule, as far as it suits this one.
bool Chooser::takeFromNeighbours() {
  for (const auto &[other, winner] : setup.neighbours.find(task.description)) {
    std::optional<PointId> point = task.space->findNearest(winner);
    if (!point || tried.contains(*point) ||
        task.space->getPredictedUs(*point) >
            kNeighbourMargin * task.space->getPredictedUs(0))
      continue;
    TrialRecord record = task.makeRecord(*point);
    CompileResult compiled = task.compile(setup, record.sequence);
    if (compiled.failure || compiled.usesScratch())
      continue;
    consider(std::move(record), point, compiled, Origin::Neighbour);
    task.warnings.push_back("task @" + task.name +
                            " is not tuned, and takes after @" + other.name);
    return true;
  }
  return false;
}

int64_t Chooser::estimateRegisters(PointId point) const {
  int64_t registers = 0;
  for (const KernelProfile &kernel : task.space->getEstimate(point))
    registers = std::max(registers, kernel.footprint.registers);
  return registers;
}

/// The best-ranked point that is unlike those that failed, or else the one that
/// is least like them.
std::optional<PointId> Chooser::findNext() const {
  std::optional<PointId> farthest;
  size_t farthestDistance = 0;
  for (size_t rank = 0; rank < best.size() + task.space->size(); ++rank) {
    PointId point = rank < best.size() ? best[rank] : rank - best.size();
    size_t distance = SearchSpace::kUnrelated;
    for (PointId broken : brokenPoints)
      distance = std::min<size_t>(distance,
                                  task.space->countDifferences(point, broken));
    if (distance <= farthestDistance || tried.contains(point) ||
        estimateRegisters(point) > registerBound)
      continue;
    if (distance >= brokenPoints.size())
      return point;
    farthest = point;
    farthestDistance = distance;
  }
  return farthest;
}

/// Compiles a point, and learns from its failure what to avoid. Only a trial is
/// counted and stored.
void Chooser::attempt(PointId point, bool isTrial) {
  tried.insert(point);
  TrialRecord record = task.makeRecord(point);
  CompileResult compiled = task.compile(setup, record.sequence);
  if (compiled.isLost) {
    ++failures;
    return;
  }
  if (compiled.failure) {
    record.failure = compiled.failure;
    addReproducer(task, setup, record);
    task.rejections.add(*record.failure, compiled.violation);
  } else {
    record.codeHash = compiled.codeHash;
    record.latencyUs =
        task.predictUs(point, record.sequence, compiled, setup.device);
    consider(record, point, compiled, Origin::Model);
  }

  bool lacksRegisters =
      compiled.usesScratch() ||
      (compiled.violation &&
       llvm::is_contained({Limit::Vgprs, Limit::Agprs, Limit::ScratchBytes,
                           Limit::Spills, Limit::Occupancy},
                          compiled.violation->limit));
  if (lacksRegisters) {
    // The steps grow, so that a few attempts span the whole range.
    registerBound = estimateRegisters(point) * 15 / (16 + failures);
  } else if (compiled.failure) {
    brokenPoints.push_back(point);
  }
  failures += lacksRegisters || compiled.failure;

  if (isTrial) {
    ++task.newTrials;
    setup.store(task.description, std::move(record));
  }
}

/// Compiles points in the model's order while they promise a gain.
StopReason Chooser::followRanking(int64_t trials) {
  StopReason reason = StopReason::Converged;
  int maxFailures = task.hasTemplate() ? kMaxTemplateFailures : kMaxFailures;
  double promisingShare =
      kPromisingShare - getModelConstants(setup.device).profileMargin;
  // A task that runs only once is not worth the profiles.
  if (task.worth > 0)
    best = task.profiles->rankBest();
  for (int64_t made = 0; failures < maxFailures; ++made) {
    std::optional<PointId> point = findNext();
    if (!point)
      break;
    bool isPromising = !isSatisfied() || made == 0 ||
                       (made < kMaxTrialsPerTask &&
                        task.profiles->predictUs(*point) <
                            promisingShare * task.choice->record.latencyUs);
    if (!isPromising)
      break;
    if (made >= trials)
      reason = StopReason::Trials;
    else if (Interruption::isRequested())
      reason = StopReason::Interrupted;
    else if (setup.maxSeconds && setup.getElapsedSeconds() > *setup.maxSeconds)
      reason = StopReason::Seconds;
    // A task needs a schedule even when the budget is spent.
    bool isTrial = reason == StopReason::Converged;
    if (!isTrial && isSatisfied())
      break;
    attempt(*point, isTrial);
  }
  return reason;
}

/// Tries the plain schedule, and then the leanest of all.
void Chooser::tryLastResorts() {
  if (std::optional<PointId> plain = task.space->findPlain();
      !isSatisfied() && plain && !tried.contains(*plain))
    attempt(*plain, /*isTrial=*/false);
  if (!task.choice && task.space->size() > 0) {
    PointId leanest = 0;
    for (PointId point = 1; point < task.space->size(); ++point)
      if (estimateRegisters(point) < estimateRegisters(leanest))
        leanest = point;
    if (!tried.contains(leanest))
      attempt(leanest, /*isTrial=*/false);
  }
}

StopReason Chooser::run(int64_t trials) {
  // What has failed on a GPU is never chosen on trust.
  tried.insert_range(task.failedOnDevice);
  for (const History::Entry &entry : task.history.getEntries())
    if (entry.point && entry.record.failure &&
        entry.record.failure->kind >= TrialFailureKind::DeviceFault)
      tried.insert(*entry.point);

  if (takeStored(TimeSource::Measured) || takeStored(TimeSource::Emulated) ||
      takeFromNeighbours())
    return StopReason::Converged;
  // A search by the model goes on where the last one ended.
  if (takeStored(TimeSource::Predicted))
    for (const History::Entry &entry : task.history.getEntries())
      if (entry.point && entry.record.numerics == setup.numerics &&
          (!entry.record.failure || entry.record.limits == setup.limits))
        tried.insert(*entry.point);

  StopReason reason = followRanking(trials);
  tryLastResorts();
  if (choiceUsesScratch)
    task.warnings.push_back("every candidate tried for task @" + task.name +
                            " uses scratch memory, which is slow");
  return reason;
}

StopReason autosched::chooseByModel(llvm::MutableArrayRef<TuningTask> tasks,
                                    Setup &setup, int64_t trials) {
  llvm::SmallVector<TuningTask *> open;
  for (TuningTask &task : tasks)
    if (!task.choice)
      open.push_back(&task);

  // Equal shares, fixed beforehand so that no thread can take another's.
  auto count = static_cast<int64_t>(open.size());
  std::vector<StopReason> reasons(count, StopReason::Converged);
  std::atomic<bool> hasFailed = false;
  setup.forEach(count, [&](int64_t index) {
    if (hasFailed)
      return;
    int64_t share = trials / count + (index < trials % count);
    reasons[index] = Chooser(*open[index], setup).run(share);
    if (!open[index]->choice)
      hasFailed = true;
  });

  for (StopReason reason :
       {StopReason::Interrupted, StopReason::Seconds, StopReason::Trials})
    if (llvm::is_contained(reasons, reason))
      return reason;
  return StopReason::Converged;
}
