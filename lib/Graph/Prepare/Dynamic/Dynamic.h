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

namespace autosched {

/// Whether `op` is a view or a fill of dynamic shape, which tasks read through.
bool isDynamicView(mlir::Operation *op);

/// Whether `op` is a linalg op that needs the sizes of its function.
bool isDynamicRoot(mlir::Operation *op);

/// Returns a tensor with the shape of `tensor` and undefined elements, of type
/// `element` if that is given.
mlir::Value createEmptyLike(mlir::OpBuilder &builder, mlir::Value tensor,
                            mlir::Type element = {});

/// Whether any op of `function` has an operand or a result of dynamic shape.
bool hasDynamicOps(mlir::func::FuncOp function);

/// Rewrites the dynamic ops of `function` as structured ops.
void decomposeDynamicOps(mlir::func::FuncOp function);

/// Fuses those that are elementwise, and copies the views that the host needs.
void fuseDynamicOps(mlir::func::FuncOp function);

/// Erases the host's assertions on sizes that always hold, or that the tasks
/// will check in any case.
void eraseNeedlessAssertions(mlir::func::FuncOp function);

/// Moves each dynamic root of `functions` into a task that is tuned for
/// `sizes`: one for each dynamic extent of a function's arguments, one for all,
/// or none.
mlir::LogicalResult
outlineDynamicTasks(llvm::ArrayRef<mlir::func::FuncOp> functions,
                    llvm::ArrayRef<int64_t> sizes);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_DYNAMIC_DYNAMIC_H
