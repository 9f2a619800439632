//===- KernelAbi.cpp - What a kernel finds when it starts -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "KernelAbi.h"

#include "Instructions/Addressing.h"

#include "llvm/ADT/StringSwitch.h"

#include <cstring>

using namespace llvm::amdhsa;

namespace autosched::emulator {

static uint32_t getField(uint32_t word, uint32_t mask) {
  return (word & mask) >> llvm::countr_zero(mask);
}

static FloatMode getFloatMode(const kernel_descriptor_t &descriptor) {
  return {descriptor.compute_pgm_rsrc1 >>
              COMPUTE_PGM_RSRC1_FLOAT_ROUND_MODE_32_SHIFT &
          0xff};
}

/// A kernel with preloaded arguments begins with code that loads them itself,
/// which firmware that preloads them skips.
static uint64_t getStartAddress(const Kernel &kernel) {
  bool preloads =
      kernel.descriptor.kernarg_preload & KERNARG_PRELOAD_SPEC_LENGTH;
  return kernel.entryAddress + (preloads ? 256 : 0);
}

Status verifyDescriptor(const Kernel &kernel) {
  const kernel_descriptor_t &descriptor = kernel.descriptor;
  if (!kernel.program->find(getStartAddress(kernel)))
    return fail(Code::InvalidImage, "no instruction starts at its entry");
  if (FloatMode mode = getFloatMode(descriptor); !mode.isSupported())
    return fail(Code::LaunchFailure, "unsupported float mode {0:x}", mode.bits);
  if (descriptor.compute_pgm_rsrc2 &
      COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_INFO)
    return fail(Code::LaunchFailure,
                "the workgroup info SGPR is not supported");
  uint32_t preloaded =
      getField(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_LENGTH);
  uint32_t skipped =
      getField(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_OFFSET);
  if (preloaded > 16 ||
      (skipped + preloaded) * 4 > kernel.kernargBytes + Allocation::padding)
    return fail(Code::InvalidImage,
                "it preloads arguments that it does not have");
  return {};
}

static unsigned getGridRank(const Launch &launch) {
  unsigned rank = 3;
  while (rank > 1 && launch.grid[rank - 1] * launch.block[rank - 1] == 1)
    --rank;
  return rank;
}

/// Services that the emulator lacks, such as hostcall, get a null pointer.
static uint64_t getHiddenArgument(const Launch &launch, llvm::StringRef kind) {
  return llvm::StringSwitch<uint64_t>(kind)
      .Case("hidden_block_count_x", launch.grid[0])
      .Case("hidden_block_count_y", launch.grid[1])
      .Case("hidden_block_count_z", launch.grid[2])
      .Case("hidden_group_size_x", launch.block[0])
      .Case("hidden_group_size_y", launch.block[1])
      .Case("hidden_group_size_z", launch.block[2])
      .Case("hidden_grid_dims", getGridRank(launch))
      .Case("hidden_dynamic_lds_size", launch.dynamicLdsBytes)
      .Case("hidden_private_base", scratchAperture >> 32)
      .Case("hidden_shared_base", ldsAperture >> 32)
      .Case("hidden_queue_ptr", queueAddress)
      .Default(0);
}

namespace {
/// HSA's `hsa_kernel_dispatch_packet_t`.
struct DispatchPacket {
  uint16_t header;
  uint16_t rank;
  uint16_t workgroupSize[4];
  uint32_t gridThreads[3];
  uint32_t scratchBytes;
  uint32_t ldsBytes;
  uint64_t kernelObject;
  uint64_t kernarg;
  uint64_t reserved;
  uint64_t completionSignal;
};

/// The start of `amd_queue_t`, where gfx8 code finds the apertures.
struct HsaQueue {
  uint32_t unused[16];
  uint32_t ldsApertureHigh = ldsAperture >> 32;
  uint32_t scratchApertureHigh = scratchAperture >> 32;
};
} // namespace

Status mapLaunchConstants(const Launch &launch, Memory &memory) {
  std::vector<uint8_t> arguments = launch.arguments;
  for (const Argument &argument : launch.kernel->arguments) {
    if (!argument.isHidden())
      continue;
    uint64_t value = getHiddenArgument(launch, argument.kind);
    std::memcpy(&arguments[argument.offset], &value,
                std::min(argument.size, 8u));
  }

  DispatchPacket packet = {.rank = uint16_t(getGridRank(launch)),
                           .scratchBytes = launch.getScratchBytesPerLane(),
                           .ldsBytes = uint32_t(launch.getLdsBytes()),
                           .kernarg = kernargAddress};
  for (unsigned axis = 0; axis < 3; ++axis) {
    packet.workgroupSize[axis] = launch.block[axis];
    packet.gridThreads[axis] = launch.block[axis] * launch.grid[axis];
  }
  HsaQueue queue = {};

  auto map = [&](uint64_t address, const void *data, size_t size) {
    const Allocation *allocation = memory.allocateAt(address, size);
    if (allocation)
      std::copy_n(static_cast<const uint8_t *>(data), size,
                  allocation->at(address));
    return allocation != nullptr;
  };
  if (!map(kernargAddress, arguments.data(), arguments.size()) ||
      !map(packetAddress, &packet, sizeof(packet)) ||
      !map(queueAddress, &queue, sizeof(queue)))
    return fail(Code::OutOfMemory, "no room for the kernel's arguments");
  return {};
}

static void setScalarRegisters(Wave &wave, const Launch &launch,
                               const Extent &workgroup, unsigned waveIndex) {
  const kernel_descriptor_t &descriptor = launch.kernel->descriptor;
  wave.s.fill(poison);
  unsigned next = 0;
  auto addPair = [&](uint32_t property, uint64_t value) {
    if (descriptor.kernel_code_properties & property) {
      wave.writePair(next, value);
      next += 2;
    }
  };
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER,
          scratchResource.low);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_BUFFER,
          scratchResource.high);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_PTR, packetAddress);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_QUEUE_PTR, queueAddress);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_KERNARG_SEGMENT_PTR, kernargAddress);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_DISPATCH_ID, 0);
  addPair(KERNEL_CODE_PROPERTY_ENABLE_SGPR_FLAT_SCRATCH_INIT,
          uint64_t(wave.scratchBytesPerLane) << 32);
  if (descriptor.kernel_code_properties &
      KERNEL_CODE_PROPERTY_ENABLE_SGPR_PRIVATE_SEGMENT_SIZE)
    wave.s[next++] = wave.scratchBytesPerLane;
  if (uint32_t count =
          getField(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_LENGTH)) {
    uint32_t skipped =
        getField(descriptor.kernarg_preload, KERNARG_PRELOAD_SPEC_OFFSET);
    const Allocation *arguments = wave.memory->find(kernargAddress, 0);
    std::memcpy(&wave.s[next],
                arguments->at(kernargAddress) + size_t(skipped) * 4,
                size_t(count) * 4);
  }

  uint32_t enabled = descriptor.compute_pgm_rsrc2;
  next = getField(enabled, COMPUTE_PGM_RSRC2_GFX6_GFX120_USER_SGPR_COUNT);
  if (wave.chip->family.architectedWorkgroupIds) {
    bool hasZ = enabled & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_Z;
    wave.s[firstTrapIndex + 7] = workgroup[1] | (hasZ ? workgroup[2] << 16 : 0);
    wave.s[firstTrapIndex + 8] = waveIndex << 25;
    wave.s[firstTrapIndex + 9] = workgroup[0];
    return;
  }
  for (unsigned axis = 0; axis < 3; ++axis)
    if (enabled & COMPUTE_PGM_RSRC2_ENABLE_SGPR_WORKGROUP_ID_X << axis)
      wave.s[next++] = workgroup[axis];
  // Each wave has scratch of its own, so its offset is zero.
  if (enabled & COMPUTE_PGM_RSRC2_ENABLE_PRIVATE_SEGMENT &&
      !wave.chip->family.architectedScratch)
    wave.s[next] = 0;
}

static void poisonVectorRegisters(Wave &wave,
                                  const kernel_descriptor_t &descriptor) {
  const Family &family = wave.chip->family;
  unsigned total =
      family.vgprGranule * (maxLanes / wave.size) *
      (1 + getField(descriptor.compute_pgm_rsrc1,
                    COMPUTE_PGM_RSRC1_GRANULATED_WORKITEM_VGPR_COUNT));
  unsigned vgprs = total;
  if (family.agprs == AgprFile::Unified)
    vgprs = std::min(total,
                     4 * (1 + getField(descriptor.compute_pgm_rsrc3,
                                       COMPUTE_PGM_RSRC3_GFX90A_ACCUM_OFFSET)));
  Lanes poisoned;
  poisoned.fill(poison);
  std::fill_n(wave.v.begin(), vgprs, poisoned);
  unsigned agprs = family.agprs == AgprFile::Separate ? total : total - vgprs;
  std::fill_n(&wave.v[firstAgprIndex], std::min(agprs, firstAgprIndex),
              poisoned);
}

/// Gives each lane its work-item id, and enables the lanes that have one.
static void setWorkItemIds(Wave &wave, const Launch &launch,
                           unsigned waveIndex) {
  const Family &family = wave.chip->family;
  const Extent &block = launch.block;
  unsigned first = waveIndex * wave.size;
  unsigned lanes =
      std::min<unsigned>(wave.size, launch.getThreadsPerWorkgroup() - first);
  wave.writePair(execIndex, llvm::maskTrailingOnes<uint64_t>(lanes));

  unsigned lastAxis = getField(launch.kernel->descriptor.compute_pgm_rsrc2,
                               COMPUTE_PGM_RSRC2_ENABLE_VGPR_WORKITEM_ID);
  Extent id = delinearize(first, block);
  for (unsigned lane = 0; lane < lanes; ++lane) {
    wave.v[0][lane] = id[0];
    for (unsigned axis = 1; axis < 3 && axis <= lastAxis; ++axis) {
      if (family.packedWorkItemIds)
        wave.v[0][lane] |= id[axis] << 10 * axis;
      else
        wave.v[axis][lane] = id[axis];
    }
    for (unsigned axis = 0; axis < 3 && ++id[axis] == block[axis]; ++axis)
      id[axis] = 0;
  }
}

void startWave(Wave &wave, const Launch &launch, const Extent &workgroup,
               unsigned waveIndex) {
  const Kernel &kernel = *launch.kernel;
  setScalarRegisters(wave, launch, workgroup, waveIndex);
  poisonVectorRegisters(wave, kernel.descriptor);
  setWorkItemIds(wave, launch, waveIndex);
  wave.scc = false;
  wave.hasSignalled = false;
  wave.indexedOperands = 0;
  wave.mode = getFloatMode(kernel.descriptor);
  wave.next = kernel.program->find(getStartAddress(kernel));
  wave.executedInstructions = 0;
}

} // namespace autosched::emulator
