//===- RareBranches.h - Code that almost never runs -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_RAREBRANCHES_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_RAREBRANCHES_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace autosched {

/// In a body, creates a branch that gives `usual`, unless `isNeeded` holds and
/// `compute` has to run. That must have no side effects.
mlir::Value createRareBranch(
    mlir::ImplicitLocOpBuilder &builder, mlir::Value isNeeded,
    mlir::Value usual,
    llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &)> compute);

/// Replaces a thread's copies of each such branch by one loop over those that
/// are needed, after all the loads, arithmetic and stores that can go first.
/// The usual path then waits for memory once, and the rare code is there once.
void mergeRareBranches(mlir::gpu::GPUFuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_RAREBRANCHES_H
