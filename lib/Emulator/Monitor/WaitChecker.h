//===- WaitChecker.h - Finds values used before their wait ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_WAITCHECKER_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_WAITCHECKER_H

#include "Wave.h"

namespace autosched::emulator {

/// Follows which of one wave's loads its waits prove complete. The emulator
/// completes them at once, so nothing else would show a missing wait.
class WaitChecker {
public:
  /// Completes everything, as at the start of a wave.
  void reset() { completed = issued; }

  /// Stops the wave if a load may still write one of `registers`. Loads of the
  /// queue `inOrderWith` do not count.
  void checkUse(Wave &wave, RegisterSpan registers,
                Queue inOrderWith = Queue::None) const {
    for (unsigned half = 0; half < registers.count; ++half) {
      const Load &load = loads[registers.first + half];
      if (!isComplete(load.queue, load.number) && load.queue != inOrderWith)
          [[unlikely]]
        return report(wave, registers.first + half);
    }
  }
  bool isIdle() const { return completed == issued; }

  /// The number that the next access of `queue` will have.
  uint64_t getNextNumber(Queue queue) const {
    return issued[size_t(queue)] + 1;
  }
  bool isComplete(Queue queue, uint64_t number) const {
    return number <= completed[size_t(queue)];
  }

  /// Adds an access, which will write `registers`, to one of the three queues.
  void issue(Wave &wave, const Action &action, Queue queue,
             RegisterSpan registers);
  /// Waits until at most `count` accesses are left in `queue`.
  void wait(Queue queue, unsigned count);

private:
  struct Load {
    /// Accesses are numbered from 1 in each queue.
    uint64_t number = 0;
    const Action *action = nullptr;
    Queue queue = Queue::Vector;
  };

  void report(Wave &wave, unsigned half) const;

  std::array<uint64_t, 3> issued = {};
  std::array<uint64_t, 3> completed = {};
  /// The last load into each half of a register.
  std::array<Load, RegisterSpan::end> loads;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_WAITCHECKER_H
