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

enum class AgprFile : uint8_t {
  None,
  /// A file of its own, as large as that of the VGPRs.
  Separate,
  /// AGPRs follow the VGPRs in one file, from the descriptor's `accum_offset`.
  Unified,
};

/// How matrix instructions spread their operands over lanes.
enum class MatrixLayout : uint8_t { Mfma, ReplicatedWmma, SplitWmma };

/// How one family of chips differs from the others. The facts are those of
/// LLVM's AMDGPUUsage document and its subtarget features.
struct Family {
  /// The default; a kernel's descriptor may choose 64 instead of 32.
  unsigned waveSize = 64;
  /// The most waves that one multiprocessor holds.
  unsigned wavesPerUnit = 40;
  /// The compute units in what HIP calls a multiprocessor: two in a WGP.
  unsigned unitsPerMultiprocessor = 1;
  /// The kernel descriptor counts the VGPRs of 64 lanes in units of this.
  unsigned vgprGranule = 4;
  unsigned ldsBytes = 65536;
  unsigned ldsBanks = 32;
  /// The line of the vector cache.
  unsigned lineBytes = 64;
  /// The most vector memory and LDS accesses that a wave's counters can hold.
  unsigned mostVectorAccesses = 15;
  unsigned mostLdsAccesses = 15;
  AgprFile agprs = AgprFile::None;
  MatrixLayout matrixLayout = MatrixLayout::Mfma;

  /// v0 holds all three work-item ids, ten bits each.
  bool packedWorkItemIds = false;
  /// ttmp9 and ttmp7 hold the workgroup's ids, so no SGPR does.
  bool architectedWorkgroupIds = false;
  /// Hardware knows where a wave's scratch lies, so no SGPR says it.
  bool architectedScratch = false;
  /// `v_add_u32` has no carry-out; the form with one is `v_add_co_u32`.
  bool carrylessAdd = false;
  /// Three-source 16-bit operations keep the other half of their destination.
  bool keepsOtherHalf = false;
  /// All 16-bit operations do.
  bool alwaysKeepsOtherHalf = false;
  /// Operands name halves of registers, as in `v0.h`.
  bool namesHalves = false;
  /// `v_cmpx` has no destination but EXEC.
  bool comparesToExecAlone = false;
  /// `ds_bpermute` and `ds_permute` stay within 32 lanes.
  bool permutesWithin32 = false;
  /// `s_getpc` leaves the sign extension of the 48-bit address to the kernel.
  bool zeroExtendsPc = false;
  /// LDS accesses need no alignment.
  bool unalignedLds = false;
  /// A buffer's resource chooses among several range checks.
  bool selectsRangeCheck = false;
  /// Stores have a counter of their own, apart from that of loads.
  bool countsStoresApart = false;
  /// A flat access keeps its order with LDS accesses wherever it goes.
  bool ordersFlatWithLds = false;
  /// 8-bit floats are the FNUZ types, not those of OCP.
  bool fnuzFloats = false;
  /// Matrix instructions read denormal f16 and bf16 as zero.
  bool flushesMatrixInputs = false;
};

struct Chip {
  llvm::StringLiteral name;
  /// What HIP appends to the name.
  llvm::StringLiteral features;
  unsigned elfMachine;
  Family family;
  unsigned computeUnits;
  unsigned clockMHz;
  unsigned memoryGiB;

  bool hasEcc() const { return features.contains("sramecc+"); }
};

constexpr unsigned maxWorkgroupSize = 1024;

llvm::ArrayRef<Chip> getChips();

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_CHIP_H
