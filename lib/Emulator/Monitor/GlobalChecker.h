//===- GlobalChecker.h - Finds races between workgroups -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_GLOBALCHECKER_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_GLOBALCHECKER_H

#include "Access.h"

#include <mutex>
#include <vector>

namespace autosched::emulator {

/// Who has touched each byte of global memory in one launch. All of the
/// launch's threads share it.
class GlobalMarks {
public:
  using Mark = uint16_t;

  /// Returns one mark for each byte, or null if the host has no room for them.
  Mark *get(const Allocation &allocation);

  /// Held during a store, so that it alone changes its bytes.
  std::mutex storing;

private:
  std::mutex finding;
  std::map<const Allocation *, HostBytes> marks;
};

/// Nothing orders two workgroups of a launch, so two that touch a byte race if
/// one of them changes it. Atomics do not count.
class GlobalChecker {
public:
  explicit GlobalChecker(GlobalMarks &shared)
      : shared(shared), storing(shared.storing, std::defer_lock) {}

  void startWorkgroup(uint64_t number);
  void check(Wave &wave, unsigned lane, AccessKind kind,
             const Allocation &allocation, uint64_t offset, unsigned bytes);
  /// Judges the stores of the instruction that has just run.
  void finishInstruction(Wave &wave);

private:
  /// 0, or `severalReaders`, or a workgroup with `wroteBit` if it has changed
  /// the byte. Workgroups that are `severalReaders` - 1 apart count as one.
  using Mark = GlobalMarks::Mark;
  static constexpr Mark wroteBit = 0x8000, severalReaders = 0x7fff;

  struct Store {
    const Allocation *allocation;
    Mark *marks;
    uint64_t offset;
    unsigned lane, bytes;
    std::array<uint8_t, 16> before;
  };

  GlobalMarks &shared;
  std::unique_lock<std::mutex> storing;
  Mark self = 1;
  const Allocation *lastAllocation = nullptr;
  Mark *lastMarks = nullptr;
  std::vector<Store> stores;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_GLOBALCHECKER_H
