//===- HostSizes.h - The dynamic sizes of a host function -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_HOSTSIZES_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_HOSTSIZES_H

#include "autosched/Dialect/IR/Sizes.h"

namespace autosched {

/// Creates `size` from the extents of the tensors that its symbols stand for.
mlir::Value createHostSize(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::AffineExpr size, const SizeAnalysis &analysis);

/// Whether the size `value` has that value also where it is no extent. Sizes
/// round down, but a division may round a negative number up.
bool isExactSize(mlir::Value value, SizeAnalysis &analysis);

/// Computes each size of `function` in that way, so that no op is kept for its
/// shape alone.
void resolveExtents(mlir::func::FuncOp function);

/// What the ops of a function ask of its sizes.
struct Constraints {
  void add(mlir::Operation *op, SizeAnalysis &analysis);

  /// Returns, for each of `count` symbols, what the equalities make of it.
  Extents unify(unsigned count, mlir::MLIRContext *context) const;

  /// The sizes that must agree, and those that must not be negative.
  llvm::SetVector<std::pair<mlir::AffineExpr, mlir::AffineExpr>> equalities;
  llvm::SetVector<mlir::AffineExpr> nonNegatives;
  /// The extents of the windows that slide over other tensors.
  llvm::SetVector<mlir::AffineExpr> windows;
};

/// Returns the value to tune for of each symbol of `analysis`, and records
/// those of the arguments on `function`. `named` is the option `sizes`. Emits
/// an error if it does not fit the function.
mlir::FailureOr<llvm::SmallVector<int64_t>>
chooseTunedSizes(mlir::func::FuncOp function, SizeAnalysis &analysis,
                 llvm::ArrayRef<int64_t> named);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_HOSTSIZES_H
