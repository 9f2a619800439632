//===- Preconditions.h - What steps check before they touch the IR --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_PRECONDITIONS_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_PRECONDITIONS_H

#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace autosched {

/// Returns the reason, for the user, why a step or a match does not apply.
template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Bounds every number in a schedule, so that products cannot overflow.
inline constexpr int64_t kMaxTileElements = 1 << 24;

/// Refuses a value outside 1..`kMaxTileElements`, or a list whose product is.
llvm::Error checkSizes(llvm::StringRef what, llvm::ArrayRef<int64_t> sizes);

/// Puts ones before `values` to make `rank` of them.
llvm::Expected<llvm::SmallVector<int64_t>>
alignRight(llvm::StringRef what, llvm::ArrayRef<int64_t> values, int64_t rank);

/// Refuses what no step handles: buffers, empty shapes, or dynamic ones outside
/// a task.
llvm::Error checkSchedulable(mlir::linalg::LinalgOp op);

/// Also refuses an op that is already in a kernel.
llvm::Error checkOutsideKernel(mlir::linalg::LinalgOp op);

/// Also refuses an op that is not yet in a kernel.
llvm::Error checkInsideKernel(mlir::linalg::LinalgOp op);

/// Refuses an op whose operands are not tiled by tiling its loops.
llvm::Error checkTileable(mlir::linalg::LinalgOp op);

/// Returns the kernel around `op`, or refuses an op that is not yet in one.
llvm::Expected<KernelOp> findKernel(mlir::Operation *op);

/// Returns the input `number` of `op`, or refuses a number that it lacks.
llvm::Expected<mlir::OpOperand *> findInput(mlir::linalg::LinalgOp op,
                                            int64_t number);

/// The sequential loops of `op`, in the order of an input's elements if they
/// may be reordered.
llvm::SmallVector<unsigned, 4> getSweepOrder(mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_PRECONDITIONS_H
