//===- LdsChecker.h - Finds races and unwritten bytes in LDS ----*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_LDSCHECKER_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_LDSCHECKER_H

#include "Access.h"

#include <vector>

namespace autosched::emulator {

/// Only a barrier orders two waves, so two that touch a byte between the same
/// barriers race if one of them writes it. Two kinds of access are harmless: a
/// write that leaves the byte as it was, and an atomic against atomics or
/// reads, since a compare-and-swap loop starts with a plain read.
class LdsChecker {
public:
  explicit LdsChecker(size_t bytes)
      : written(bytes), writers(bytes), readers(bytes) {}

  void startWorkgroup();
  void passBarrier();
  void check(Wave &wave, unsigned waveIndex, const Access &access);
  /// Judges the writes of the instruction that has just run.
  void finishInstruction(Wave &wave);

private:
  /// 0 for no wave, else 1 + its index, with `lateBit` if it has signalled the
  /// coming barrier: that barrier then does not order the access.
  using Mark = uint8_t;
  static constexpr Mark lateBit = 0x80;

  /// A write that races if it turns out to change the byte.
  struct Suspect {
    uint32_t address;
    uint8_t before;
    uint8_t lane;
    Mark other;
    bool otherWrote;
  };

  template <unsigned Bytes>
  void checkLanes(Wave &wave, Mark self, const Access &access);
  void examine(Wave &wave, Mark self, const Access &access, unsigned lane);

  std::vector<uint8_t> written;
  /// For each byte, its last writer and first reader since the last barrier.
  std::vector<Mark> writers, readers;
  std::vector<Suspect> suspects;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_LDSCHECKER_H
