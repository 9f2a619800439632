//===- KernelProfile.h - What a kernel will do, before it is compiled -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_COST_KERNELPROFILE_H
#define AUTOSCHED_COST_KERNELPROFILE_H

#include "autosched/Device/Device.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"

namespace autosched {

/// The work of one thread in one stretch of code.
struct ThreadWork {
  /// Arithmetic instructions on data; a multiply-add is one.
  double arithmetic = 0;
  /// Instructions that compute addresses and masks.
  double addressing = 0;
  double globalLoads = 0;
  double globalStores = 0;
  /// What those move, in whole memory sectors.
  double globalBytes = 0;
  double ldsReads = 0;
  double ldsWrites = 0;
  /// What those move, counting an access again for each bank conflict.
  double ldsReadBytes = 0;
  double ldsWriteBytes = 0;
  double barriers = 0;
  /// The part of the LDS bytes that is due to bank conflicts.
  double ldsConflictBytes = 0;
  /// The thread's share of the multiply-adds of matrix instructions, which
  /// `arithmetic` leaves out.
  double matrixMultiplyAdds = 0;
};

/// A kernel as a main loop and the code around it.
struct KernelProfile {
  int64_t getWorkgroups() const { return llvm::product_of(grid); }

  /// As `autosched.kernel` has it.
  llvm::SmallVector<int64_t, 4> grid;
  int64_t virtualThreads = 1;
  /// Its registers are an estimate.
  Footprint footprint;
  int64_t steps = 1;
  ThreadWork perStep;
  ThreadWork once;
  /// Whether a step's global loads are issued ahead of their use, and by how
  /// many steps.
  bool prefetches = false;
  int64_t prefetchSteps = 1;
  /// Whether the arithmetic is on vectors, which packed instructions need.
  bool isVectorized = false;
  int64_t arithmeticBits = 32;
  /// Each input and output counted once.
  double distinctBytes = 0;
  /// The share of the tiles' work that lies beyond the edges of the problem.
  double edgeWaste = 0;
  /// Of the matrix instruction used, per compute unit; 0 without one.
  int64_t matrixFlopsPerClock = 0;
};

} // namespace autosched

#endif // AUTOSCHED_COST_KERNELPROFILE_H
