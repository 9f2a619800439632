//===- Program.h - Decoded machine code -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_PROGRAM_H
#define AUTOSCHED_LIB_EMULATOR_PROGRAM_H

#include "Chip.h"
#include "Effects.h"
#include "Status.h"

#include "llvm/Support/Allocator.h"

#include <vector>

namespace autosched::emulator {

struct Wave;

/// A decoded instruction: a closure over its operands.
struct Action {
  void (*run)(const void *closure, Wave &wave);
  const void *closure;
};

/// The instructions of a text section. One that cannot be decoded or is not
/// supported faults when a wave reaches it, so it spoils no other kernel.
class Program {
public:
  /// Decodes `code`, which the device holds at `address`.
  Status decode(const Chip &chip, unsigned waveSize,
                llvm::ArrayRef<uint8_t> code, uint64_t address);

  /// Returns the instruction that starts at `address`, or null.
  const Action *find(uint64_t address) const {
    uint64_t offset = address - firstAddress;
    if (offset % 4 || offset / 4 >= actionAtWord.size())
      return nullptr;
    uint32_t index = actionAtWord[offset / 4];
    return index == noAction ? nullptr : &actions[index];
  }

  uint64_t getAddress(const Action *action) const {
    return listing[action - actions.data()].address;
  }
  llvm::StringRef getText(const Action *action) const {
    return listing[action - actions.data()].text;
  }
  const Effects &getEffects(const Action *action) const {
    return allEffects[action - actions.data()];
  }

private:
  struct Line {
    uint64_t address;
    llvm::StringRef text;
  };
  static constexpr uint32_t noAction = ~0u;

  uint64_t firstAddress = 0;
  std::vector<Action> actions;
  std::vector<Line> listing;
  std::vector<Effects> allEffects;
  std::vector<uint32_t> actionAtWord;
  llvm::BumpPtrAllocator storage;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_PROGRAM_H
