//===- LdsAccesses.h - What a kernel's ops do to LDS ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_LDSACCESSES_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_LDSACCESSES_H

#include "autosched/Dialect/IR/Ops.h"

namespace autosched {

/// An index into a buffer's first dimension: `counter` + `offset`, modulo that
/// dimension's size.
struct Slot {
  /// A loop's induction variable, or null for 0.
  mlir::Value counter;
  int64_t offset = 0;

  bool operator==(const Slot &) const = default;
};

struct LdsAccess {
  enum class Kind {
    Read,
    Write,
    /// An asynchronous copy may overwrite the buffer from here on.
    CopyStart,
    /// The thread's own part of a copy has been written by here.
    CopyEnd
  };

  /// Whether a barrier must lie between this access and a `later` one.
  bool conflictsWith(const LdsAccess &later) const;
  /// Renames the slot, given that `from` equals `to` + `distance`.
  void rebase(mlir::Value from, mlir::Value to, int64_t distance);
  bool operator==(const LdsAccess &) const = default;

  mlir::Value buffer;
  Kind kind;
  /// Without one, the access may touch all of the buffer.
  std::optional<Slot> slot;
  /// Whether half of the waves make it only after the next barrier.
  bool isStaggered = false;
};

/// Whether `op` only describes a tensor or an index, and runs where it is used.
bool isDeferred(mlir::Operation *op);

/// Returns the accesses of `op`, which is in a kernel, and of the ops in it. A
/// view reads nothing itself: the op that uses it does.
llvm::SmallVector<LdsAccess> getLdsAccesses(mlir::Operation *op);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_LDSACCESSES_H
