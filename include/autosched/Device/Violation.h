//===- Violation.h - A limit that a kernel breaks -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_VIOLATION_H
#define AUTOSCHED_DEVICE_VIOLATION_H

#include "autosched/Device/Device.h"

#include <string>

namespace autosched {

enum class Limit {
  LdsBytes,
  Threads,
  ThreadsX,
  ThreadsY,
  ThreadsZ,
  GridX,
  GridY,
  GridZ,
  /// Workgroups times threads along one axis.
  GridThreads,
  VectorBytes,
  /// The alignment that an access states, against the one it has.
  Alignment,
  VirtualThreads,
  /// The largest index needed, against the largest that its type holds.
  IndexRange,
  /// These two count ops, and their bound is zero.
  DivergentBarrier,
  MatrixInstruction,
  Vgprs,
  Agprs,
  Sgprs,
  ScratchBytes,
  Spills,
  /// The only bound that is a minimum.
  Occupancy,
};

/// The option that overrides `limit`, or a name in the same style if none does.
llvm::StringRef getLimitName(Limit limit);

/// A reason to refuse a kernel.
struct Violation {
  Limit limit;
  int64_t value;
  int64_t bound;

  /// For example "kernel needs 98304 bytes of LDS, but gfx942 allows 65536
  /// (lds-bytes)".
  std::string getMessage(const Device &device) const;
};

} // namespace autosched

#endif // AUTOSCHED_DEVICE_VIOLATION_H
