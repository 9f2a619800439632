//===- Elementwise.h - Questions about elementwise ops and views ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H
#define AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// Limits on what is fused into one op or read through by one task. They bound
/// a kernel's registers and arguments, and keep compile time linear.
inline constexpr int64_t kMaxFusedOps = 192;
inline constexpr int64_t kMaxFusedInputs = 12;
inline constexpr int64_t kMaxFusedResults = 4;

/// Returns `op` if it is an all-parallel generic with an identity output map
/// that may be computed anywhere, any number of times. Else returns null.
mlir::linalg::GenericOp asElementwise(mlir::Operation *op);

/// The same for any number of results. With several it is never lazy.
mlir::linalg::GenericOp asMap(mlir::Operation *op);

/// Returns whether `op` is a linalg op that only a task's root can be.
bool mustBeRoot(mlir::Operation *op);

/// Returns whether `op` is such a root but no map, and indexes all its results
/// alike.
bool canHaveEpilogue(mlir::Operation *op);

/// Returns whether `op` is a reshape, pad or slice that a task can read
/// through.
bool isView(mlir::Operation *op);

/// Returns whether `op` is scalar arithmetic applied to whole tensors.
bool isTensorArithmetic(mlir::Operation *op);

/// Returns whether all shaped operands and results of `op` are plain tensors.
bool worksOnPlainTensors(mlir::Operation *op);

/// Returns whether `op`, part of a body, can run at any position: it neither
/// traps nor reads memory at an index that was computed.
bool isSpeculatableScalar(mlir::Operation &op);

/// Returns whether `op` only moves the elements of its one input.
bool isForwarding(mlir::linalg::GenericOp op);

/// Returns whether `op` only repeats the elements of a smaller input.
bool isBroadcast(mlir::linalg::GenericOp op);

/// Returns the number of ops in the body of `op`, without constants.
int64_t getBodySize(mlir::linalg::LinalgOp op);

/// Returns whether the body of `op` is free of divisions, transcendental
/// functions and control flow.
bool hasCheapBody(mlir::linalg::LinalgOp op);

/// Returns the element of `tensor` if all are one known constant, or null.
mlir::TypedAttr getSplatValue(mlir::Value tensor);

/// What a scalar in the body of a linalg op is computed from.
struct ScalarSources {
  llvm::SmallVector<mlir::OpOperand *> inputs;
  /// The loops along which it may vary.
  llvm::SmallBitVector loops;
};

ScalarSources findSources(mlir::linalg::GenericOp op, mlir::Value scalar);

/// Returns the operands of `op`, then what its regions use from outside.
llvm::SetVector<mlir::Value> getUsedValues(mlir::Operation *op);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H
