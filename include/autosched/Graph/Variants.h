//===- Variants.h - Copies of a dynamic task for some sizes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_VARIANTS_H
#define AUTOSCHED_GRAPH_VARIANTS_H

#include "autosched/Dialect/IR/Sizes.h"

namespace autosched {

/// What a variant may assume beyond what its task does.
struct SizeFacts {
  /// Returns what is not negative exactly where the facts hold.
  Extents getMargins(mlir::MLIRContext *context) const;
  bool operator==(const SizeFacts &) const = default;

  /// Empty, or for each of the task's sizes a number that divides it.
  llvm::SmallVector<int64_t> multiples;
  /// Expressions in the sizes, each with its greatest value.
  llvm::SmallVector<std::pair<mlir::AffineExpr, int64_t>> bounds;
};

/// Returns the multiples that would let `task` move all its tensors in vectors
/// of `bytes`, or nothing if it needs none.
llvm::SmallVector<int64_t> findUsefulMultiples(mlir::func::FuncOp task,
                                               int64_t bytes);

/// Returns the dynamic lengths of the rows that `task` reduces and reads again.
/// A bound on these lets it keep a row in registers.
Extents findRowLengths(mlir::func::FuncOp task);

/// Returns a copy of `task`, in no module, that is tuned for `sizes` and right
/// wherever `facts` hold. Its name has the task's, the sizes and the facts.
mlir::func::FuncOp createVariant(mlir::func::FuncOp task,
                                 llvm::ArrayRef<int64_t> sizes,
                                 const SizeFacts &facts);

/// A kernel for attention needs a key. If `task` is attention that may have
/// none, returns a task, in no module, for that case, and the number of keys.
std::pair<mlir::func::FuncOp, mlir::AffineExpr>
createVariantWithoutKeys(mlir::func::FuncOp task);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_VARIANTS_H
