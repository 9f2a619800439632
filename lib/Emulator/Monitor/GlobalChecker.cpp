//===- GlobalChecker.cpp - Finds races between workgroups -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GlobalChecker.h"

#include <atomic>
#include <cstring>

namespace autosched::emulator {

GlobalMarks::Mark *GlobalMarks::get(const Allocation &allocation) {
  std::lock_guard lock(finding);
  auto [entry, isNew] = marks.try_emplace(&allocation, nullptr, std::free);
  // The system gives pages only to the parts that the launch touches.
  if (isNew)
    entry->second.reset(
        static_cast<uint8_t *>(std::calloc(allocation.size, sizeof(Mark))));
  return reinterpret_cast<Mark *>(entry->second.get());
}

void GlobalChecker::startWorkgroup(uint64_t number) {
  self = 1 + number % (severalReaders - 1);
}

static void reportRace(Wave &wave, unsigned lane, AccessKind kind,
                       uint64_t address, bool otherWrote) {
  wave.stop(fail(Code::LaunchFailure,
                 "global race: lane {0} {1} address {2:x}, {3}, which another "
                 "workgroup {4}",
                 lane, getVerb(kind), address, wave.memory->describe(address),
                 otherWrote ? "wrote" : "read"),
            lane);
}

void GlobalChecker::check(Wave &wave, unsigned lane, AccessKind kind,
                          const Allocation &allocation, uint64_t offset,
                          unsigned bytes) {
  if (kind == AccessKind::Update || offset >= allocation.size)
    return;
  if (&allocation != lastAllocation) {
    lastAllocation = &allocation;
    lastMarks = shared.get(allocation);
  }
  if (!lastMarks)
    return wave.stop(fail(Code::OutOfMemory,
                          "the host has no room to check {0} bytes for races",
                          allocation.size),
                     lane);
  bytes = std::min<uint64_t>(bytes, allocation.size - offset);
  if (kind == AccessKind::Write) {
    if (!storing)
      storing.lock();
    Store &store =
        stores.emplace_back(Store{&allocation, lastMarks, offset, lane, bytes});
    assert(bytes <= store.before.size() && "no store is wider");
    std::memcpy(store.before.data(), &allocation.bytes[offset], bytes);
    return;
  }
  for (uint64_t byte = offset; byte < offset + bytes; ++byte) {
    // Most dwords have one mark four times, and no writer.
    if (byte % 4 == 0 && byte + 4 <= offset + bytes) {
      constexpr uint64_t fourTimes = 0x0001'0001'0001'0001;
      std::atomic_ref four(reinterpret_cast<uint64_t &>(lastMarks[byte]));
      uint64_t old = four.load(std::memory_order_relaxed);
      Mark first = old, next = first && first != self ? severalReaders : self;
      if (old == first * fourTimes && !(first & wroteBit) &&
          (next == first ||
           four.compare_exchange_strong(old, next * fourTimes,
                                        std::memory_order_relaxed))) {
        byte += 3;
        continue;
      }
    }
    std::atomic_ref mark(lastMarks[byte]);
    Mark old = mark.load(std::memory_order_relaxed);
    while (old != severalReaders && (old & ~wroteBit) != self) {
      if (old & wroteBit)
        return reportRace(wave, lane, kind, allocation.address + byte, true);
      if (mark.compare_exchange_weak(old, old ? severalReaders : self,
                                     std::memory_order_relaxed))
        break;
    }
  }
}

void GlobalChecker::finishInstruction(Wave &wave) {
  if (!storing)
    return;
  for (const Store &store : stores) {
    for (unsigned i = 0; i < store.bytes; ++i) {
      uint64_t byte = store.offset + i;
      if (store.allocation->bytes[byte] == store.before[i])
        continue;
      Mark old = std::atomic_ref(store.marks[byte])
                     .exchange(self | wroteBit, std::memory_order_relaxed);
      if (old && (old & ~wroteBit) != self &&
          wave.state != Wave::State::Faulted)
        reportRace(wave, store.lane, AccessKind::Write,
                   store.allocation->address + byte, old & wroteBit);
    }
  }
  stores.clear();
  storing.unlock();
}

} // namespace autosched::emulator
