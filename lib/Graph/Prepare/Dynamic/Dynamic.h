//===- Dynamic.h - Ops on tensors of dynamic shape --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The other steps reason with numbers for extents, so these ops go a shorter
// way: upstream fuses them, and they become tasks at once.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_DYNAMIC_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_DYNAMIC_H

#include "autosched/Dialect/IR/Sizes.h"
#include "mlir/IR/SymbolTable.h"

namespace autosched {

/// Whether `op` is a view or a fill of dynamic shape, which tasks read through.
bool isDynamicView(mlir::Operation *op);

/// Whether `op` is a linalg op that needs the sizes of its function.
bool isDynamicRoot(mlir::Operation *op);

/// Creates `size` from the extents of the tensors that its symbols stand for.
mlir::Value createHostSize(mlir::OpBuilder &builder, mlir::Location loc,
                           mlir::AffineExpr size, const SizeAnalysis &analysis);

/// Computes each size of `function` in that way, so that no op is kept for its
/// shape alone.
void resolveExtents(mlir::func::FuncOp function);

/// Returns a tensor with the shape of `tensor` and undefined elements, of type
/// `element` if that is given.
mlir::Value createEmptyLike(mlir::OpBuilder &builder, mlir::Value tensor,
                            mlir::Type element = {});

/// Returns an elementwise op on `inputs`, which have the shape of `init`.
mlir::Value
createDynamicMap(mlir::OpBuilder &builder, mlir::Location loc,
                 mlir::ValueRange inputs, mlir::Value init,
                 llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &,
                                                mlir::ValueRange)>
                     compute);

bool hasDynamicOps(mlir::func::FuncOp function);

/// Rewrites the dynamic ops of `function` as structured ops.
void decomposeDynamicOps(mlir::func::FuncOp function);

/// Fuses those that are elementwise, and copies the views that the host needs.
void fuseDynamicOps(mlir::func::FuncOp function);

/// What the ops of a function ask of its sizes.
struct Constraints {
  void add(mlir::Operation *op, SizeAnalysis &analysis);

  /// Returns, for each of `count` symbols, what the equalities make of it.
  Extents unify(unsigned count, mlir::MLIRContext *context) const;

  llvm::SetVector<std::pair<mlir::AffineExpr, mlir::AffineExpr>> equalities;
  llvm::SetVector<mlir::AffineExpr> nonNegatives;
};

/// Moves each dynamic root of `functions` into a task that is tuned for
/// `sizes`: one for each dynamic extent of a function's arguments, one for all,
/// or none.
mlir::LogicalResult
outlineDynamicTasks(llvm::ArrayRef<mlir::func::FuncOp> functions,
                    llvm::ArrayRef<int64_t> sizes);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_DYNAMIC_H
