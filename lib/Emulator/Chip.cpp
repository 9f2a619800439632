//===- Chip.cpp - The emulated chips --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Chip.h"

#include "llvm/BinaryFormat/ELF.h"

using namespace llvm::ELF;

namespace autosched::emulator {

template <typename Change>
static constexpr Family derive(Family family, Change change) {
  change(family);
  return family;
}

constexpr Family gcn3 = {};

constexpr Family gcn5 = derive(gcn3, [](Family &family) {
  family.mostVectorAccesses = 63;
  family.carrylessAdd = true;
  family.keepsOtherHalf = true;
  family.unalignedLds = true;
});

constexpr Family cdna1 =
    derive(gcn5, [](Family &family) { family.agprs = AgprFile::Separate; });

constexpr Family cdna2 = derive(cdna1, [](Family &family) {
  family.wavesPerUnit = 32;
  family.vgprGranule = 8;
  family.agprs = AgprFile::Unified;
  family.packedWorkItemIds = true;
  family.flushesMatrixInputs = true;
});

constexpr Family cdna3 = derive(cdna2, [](Family &family) {
  family.lineBytes = 128;
  family.architectedScratch = true;
  family.fnuzFloats = true;
  family.flushesMatrixInputs = false;
});

constexpr Family cdna4 = derive(cdna3, [](Family &family) {
  family.ldsBytes = 160 * 1024;
  family.ldsBanks = 64;
  family.fnuzFloats = false;
});

constexpr Family rdna2 = derive(gcn5, [](Family &family) {
  family.waveSize = 32;
  family.wavesPerUnit = 64;
  family.unitsPerMultiprocessor = 2;
  family.lineBytes = 128;
  family.mostLdsAccesses = 63;
  family.alwaysKeepsOtherHalf = true;
  family.comparesToExecAlone = true;
  family.permutesWithin32 = true;
  family.selectsRangeCheck = true;
  family.countsStoresApart = true;
  family.ordersFlatWithLds = true;
});

constexpr Family rdna3 = derive(rdna2, [](Family &family) {
  family.matrixLayout = MatrixLayout::ReplicatedWmma;
  family.packedWorkItemIds = true;
  family.architectedScratch = true;
  family.namesHalves = true;
});

constexpr Family rdna4 = derive(rdna3, [](Family &family) {
  family.matrixLayout = MatrixLayout::SplitWmma;
  family.architectedWorkgroupIds = true;
  family.permutesWithin32 = false;
  family.zeroExtendsPc = true;
});

constexpr llvm::StringLiteral withEcc = ":sramecc+:xnack-";

// The sizes are those of each chip's first product in the device table.
constexpr Chip chips[] = {
    {"gfx803", "", EF_AMDGPU_MACH_AMDGCN_GFX803, gcn3, 64, 1000, 4},
    {"gfx900", ":xnack-", EF_AMDGPU_MACH_AMDGCN_GFX900, gcn5, 64, 1500, 16},
    {"gfx906", withEcc, EF_AMDGPU_MACH_AMDGCN_GFX906, gcn5, 60, 1725, 16},
    {"gfx908", withEcc, EF_AMDGPU_MACH_AMDGCN_GFX908, cdna1, 120, 1502, 32},
    {"gfx90a", withEcc, EF_AMDGPU_MACH_AMDGCN_GFX90A, cdna2, 104, 1700, 64},
    {"gfx942", withEcc, EF_AMDGPU_MACH_AMDGCN_GFX942, cdna3, 304, 2100, 192},
    {"gfx950", withEcc, EF_AMDGPU_MACH_AMDGCN_GFX950, cdna4, 256, 2400, 288},
    {"gfx1030", "", EF_AMDGPU_MACH_AMDGCN_GFX1030, rdna2, 80, 2250, 16},
    {"gfx1032", "", EF_AMDGPU_MACH_AMDGCN_GFX1032, rdna2, 28, 2900, 8},
    {"gfx1100", "", EF_AMDGPU_MACH_AMDGCN_GFX1100, rdna3, 96, 2500, 24},
    {"gfx1151", "", EF_AMDGPU_MACH_AMDGCN_GFX1151, rdna3, 40, 2900, 32},
    {"gfx1201", "", EF_AMDGPU_MACH_AMDGCN_GFX1201, rdna4, 64, 2970, 16},
};

llvm::ArrayRef<Chip> getChips() { return chips; }

} // namespace autosched::emulator
