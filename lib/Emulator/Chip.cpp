//===- Chip.cpp - The emulated chips --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chip.h"

#include "llvm/BinaryFormat/ELF.h"

namespace autosched::emulator {

constexpr Family gcn3 = {.waveSize = 64, .wavesPerUnit = 40, .vgprGranule = 4};

constexpr Family cdna3 = {.waveSize = 64,
                          .wavesPerUnit = 32,
                          .vgprGranule = 8,
                          .unifiedAgprs = true,
                          .packedWorkItemIds = true,
                          .architectedScratch = true,
                          .carrylessAdd = true,
                          .keepsOtherHalf = true,
                          .unalignedLds = true};

// The sizes are those of the R9 Nano and the MI300X.
constexpr Chip chips[] = {
    {"gfx803", "", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX803, gcn3, 64, 1000,
     65536, 4},
    {"gfx942", ":sramecc+:xnack-", llvm::ELF::EF_AMDGPU_MACH_AMDGCN_GFX942,
     cdna3, 304, 2100, 65536, 192},
};

llvm::ArrayRef<Chip> getChips() { return chips; }

} // namespace autosched::emulator
