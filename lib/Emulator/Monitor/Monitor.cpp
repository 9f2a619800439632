//===- Monitor.cpp - Watches a workgroup run ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Monitor.h"
#include "Instructions/Vectorized.h"

#include <cstring>

namespace autosched::emulator {

Monitor::Monitor(const RunOptions &options, const Family &family,
                 llvm::ArrayRef<Wave> waves, size_t ldsBytes,
                 GlobalMarks &marks, Counters &counters,
                 const Allocation *largestBuffer)
    : waves(waves), counters(counters), checksHazards(options.checksHazards),
      global(marks), lds(checksHazards ? ldsBytes : 0) {
  if (checksHazards) {
    waits.resize(waves.size());
    unwritten.resize(waves.size());
  }
  if (options.countsEvents)
    traffic.emplace(family, counters, largestBuffer);
}

void Monitor::startWorkgroup(uint64_t number) {
  global.startWorkgroup(number);
  lds.startWorkgroup();
  ldsLoads.startWorkgroup();
  for (WaitChecker &checker : waits)
    checker.reset();
  for (UnwrittenChecker &checker : unwritten)
    checker.reset();
}

void Monitor::passBarrier() {
  lds.passBarrier();
  ldsLoads.passBarrier(waits);
}

void Monitor::run(const Action &action, Wave &wave) {
  const Effects &effects = wave.program->getEffects(&action);
  if (checksHazards) {
    const WaitChecker &checker = waits[getIndex(wave)];
    if (!checker.isIdle())
      for (RegisterSpan registers : effects.used)
        checker.checkUse(wave, registers);
    if (wave.state == Wave::State::Faulted)
      return;
  }
  reachedLds = false;
  running = &action;
  if (checksHazards && !unwritten[getIndex(wave)].isIdle())
    unwritten[getIndex(wave)].run(action, effects, wave);
  else
    action.run(action.closure, wave);
  if (checksHazards)
    global.finishInstruction(wave);
  if (checksHazards && effects.queue != Queue::None) {
    lds.finishInstruction(wave);
    issue(wave, action, effects);
  }
  if (traffic) {
    ++counters
          .values[size_t(Counter::VectorInstructions) + size_t(effects.kind)];
    traffic->finishInstruction();
  }
}

void Monitor::issue(Wave &wave, const Action &action, const Effects &effects) {
  WaitChecker &checker = waits[getIndex(wave)];
  Queue queue = effects.queue;
  if (queue != Queue::Flat && queue != Queue::FlatStore)
    return checker.issue(wave, action, queue, effects.loaded);
  RegisterSpan none;
  if (reachedLds || wave.chip->family.ordersFlatWithLds)
    checker.issue(wave, action, Queue::Lds, reachedLds ? effects.loaded : none);
  if (queue == Queue::Flat)
    checker.issue(wave, action, Queue::Vector,
                  reachedLds ? none : effects.loaded);
}

void Monitor::observeWait(const Wave &wave, Queue queue, unsigned count) {
  if (checksHazards)
    waits[getIndex(wave)].wait(queue, count);
}

void Monitor::checkLds(Wave &wave, const Access &access) {
  unsigned index = getIndex(wave);
  lds.check(wave, index, access);
  // Of all that reaches LDS, only a load from memory waits in this queue.
  if (wave.program->getEffects(running).queue == Queue::Vector)
    ldsLoads.add(wave, index, access, *running, waits);
  else
    ldsLoads.check(wave, index, access, waits);
}

void Monitor::observe(Wave &wave, const Access &access) {
  uint64_t inLds = 0;
  for (unsigned lane = 0; lane < wave.size; ++lane)
    inLds |=
        uint64_t(uintptr_t(access.pointers[lane]) - uintptr_t(wave.lds.data()) <
                 wave.lds.size())
        << lane;
  if (Access part = access.restrictTo(inLds); part.lanes) {
    reachedLds = true;
    if (checksHazards)
      checkLds(wave, part);
    if (traffic)
      traffic->countLds(wave, part);
  }
  observeGlobal(wave, access.restrictTo(~inLds));
}

static constexpr unsigned tensorAlignment = 256;

void Monitor::checkRace(Wave &wave, unsigned lane, AccessKind kind,
                        const Allocation &allocation, uint64_t offset,
                        unsigned bytes) {
  // A masked lane reads the start of its tensor. If that is empty, another
  // tensor may start there too.
  if (checksHazards && wave.state != Wave::State::Faulted &&
      (kind != AccessKind::Read || offset % tensorAlignment != 0))
    global.check(wave, lane, kind, allocation, offset, bytes);
}

void Monitor::checkWritten(Wave &wave, unsigned lane, AccessKind kind,
                           const Allocation &allocation, uint64_t offset,
                           unsigned bytes) {
  unsigned inside = std::min<uint64_t>(bytes, allocation.size - offset);
  if (inside == bytes && !findUnwritten(&allocation.written[offset], bytes))
    return;
  RegisterSpan loaded = wave.program->getEffects(running).loaded;
  for (unsigned first = 0; first < bytes; first += 4) {
    if (first < inside && !findUnwritten(&allocation.written[offset + first],
                                         std::min(inside - first, 4u)))
      continue;
    uint64_t address = allocation.address + offset + first;
    // LLVM may have widened a load, but never at its start. And a masked lane
    // reads the start of its tensor, which may be empty.
    if ((first > 0 || offset % tensorAlignment == 0) &&
        kind == AccessKind::Read && 2 * loaded.count == std::max(bytes, 4u)) {
      bool isScalar = loaded.first < RegisterSpan::firstVector;
      unwritten[getIndex(wave)].add(loaded.first + first / 2,
                                    uint64_t(1) << (isScalar ? 0 : lane),
                                    *running, address);
      continue;
    }
    return wave.stop(
        fail(Code::LaunchFailure,
             "unwritten memory: lane {0} {1} global address {2:x}, {3}, "
             "which nothing has written",
             lane, getVerb(kind), address, wave.memory->describe(address)),
        lane);
  }
}

void Monitor::observeGlobal(Wave &wave, const Access &access) {
  const Allocation *allocation = nullptr;
  forActiveLanes(access.lanes, [&](unsigned lane) {
    const uint8_t *pointer = access.pointers[lane];
    if (!allocation || !allocation->holds(pointer))
      allocation = wave.memory->findByHost(pointer);
    // Scratch has no allocation, nor has a lane out of a buffer's range.
    if (!allocation)
      return;
    uint64_t offset = pointer - allocation->bytes.get();
    if (traffic)
      traffic->addGlobal(access.kind, allocation->address + offset,
                         access.bytes);
    checkRace(wave, lane, access.kind, *allocation, offset, access.bytes);
    if (!allocation->written || wave.state == Wave::State::Faulted)
      return;
    if (access.kind == AccessKind::Write)
      std::memset(&allocation->written[offset], 1, access.bytes);
    else
      checkWritten(wave, lane, access.kind, *allocation, offset, access.bytes);
  });
}

void Monitor::observeScalarLoad(Wave &wave, const Allocation &allocation,
                                uint64_t address, unsigned bytes) {
  uint64_t offset = address - allocation.address;
  checkRace(wave, wave.getFirstLane(), AccessKind::Read, allocation, offset,
            bytes);
  if (checksHazards && allocation.written)
    checkWritten(wave, wave.getFirstLane(), AccessKind::Read, allocation,
                 offset, bytes);
}

} // namespace autosched::emulator
