//===- Measurer.cpp - Measures candidates, whatever befalls a worker ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Measurer.h"
#include "llvm/ADT/STLExtras.h"

using namespace autosched;
using namespace autosched::runtime;

/// A request that loses this many running workers is taken to be the cause.
/// Fewer might be chance, since a worker may also be killed while it waits.
static constexpr int kMaxStrikes = 6;
/// A measurer that loses this many workers with no success between retires.
static constexpr int kMaxLossesInARow = 12;
static constexpr int64_t kMaxReportedLosses = 3;
/// A candidate whose arenas take this share of a GPU's memory is itself to
/// blame for a lack of it.
static constexpr double kGreedyShare = 1.0 / 16;

Measurer::Measurer(const WorkerOptions &options, std::mutex &gpuTurn,
                   std::shared_ptr<Crew> crew, std::string gpuName)
    : gpuTurn(gpuTurn), crew(std::move(crew)), gpuName(std::move(gpuName)),
      memoryBytes(options.expected ? options.expected->memoryBytes : 0),
      worker(options) {
  this->crew->members.push_back(this);
}

/// This measurer, or else the next that has not retired; if possible, one on
/// another GPU than `shunned`.
Measurer *Measurer::findLender(const Measurer *shunned) {
  const std::vector<Measurer *> &members = crew->members;
  size_t own = llvm::find(members, this) - members.begin();
  Measurer *lender = nullptr;
  for (size_t step = 0; step < members.size(); ++step) {
    Measurer *member = members[(own + step) % members.size()];
    if (member->isRetired)
      continue;
    if (!shunned || &member->gpuTurn != &shunned->gpuTurn)
      return member;
    lender = lender ? lender : member;
  }
  return lender;
}

/// Returns whether this measurer has now retired.
bool Measurer::retire(const std::string &reason, bool mayBeLastOfGpu) {
  std::lock_guard lock(crew->mutex);
  bool isLast = llvm::none_of(crew->members, [&](const Measurer *member) {
    return member != this && &member->gpuTurn == &gpuTurn && !member->isRetired;
  });
  if (isLast && !mayBeLastOfGpu)
    return false;
  if (isRetired.exchange(true))
    return true;
  crew->lastWords = reason;
  if (isLast)
    crew->report("giving up on " + gpuName + ": " + reason);
  else if (!mayBeLastOfGpu)
    crew->report("going on with one worker fewer on " + gpuName + ": " +
                 reason);
  return true;
}

void Measurer::noteLoss(const std::string &reason) {
  worker.stop();
  if (lossesInARow == 0 && ++crew->losses <= kMaxReportedLosses)
    crew->report("lost a worker of " + gpuName +
                 ", whose work is done again: " + reason);
  if (++lossesInARow == kMaxLossesInARow)
    retire(reason, /*mayBeLastOfGpu=*/true);
}

std::unique_lock<std::mutex> Measurer::takeTurn(Measurer &lender) {
  Stopwatch stopwatch(times.waiting);
  return std::unique_lock(lender.gpuTurn);
}

Status Measurer::restoreReference(Measurer &lender) {
  if (lender.current == wanted && lender.worker.holdsReference())
    return {};
  lender.current = nullptr;
  {
    Stopwatch stopwatch(times.loading);
    AUTOSCHED_TRY(lender.worker.loadReference(wanted->plan, wanted->seed,
                                              wanted->precision));
  }
  std::unique_lock turn = takeTurn(lender);
  Stopwatch stopwatch(times.references);
  Result<ReferenceSummary> result = lender.worker.runReference();
  AUTOSCHED_TRY(result);
  lender.current = wanted;
  lender.summary = *result;
  return {};
}

/// Makes `attempt` on a worker that holds the wanted reference, until its
/// outcome says something about the request and not about the worker.
/// `isReferenceProven` says that some worker has run that reference before.
Status Measurer::persist(Attempt attempt, bool isReferenceProven,
                         uint64_t arenaBytes) {
  if (!wanted)
    return fail("no reference is set");
  int strikes = 0;
  // A measurer whose GPU is under suspicion, and why if it could not run the
  // reference. That GPU is at fault once another has run it.
  Measurer *shunned = nullptr;
  std::optional<Failure> refusalOfShunned;
  while (Measurer *lender = findLender(shunned)) {
    std::lock_guard lock(lender->mutex);
    if (lender->isRetired)
      continue;
    Status status = [&] {
      Stopwatch stopwatch(times.loading);
      return Status(lender->worker.describeDevice());
    }();
    bool wasRunning = bool(status);
    bool wasReady = wasRunning && (status = restoreReference(*lender));
    if (wasReady && refusalOfShunned && &lender->gpuTurn != &shunned->gpuTurn)
      shunned->retire(refusalOfShunned->message, /*mayBeLastOfGpu=*/true);
    if (wasReady && (status = attempt(*lender))) {
      // Only running a kernel shows that a worker is well.
      if (isReferenceProven)
        lender->lossesInARow = 0;
      return status;
    }

    const auto &[message, kind] = status.failure();
    bool isGreedy = wasReady && memoryBytes > 0 &&
                    double(arenaBytes) > kGreedyShare * double(memoryBytes);
    if (kind == FailureKind::OutOfMemory && !isGreedy &&
        lender->retire(message, /*mayBeLastOfGpu=*/false)) {
      // Its memory goes to the other workers of its GPU.
      lender->worker.stop();
    } else if (kind == FailureKind::Lost || (!wasReady && isReferenceProven)) {
      // The worker is at fault, unless this request keeps ending workers.
      lender->noteLoss(message);
      strikes += wasRunning && kind == FailureKind::Lost;
      if (strikes == kMaxStrikes)
        return Failure{message, FailureKind::Crash};
      if (strikes == kMaxStrikes / 2 && !refusalOfShunned)
        shunned = lender;
    } else if (Measurer *other = findLender(lender);
               !wasReady && !refusalOfShunned && other &&
               &other->gpuTurn != &lender->gpuTurn) {
      // A new reference has failed, and gets a second chance on another GPU.
      lender->worker.stop();
      shunned = lender;
      refusalOfShunned = status.failure();
    } else {
      // The request itself has failed.
      lender->lossesInARow = 0;
      return status;
    }
  }
  std::lock_guard lock(crew->mutex);
  return Failure{"no worker is left: " + crew->lastWords, FailureKind::Lost};
}

Result<ReferenceSummary> Measurer::use(const Reference &reference) {
  wanted = &reference;
  ReferenceSummary result;
  AUTOSCHED_TRY(persist(
      [&](Measurer &lender) {
        result = lender.summary;
        return Status();
      },
      /*isReferenceProven=*/false));
  return result;
}

Result<Timing> Measurer::measure(const LaunchPlan &plan,
                                 const TimingOptions &options) {
  Result<Timing> timing = Failure();
  AUTOSCHED_TRY(persist(
      [&](Measurer &lender) -> Status {
        {
          Stopwatch stopwatch(times.loading);
          AUTOSCHED_TRY(lender.worker.loadCandidate(plan));
        }
        std::unique_lock turn = takeTurn(lender);
        Stopwatch stopwatch(times.timing);
        return timing = lender.worker.measureCandidate(options);
      },
      /*isReferenceProven=*/true, plan.persistentBytes + plan.workspaceBytes));
  return timing;
}

Result<RaceTimes> Measurer::race(const std::vector<Lineup> &lineups,
                                 const TimingOptions &options) {
  Result<RaceTimes> result = Failure();
  AUTOSCHED_TRY(persist(
      [&](Measurer &lender) -> Status {
        std::unique_lock turn = takeTurn(lender);
        Stopwatch stopwatch(times.timing);
        return result = lender.worker.race(lineups, options);
      },
      /*isReferenceProven=*/true));
  return result;
}
