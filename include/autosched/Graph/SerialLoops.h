//===- SerialLoops.h - One result of an op, by scalar loops ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_SERIALLOOPS_H
#define AUTOSCHED_GRAPH_SERIALLOOPS_H

#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"

namespace autosched {

/// Creates the code that gives the element of `tensor` at `indices`.
using ElementSource = llvm::function_ref<mlir::Value(
    mlir::ImplicitLocOpBuilder &, mlir::Value tensor,
    mlir::ValueRange indices)>;

/// Creates a copy of `op`'s body for the iteration `loops`, and returns what it
/// yields. Without `accumulators`, it reads the initial values.
llvm::SmallVector<mlir::Value>
createIteration(mlir::ImplicitLocOpBuilder &builder, mlir::linalg::LinalgOp op,
                mlir::ValueRange loops, mlir::ValueRange accumulators,
                ElementSource read);

/// Creates loops that accumulate one element of each of `op`'s results onto
/// `starts`, in the original order. `loops` has the index of each loop that is
/// fixed, and null for each that is to run to its extent.
llvm::SmallVector<mlir::Value>
createSerialLoops(mlir::ImplicitLocOpBuilder &builder,
                  mlir::linalg::LinalgOp op,
                  llvm::SmallVector<mlir::Value> loops,
                  llvm::ArrayRef<mlir::OpFoldResult> extents,
                  mlir::ValueRange starts, ElementSource read);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_SERIALLOOPS_H
