//===- DeadCode.h - Work that no store needs --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_PROFILE_DEADCODE_H
#define AUTOSCHED_LIB_TRANSFORMS_PROFILE_DEADCODE_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace autosched {

/// Returns a copy of `kernel` without the ops that LLVM will find dead, such as
/// the sums beyond an edge that a loop only carries. Returns null if none is.
mlir::OwningOpRef<mlir::gpu::GPUFuncOp>
copyWithoutDeadCode(mlir::gpu::GPUFuncOp kernel);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_PROFILE_DEADCODE_H
