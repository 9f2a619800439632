//===- Parts.h - The parts of the step that binds sizes -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_SIZES_PARTS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_SIZES_PARTS_H

#include "Constraints.h"

namespace autosched {

/// Whether `op` has a dynamic tensor, and will be or be part of a task.
bool isDynamicWork(mlir::Operation *op);

/// Erases the host's assertions on its `count` symbols that always hold, or
/// that the tasks will check in any case.
void eraseNeedlessAssertions(mlir::func::FuncOp function, unsigned count);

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
