//===- AnalyticalModel.h - Predicts a kernel's time from its profile ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_COST_ANALYTICALMODEL_H
#define AUTOSCHED_COST_ANALYTICALMODEL_H

#include "autosched/Cost/KernelProfile.h"

namespace autosched {

/// What the device table does not say about speed.
struct ModelConstants {
  double launchUs;
  /// From a barrier until the reads of LDS after it have arrived.
  double barrierClocks;
  double memoryLatencyClocks;
  /// To start a workgroup.
  double dispatchClocks;
  /// Per clock and compute unit.
  double cacheBytes;
  /// For the cache to take the addresses of one load or store of a wave.
  double addressClocks;
  /// The share of an arithmetic slot that other kinds of instruction take.
  double memoryIssue;
  double addressingIssue;
  /// The time of matrix instructions, over what their peak rate allows.
  double matrixIssue;
  /// The slots for which a wave waits on each of its own instructions.
  double arithmeticWait;
  double accessWait;
  /// The share of each kind of traffic that arithmetic does not hide.
  double exposedLds;
  double exposedCache;
  double exposedMemory;
  /// The same, if no unit has a second workgroup to turn to. It may exceed 1,
  /// since so few waves do not keep the memory busy either.
  double exposedMemoryAlone;
  /// The norm by which costs combine: 1 is their sum, and a higher one is
  /// nearer to their maximum. It falls by the second, over the resident
  /// workgroups.
  double overlap;
  double overlapLostAlone;
  /// The share of the unused part of a cache line that is paid for anyway.
  double partialLineCost;
  /// The share of `barrierClocks` that a step saves by a fragment prefetch.
  double fragmentPrefetchGain;
  /// The share of its time by which a profile must beat that of the point with
  /// the best estimate. It is 0 unless the constants were fitted to estimates.
  double profileMargin;
};

const ModelConstants &getModelConstants(const Device &device);

/// Predicts the time that `kernels` take when launched one after another. The
/// result is positive and finite. It ranks schedules, and is no measurement.
double estimateLatencyUs(llvm::ArrayRef<KernelProfile> kernels,
                         const Device &device, const ModelConstants &constants);
inline double estimateLatencyUs(llvm::ArrayRef<KernelProfile> kernels,
                                const Device &device) {
  return estimateLatencyUs(kernels, device, getModelConstants(device));
}

/// The least time that `kernels` could take: their useful arithmetic at the
/// peak rate or their distinct bytes at the full bandwidth, whichever is
/// longer.
double getRooflineUs(llvm::ArrayRef<KernelProfile> kernels,
                     const Device &device);

} // namespace autosched

#endif // AUTOSCHED_COST_ANALYTICALMODEL_H
