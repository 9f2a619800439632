//===- UnwrittenChecker.h - Follows unwritten words through registers -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM merges loads and widens them, so a correct kernel may load words that
// nothing wrote, as long as nothing depends on them. To learn what does, an
// instruction that names such a register is also run with other values in it:
// whatever comes out differently is unwritten in turn.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_UNWRITTENCHECKER_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_UNWRITTENCHECKER_H

#include "Wave.h"

#include <map>

namespace autosched::emulator {

/// One for each wave.
class UnwrittenChecker {
public:
  bool isIdle() const { return halves.empty(); }
  void reset() { halves.clear(); }

  /// Notes that `load` puts the unwritten word at `address` into the register
  /// whose low half is `half`.
  void add(unsigned half, uint64_t lanes, const Action &load, uint64_t address);

  /// Runs an instruction, and stops the wave if an unwritten word reaches
  /// memory, an address or a condition.
  void run(const Action &action, const Effects &effects, Wave &wave);

private:
  struct Unwritten {
    uint64_t lanes = 0;
    const Action *load = nullptr;
    uint64_t address = 0;
  };

  void runArithmetic(const Action &action, llvm::ArrayRef<unsigned> used,
                     Unwritten source, Wave &wave);
  uint64_t getLanes(unsigned half) const;
  void set(unsigned half, const Unwritten &unwritten);
  static void report(Wave &wave, const Unwritten &source);

  /// Numbered as in `RegisterSpan`.
  std::map<unsigned, Unwritten> halves;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_UNWRITTENCHECKER_H
