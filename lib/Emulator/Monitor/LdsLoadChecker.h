//===- LdsLoadChecker.h - Finds LDS used while a load may write it --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_LDSLOADCHECKER_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_LDSLOADCHECKER_H

#include "Access.h"
#include "WaitChecker.h"

#include <vector>

namespace autosched::emulator {

/// Follows a workgroup's loads that go straight into LDS. The wave that issued
/// one may touch its bytes after a wait for it, and the other waves after a
/// barrier that follows that wait. `waits` has a checker for each wave.
class LdsLoadChecker {
public:
  void startWorkgroup() { loads.clear(); }
  void passBarrier(llvm::ArrayRef<WaitChecker> waits);

  /// Notes what the running instruction, `action`, loads into LDS.
  void add(const Wave &wave, unsigned waveIndex, const Access &access,
           const Action &action, llvm::ArrayRef<WaitChecker> waits);
  /// Stops the wave if a load may still write what `access` touches.
  void check(Wave &wave, unsigned waveIndex, const Access &access,
             llvm::ArrayRef<WaitChecker> waits) const;

private:
  /// The addresses that neighbouring active lanes of one instruction write.
  struct Load {
    uint32_t first, end;
    unsigned waveIndex;
    /// Its place in that wave's vector queue.
    uint64_t number;
    const Action *action;

    bool isComplete(llvm::ArrayRef<WaitChecker> waits) const {
      return waits[waveIndex].isComplete(Queue::Vector, number);
    }
  };

  std::vector<Load> loads;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_LDSLOADCHECKER_H
