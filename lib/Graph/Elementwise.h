//===- Elementwise.h - Questions about elementwise ops and views ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H
#define AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace autosched {

/// Limits on what is fused into one op or read through by one task. They bound
/// a kernel's registers and arguments, and keep compile time linear.
inline constexpr int64_t kMaxFusedOps = 192;
inline constexpr int64_t kMaxFusedInputs = 12;

/// Returns `op` if it is an all-parallel generic with an identity output map
/// that may be computed anywhere, any number of times. Else returns null.
mlir::linalg::GenericOp asElementwise(mlir::Operation *op);

/// Returns whether `op` is a linalg op that only a task's root can be.
bool mustBeRoot(mlir::Operation *op);

/// Returns whether `op` is a reshape, pad or slice that a task can read
/// through.
bool isView(mlir::Operation *op);

/// Returns whether all tensors of `op` have static shapes and no encoding.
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

/// Returns the result of `op` if it narrows a float constant or takes its
/// reciprocal square root, or null. Upstream folds only exact narrowings, which
/// leaves f64 in the bodies of f32 models.
mlir::TypedAttr foldFloatOp(mlir::Operation *op);

/// Returns a tensor of `type` with undefined elements.
mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::Type type);

/// Returns a tensor of `shape` that holds `value` everywhere.
mlir::Value createFill(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::TypedAttr value, llvm::ArrayRef<int64_t> shape);

/// Returns `op` as a generic, replacing it if it is a named op.
mlir::linalg::GenericOp generalize(mlir::RewriterBase &rewriter,
                                   mlir::linalg::LinalgOp op);

/// Adds an input to `op` and returns its element in the body.
mlir::Value appendInput(mlir::linalg::GenericOp op, mlir::Value tensor,
                        mlir::AffineMap map);

/// Returns the operands of `op`, then what its regions use from outside.
llvm::SetVector<mlir::Value> getUsedValues(mlir::Operation *op);

/// Replaces `op`, and erases the producers that this leaves unused, so that use
/// counts stay true.
void replaceAndPrune(mlir::RewriterBase &rewriter, mlir::Operation *op,
                     mlir::ValueRange replacements);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_ELEMENTWISE_H
