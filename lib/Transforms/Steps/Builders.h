//===- Builders.h - The pieces of IR that steps are made of ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_BUILDERS_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_BUILDERS_H

#include "../Analysis/Preconditions.h"
#include "../Analysis/Shapes.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Schedule.h"

namespace autosched {

/// On a linalg op: the mark of `lag_matrix`.
inline constexpr llvm::StringLiteral kLagsAttrName = "autosched.lags";

/// On a view in a loop: the mark of `load_ahead`. The emitter passes it on to
/// the loads behind that view.
inline constexpr llvm::StringLiteral kAheadAttrName = "autosched.ahead";

/// On an elementwise op: the value that its first input has most of the time,
/// and with which the op leaves its initial value as it is.
inline constexpr llvm::StringLiteral kNeutralAttrName = "autosched.neutral";

/// The operands and loops of a generic op, without its body.
struct Signature {
  explicit Signature(mlir::linalg::LinalgOp op);

  /// Inputs, then initial values.
  llvm::SmallVector<mlir::Value> operands;
  llvm::SmallVector<mlir::AffineMap> maps;
  llvm::SmallVector<mlir::utils::IteratorType> iterators;
  unsigned numInputs;

  /// Creates a generic op with a copy of `body`'s. Inputs beyond those of
  /// `body` get block arguments without uses.
  mlir::linalg::GenericOp create(mlir::OpBuilder &builder,
                                 mlir::linalg::LinalgOp body) const;

  void addInput(mlir::Value value, mlir::AffineMap map);
};

/// Replaces `op` by a generic op in which each `linalg.index` has become an
/// input, so that rewriting its operands is all there is to rewriting its
/// loops. Sets the insertion point before the new op.
mlir::linalg::GenericOp normalize(mlir::RewriterBase &rewriter,
                                  mlir::linalg::LinalgOp op);

/// A promise that the whole sum does not overflow says nothing of its parts.
void dropOverflowFlags(mlir::linalg::GenericOp op);

/// Like `replaceOp`, but does not ask a transform's handles to follow.
void replaceAndErase(mlir::RewriterBase &rewriter, mlir::Operation *op,
                     mlir::ValueRange values);

/// Clones the ops in `region` that compute `value`, unless `mapping` has their
/// results, and returns the clone of `value`.
mlir::Value cloneProducers(mlir::OpBuilder &builder, mlir::Region &region,
                           mlir::Value value, mlir::IRMapping &mapping);

/// Creates a view of `shape` whose elements are those of `source` at `indices`.
mlir::Value createRead(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value source, llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<mlir::AffineExpr> indices,
                       mlir::ValueRange symbols = {}, mlir::Value fill = {});

/// The same, for extents that may be dynamic.
mlir::Value createRead(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::Value source, const Extents &shape,
                       llvm::ArrayRef<mlir::AffineExpr> indices,
                       mlir::ValueRange symbols = {}, mlir::Value fill = {});

mlir::Value createEmpty(mlir::OpBuilder &builder, mlir::Location loc,
                        mlir::RankedTensorType type, const Extents &shape);

/// Gives result `number` of `kernel` the type and the extents of `model`.
void setResultLike(KernelOp kernel, unsigned number, mlir::Value model);

/// Creates the tensor 0, 1, ... `size` - 1.
mlir::Value createIota(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::AffineExpr size);

mlir::Value createSplat(mlir::OpBuilder &builder, mlir::Location loc,
                        const Extents &shape, mlir::TypedAttr element);

/// Creates a buffer in the LDS of the kernel around `user`.
mlir::Value allocateLds(mlir::OpBuilder &builder, mlir::Operation *user,
                        llvm::ArrayRef<int64_t> shape, mlir::Type elementType);

/// Rewrites `op` with one loop for each of `groups`, the parallel ones first.
mlir::linalg::GenericOp regroup(mlir::RewriterBase &rewriter,
                                mlir::linalg::LinalgOp op,
                                llvm::ArrayRef<LoopList> groups,
                                unsigned numParallel);

/// Rewrites `op` with the loops (m, n, k), after one for the batch if
/// `hasBatch`.
mlir::linalg::GenericOp regroupAsProduct(mlir::RewriterBase &rewriter,
                                         mlir::linalg::LinalgOp op,
                                         const Contraction &contraction,
                                         bool hasBatch);

/// Creates a copy of `op` that computes the tile of its results at `position`.
mlir::linalg::GenericOp createTile(mlir::OpBuilder &builder,
                                   mlir::linalg::GenericOp op,
                                   llvm::ArrayRef<int64_t> tile,
                                   mlir::ValueRange position);

/// If a result of `kernel` is used only by a view that rearranges it, makes the
/// kernel write that arrangement instead.
void absorbViews(mlir::RewriterBase &rewriter, KernelOp kernel);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_BUILDERS_H
