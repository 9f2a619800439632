//===- AnalyticalModel.cpp - Predict a kernel's time ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The busiest unit runs its workgroups in rounds, as many at once as fit. A
// stretch of code then costs four things: issuing its instructions, its LDS
// traffic, its cache traffic, and one wave's waits. The waves of a workgroup
// meet at barriers, so these mostly add up; other workgroups on the unit
// overlap them a little. LDS, cache and memory each also set a roofline.
//
// The shares and NVIDIA's clocks are fitted to 5000 times taken on a Hopper
// GPU. AMD's clocks follow its ISA manuals and are not fitted.
//
//===----------------------------------------------------------------------===//

#include "autosched/Cost/AnalyticalModel.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

using namespace autosched;
using llvm::divideCeilSigned;

namespace {

/// What the device table does not say about speed.
struct Timing {
  double launchUs;
  /// From a barrier until the reads of LDS after it have arrived.
  double barrierClocks;
  /// The share of an arithmetic slot that other kinds of instruction take.
  double memoryIssue;
  double addressingIssue;
};

constexpr double kMemoryLatencyClocks = 600;
constexpr double kDispatchClocks = 20;
/// Per clock and compute unit.
constexpr double kCacheBytes = 48;
constexpr double kAttainableBandwidth = 0.9;

/// The share of each kind of traffic that arithmetic does not hide.
constexpr double kExposedLds = 0.3, kExposedCache = 0.63, kExposedMemory = 0.75;

class KernelModel {
public:
  KernelModel(const KernelProfile &kernel, const Device &device);

  double getMicroseconds() const;

private:
  double getClocks(const ThreadWork &work, int64_t resident,
                   bool hidesLoads) const;
  double getRoundClocks(int64_t resident) const;

  const KernelProfile &kernel;
  const Device &device;
  Timing timing;
  int64_t waves;
  /// For which one instruction of a wave occupies its SIMD.
  double integerClocks;
  double arithmeticClocks;
};

} // namespace

static Timing getTiming(const Device &device) {
  if (!device.isAmd())
    return {0.6, 290, 1.3, 0.4};
  if (device.family == Family::RDNA)
    return {2.5, 290, 1, 1};
  return {2.5, 580, 0.5, 1};
}

static int64_t getFlopsPerClock(const KernelProfile &kernel,
                                const Device &device) {
  if (kernel.arithmeticBits > 32)
    return device.f64FlopsPerClock;
  if (!kernel.isVectorized)
    return device.f32FlopsPerClock;
  return kernel.arithmeticBits == 16 ? device.f16FlopsPerClock
                                     : device.packedF32FlopsPerClock;
}

KernelModel::KernelModel(const KernelProfile &kernel, const Device &device)
    : kernel(kernel), device(device), timing(getTiming(device)),
      waves(divideCeilSigned(kernel.footprint.threads, device.waveSize)) {
  double flopsOfAllSimds = double(2 * device.waveSize * device.simdsPerUnit) /
                           double(device.computeUnitsPerUnit);
  integerClocks = flopsOfAllSimds / double(device.f32FlopsPerClock);
  arithmeticClocks = flopsOfAllSimds / double(getFlopsPerClock(kernel, device));
}

double KernelModel::getClocks(const ThreadWork &work, int64_t resident,
                              bool hidesLoads) const {
  double accesses =
      work.globalLoads + work.globalStores + work.ldsReads + work.ldsWrites;
  double issue =
      double(divideCeilSigned(resident * waves, device.simdsPerUnit)) *
      (work.arithmetic * arithmeticClocks +
       (work.addressing * timing.addressingIssue +
        accesses * timing.memoryIssue) *
           integerClocks);

  double threadsPerComputeUnit = double(resident * kernel.footprint.threads) /
                                 double(device.computeUnitsPerUnit);
  double lds = threadsPerComputeUnit *
               (work.ldsReadBytes + work.ldsWriteBytes) /
               double(4 * device.ldsBanks);
  double cache = threadsPerComputeUnit * work.globalBytes / kCacheBytes;

  double waits = ((work.arithmetic + work.addressing) / 4 + accesses * 4 / 3) *
                     integerClocks +
                 work.barriers * timing.barrierClocks;
  if (work.globalLoads > 0)
    waits = hidesLoads ? std::max(waits, kMemoryLatencyClocks)
                       : waits + kMemoryLatencyClocks;

  // A norm of 1 is the sum, and a higher one is nearer to the maximum.
  double norm = 1.34 - 0.26 / double(resident), sum = 0;
  for (double clocks : {issue, lds * kExposedLds, cache * kExposedCache, waits})
    sum += std::pow(clocks, norm);
  return std::max({std::pow(sum, 1 / norm), lds, cache});
}

double KernelModel::getRoundClocks(int64_t resident) const {
  if (resident == 0)
    return 0;
  return double(kernel.steps) *
             getClocks(kernel.perStep, resident, kernel.prefetches) +
         getClocks(kernel.once, resident, /*hidesLoads=*/false) +
         double(resident) * kDispatchClocks;
}

double KernelModel::getMicroseconds() const {
  Footprint footprint = kernel.footprint;
  int64_t cap = device.getRegisterCap(footprint.threads);
  double spilling = std::max(1.0, double(footprint.registers) /
                                      double(std::max<int64_t>(cap, 1)));
  footprint.registers = std::min(footprint.registers, cap);

  int64_t share = divideCeilSigned(kernel.getWorkgroups(), device.getUnits());
  int64_t resident = std::clamp<int64_t>(
      getOccupancy(device, footprint).workgroupsPerUnit, 1, share);
  int64_t fullRounds = share / resident;
  double clocks = double(fullRounds) * getRoundClocks(resident) +
                  getRoundClocks(share % resident);

  double memoryUs =
      kernel.distinctBytes / (1e3 * double(device.bandwidthGBPerSecond));
  double computeUs = clocks * std::pow(spilling, 4) / double(device.clockMhz);
  // Among kernels on the roofline, the lightest is still the best.
  return timing.launchUs +
         std::max(computeUs + kExposedMemory * memoryUs,
                  memoryUs / kAttainableBandwidth + computeUs / 16);
}

double autosched::estimateLatencyUs(llvm::ArrayRef<KernelProfile> kernels,
                                    const Device &device) {
  double microseconds = 0;
  for (const KernelProfile &kernel : kernels)
    microseconds += KernelModel(kernel, device).getMicroseconds();
  return microseconds;
}
