//===- Parts.h - The parts of the step that binds sizes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_SIZES_PARTS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_SIZES_PARTS_H

#include "Constraints.h"

namespace autosched {

/// Whether the `index` operands of `op` give the shape or place of a tensor.
bool takesSizes(mlir::Operation *op);

/// Whether `op` is a linalg op, or arithmetic on tensors.
bool computes(mlir::Operation *op);

/// Returns the shape of `tensor`, with each extent in which all symbols cancel.
llvm::SmallVector<int64_t> traceShape(mlir::Value tensor,
                                      SizeAnalysis &analysis);

/// Gives each use of a size what `create` makes of its expression, unless that
/// is null. `create` is told whether the use is by an op on tensors. Returns
/// whether anything changed.
bool replaceSizes(mlir::func::FuncOp function,
                  llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &,
                                                 mlir::AffineExpr, bool)>
                      create);

/// Makes the types say which extents are numbers.
void foldStaticSizes(mlir::func::FuncOp function);

/// Whether `op` has a dynamic tensor, and will be or be part of a task.
bool isDynamicWork(mlir::Operation *op);

/// Whether the size `value` has that value also where it is no extent. Sizes
/// round down, but a division may round a negative number up.
bool isExact(mlir::Value value, SizeAnalysis &analysis);

/// Lets the analysis follow the minima, maxima, quotients, selections and
/// floats that shape tensors. Writes each assertion on sizes as some that a
/// size is not negative, which a launch plan can check.
void exposeSizes(mlir::func::FuncOp function);

/// Returns the dynamic extents of the arguments, which are the first symbols.
unsigned countArgumentSymbols(mlir::func::FuncOp function);

/// Returns the value to tune for of each of `count` symbols, and records those
/// of the arguments on `function`. `named` is the option `sizes`, and the ops
/// add to `constraints`. Emits an error if they cannot be met.
mlir::FailureOr<llvm::SmallVector<int64_t>>
chooseTunedSizes(mlir::func::FuncOp function, unsigned count,
                 Constraints constraints, llvm::ArrayRef<int64_t> named);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_SIZES_PARTS_H
