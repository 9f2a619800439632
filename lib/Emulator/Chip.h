//===- Chip.h - The emulated chips ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_CHIP_H
#define AUTOSCHED_LIB_EMULATOR_CHIP_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace autosched::emulator {

/// How one family of chips differs from the others. The facts are those of
/// LLVM's AMDGPUUsage document and its subtarget features.
struct Family {
  unsigned waveSize;
  /// The most waves that one compute unit holds.
  unsigned wavesPerUnit;
  /// The kernel descriptor counts VGPRs in units of this.
  unsigned vgprGranule;
  /// AGPRs follow the VGPRs in one file, from the descriptor's `accum_offset`.
  bool unifiedAgprs = false;
  /// v0 holds all three work-item ids, ten bits each.
  bool packedWorkItemIds = false;
  /// Hardware knows where a wave's scratch lies, so no SGPR says it.
  bool architectedScratch = false;
  /// `v_add_u32` has no carry-out; the form with one is `v_add_co_u32`.
  bool carrylessAdd = false;
  /// Three-source 16-bit operations keep the other half of their destination.
  bool keepsOtherHalf = false;
  /// LDS accesses need no alignment.
  bool unalignedLds = false;
};

struct Chip {
  llvm::StringLiteral name;
  /// What HIP appends to the name.
  llvm::StringLiteral features;
  unsigned elfMachine;
  Family family;
  unsigned computeUnits;
  unsigned clockMHz;
  unsigned ldsBytes;
  unsigned memoryGiB;
};

constexpr unsigned maxWorkgroupSize = 1024;

llvm::ArrayRef<Chip> getChips();

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_CHIP_H
