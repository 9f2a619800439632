//===- Tiles.h - What the schedule steps have in common -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_TILES_H
#define AUTOSCHED_LIB_TRANSFORMS_TILES_H

#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Schedule.h"
#include "llvm/Support/FormatVariadic.h"

namespace autosched {

template <typename... Args>
llvm::Error refuse(const char *format, Args &&...args) {
  return llvm::createStringError(
      llvm::formatv(format, std::forward<Args>(args)...).str());
}

/// Bounds every number in a schedule, so that products cannot overflow.
inline constexpr int64_t kMaxTileElements = 1 << 24;

/// On a linalg op: the mark of `lag_matrix`.
inline constexpr llvm::StringLiteral kLagsAttrName = "autosched.lags";

/// Refuses a value outside 1..`kMaxTileElements`, or a list whose product is.
llvm::Error checkSizes(llvm::StringRef what, llvm::ArrayRef<int64_t> sizes);

/// Puts ones before `values` to make `rank` of them.
llvm::Expected<llvm::SmallVector<int64_t>>
alignRight(llvm::StringRef what, llvm::ArrayRef<int64_t> values, int64_t rank);

/// Refuses what no step handles: buffers, empty shapes, or dynamic ones outside
/// a task.
llvm::Error checkSchedulable(mlir::linalg::LinalgOp op);

/// Also refuses an op that is already in a kernel.
llvm::Error checkOutsideKernel(mlir::linalg::LinalgOp op);

/// Also refuses an op that is not yet in a kernel.
llvm::Error checkInsideKernel(mlir::linalg::LinalgOp op);

/// Refuses an op whose operands are not tiled by tiling its loops.
llvm::Error checkTileable(mlir::linalg::LinalgOp op);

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

/// Like `replaceOp`, but does not ask a transform's handles to follow.
void replaceAndErase(mlir::RewriterBase &rewriter, mlir::Operation *op,
                     mlir::ValueRange values);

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

/// The expressions d0, d1, ...
llvm::SmallVector<mlir::AffineExpr> getDims(mlir::MLIRContext *context,
                                            unsigned count);

/// Splits `index` into row-major coordinates. The outermost one does not wrap,
/// so an index beyond the end gives a coordinate beyond the end.
llvm::SmallVector<mlir::AffineExpr>
splitIndex(mlir::AffineExpr index, llvm::ArrayRef<mlir::AffineExpr> sizes);

/// Rewrites `op` with one loop for each of `groups`, the parallel ones first.
mlir::linalg::GenericOp regroup(mlir::RewriterBase &rewriter,
                                mlir::linalg::LinalgOp op,
                                llvm::ArrayRef<LoopList> groups,
                                unsigned numParallel);

/// Creates a copy of `op` that computes the tile of its results at `position`.
mlir::linalg::GenericOp createTile(mlir::OpBuilder &builder,
                                   mlir::linalg::GenericOp op,
                                   llvm::ArrayRef<int64_t> tile,
                                   mlir::ValueRange position);

/// If a result of `kernel` is used only by a view that rearranges it, makes the
/// kernel write that arrangement instead.
void absorbViews(mlir::RewriterBase &rewriter, KernelOp kernel);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_TILES_H
