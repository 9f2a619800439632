//===- Supported.h - What both stages refuse ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_SUPPORTED_H
#define AUTOSCHED_LIB_GRAPH_SUPPORTED_H

#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// The most ops in a module, once its calls are inlined.
inline constexpr int64_t kMaxOps = 4'000'000;

/// Emits an error at the first value or op that is too large.
mlir::LogicalResult checkLimits(mlir::ModuleOp module);

/// Checks those limits, then emits an error at the first op of each function
/// that should become part of a kernel and cannot.
mlir::LogicalResult checkSupported(mlir::ModuleOp module);

/// The same, and also refuses the linalg ops that `--autosched-decompose` would
/// rewrite.
mlir::LogicalResult checkDecomposed(mlir::ModuleOp module);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_SUPPORTED_H
