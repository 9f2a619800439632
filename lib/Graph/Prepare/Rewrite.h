//===- Rewrite.h - Small edits that the steps share -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_REWRITE_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_REWRITE_H

#include "Shapes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"

namespace autosched {

/// Returns the result of `op` if it narrows a float constant or takes its
/// reciprocal square root, or null. Upstream folds only exact narrowings, which
/// leaves f64 in the bodies of f32 models.
mlir::TypedAttr foldFloatOp(mlir::Operation *op);

/// Returns a tensor of `shape` with undefined elements.
mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc,
                        llvm::ArrayRef<Size> shape, mlir::Type element);

/// The same, of the shape and type of `tensor`.
mlir::Value createEmptyLike(mlir::OpBuilder &builder, mlir::Location loc,
                            mlir::Value tensor);

/// Returns a tensor of `shape` that holds `value` everywhere.
mlir::Value createFill(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::TypedAttr value, llvm::ArrayRef<Size> shape);

/// Returns an elementwise op on `inputs`, which have the shape of `init`.
mlir::Value
createMap(mlir::OpBuilder &builder, mlir::Location loc, mlir::ValueRange inputs,
          mlir::Value init,
          llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &,
                                         mlir::ValueRange)>
              compute);

/// Returns a copy of the view `tensor`, which is stored unless the ops are
/// normalised again.
mlir::Value createCopy(mlir::OpBuilder &builder, mlir::Value tensor);

/// Asserts that the op named `access` has an `index` within `extent`, unless
/// both are constants and it has.
void assertInside(mlir::OpBuilder &builder, mlir::Location loc,
                  llvm::StringRef access, mlir::Value index,
                  mlir::Value extent);

/// Returns `op` as a generic, replacing it if it is a named op.
mlir::linalg::GenericOp generalize(mlir::RewriterBase &rewriter,
                                   mlir::linalg::LinalgOp op);

/// Adds an input to `op` and returns its element in the body.
mlir::Value appendInput(mlir::linalg::GenericOp op, mlir::Value tensor,
                        mlir::AffineMap map);

/// Makes `op` access `operand` through `map`.
void setIndexingMap(mlir::linalg::GenericOp op, mlir::OpOperand &operand,
                    mlir::AffineMap map);

/// Gives the result that is tied to `init` the type that `init` now has. Its
/// users get what `restore` makes of it, with `builder` just after `op`.
void retypeResult(mlir::OpBuilder &builder, mlir::linalg::GenericOp op,
                  mlir::OpOperand &init,
                  llvm::function_ref<mlir::Value(mlir::Value)> restore);

/// Replaces `op`, and erases the producers that this leaves unused, so that use
/// counts stay true.
void replaceAndPrune(mlir::RewriterBase &rewriter, mlir::Operation *op,
                     mlir::ValueRange replacements);

/// Returns the ops between `op` and the later `place` that depend on `op`, in
/// order, so that they can be moved along with it. Returns nothing if one has
/// side effects, or if there are many.
std::optional<llvm::SetVector<mlir::Operation *>>
findDependents(mlir::Operation *op, mlir::Operation *place);

void eraseUnusedOps(mlir::func::FuncOp function);

/// Returns the ops in `function` that `isWanted` accepts, in post-order.
llvm::SmallVector<mlir::Operation *>
findOps(mlir::func::FuncOp function,
        llvm::function_ref<bool(mlir::Operation *)> isWanted);

/// Applies `patterns` to `ops` and to the ops that this creates. The rest of
/// `function`, such as host code, is not even folded.
void applyPatterns(mlir::func::FuncOp function,
                   llvm::ArrayRef<mlir::Operation *> ops,
                   mlir::RewritePatternSet patterns);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_REWRITE_H
