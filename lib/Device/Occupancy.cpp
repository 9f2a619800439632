//===- Occupancy.cpp - How many workgroups fit on a unit ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Device.h"
#include "llvm/Support/MathExtras.h"

#include <algorithm>

using namespace autosched;
using llvm::divideCeilSigned;

static int64_t roundUp(int64_t value, int64_t granule) {
  return divideCeilSigned(value, granule) * granule;
}

static int64_t countWaves(const Device &device, int64_t threads) {
  return divideCeilSigned(std::max<int64_t>(threads, 1), device.waveSize);
}

int64_t Device::getRegisterCap(int64_t threads) const {
  int64_t wavesPerSimd =
      divideCeilSigned(countWaves(*this, threads), simdsPerUnit);
  int64_t share = registersPerSimd / wavesPerSimd;
  return std::min(share - share % registerGranule,
                  maxVgprs + (hasUnifiedRegisterFile ? maxAgprs : 0));
}

/// The waves that one SIMD has slots and registers for.
static int64_t getWavesPerSimd(const Device &device,
                               const Footprint &footprint) {
  int64_t waves = device.maxWavesPerSimd;
  if (footprint.registers > 0)
    waves = std::min(waves,
                     device.registersPerSimd /
                         roundUp(footprint.registers, device.registerGranule));
  // GCN and CDNA share 800 SGPRs per SIMD; RDNA gives each wave its own.
  if (device.family == Family::GCN || device.family == Family::CDNA)
    if (footprint.sgprs > 0)
      waves = std::min(waves, 800 / footprint.sgprs);
  return waves;
}

Occupancy autosched::getOccupancy(const Device &device,
                                  const Footprint &footprint) {
  int64_t waves = countWaves(device, footprint.threads);
  int64_t workgroups =
      device.simdsPerUnit * getWavesPerSimd(device, footprint) / waves;
  if (waves > 1 || !device.isAmd())
    workgroups = std::min(workgroups, device.maxWorkgroupsPerUnit);
  if (footprint.ldsBytes > device.ldsBytesPerUnit)
    return {};
  if (int64_t ldsBytes = footprint.ldsBytes + device.ldsReservedBytes)
    workgroups =
        std::min(workgroups, device.ldsBytesPerUnit /
                                 roundUp(ldsBytes, device.ldsGranuleBytes));
  return {workgroups,
          divideCeilSigned(workgroups * waves, device.simdsPerUnit)};
}
