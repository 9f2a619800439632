//===- Classify.h - Recognises contractions, convolutions and pooling -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_CLASSIFY_H
#define AUTOSCHED_LIB_GRAPH_CLASSIFY_H

#include "Invariance.h"
#include "Shapes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A subscript `position * stride + tap * dilation` of a sliding window.
struct Window {
  unsigned imageDim;
  unsigned positionLoop, tapLoop;
  int64_t stride, dilation;
};

/// Returns the windows through which `op` reads `image`.
llvm::SmallVector<Window> findWindows(mlir::linalg::LinalgOp op,
                                      mlir::OpOperand &image);

/// The same for the first input of `op`, if it has one.
llvm::SmallVector<Window> findWindows(mlir::linalg::LinalgOp op);

/// Returns the elements of `image` that all the windows of `op` cover, as tuned
/// and with repeats.
double countWindowReads(mlir::linalg::LinalgOp op, mlir::OpOperand &image);

/// Returns the op that updates the first accumulator of `op`, or null.
mlir::Operation *getAccumulatingOp(mlir::linalg::LinalgOp op);

/// Returns whether `op` sums the products of its first two inputs, perhaps
/// after casts and zero points.
bool isSumOfProducts(mlir::linalg::LinalgOp op);

/// If `op` is a sum of products of data with weights, which are the same in
/// every call, returns the position of the weights.
std::optional<unsigned> findWeights(mlir::linalg::LinalgOp op,
                                    Invariance &invariance);

/// If `op` is a convolution that takes much longer than a launch, returns its
/// filter. That is worth repacking even if it changes between calls.
mlir::OpOperand *findLargeConvolutionFilter(mlir::linalg::LinalgOp op);

/// Returns the index of the innermost dimension of `operand` that is not 1, or
/// null.
mlir::AffineExpr getInnermostIndex(mlir::linalg::LinalgOp op,
                                   mlir::OpOperand &operand);

/// Returns whether that index moves with a window of `op`.
bool hasTapsInnermost(mlir::linalg::LinalgOp op, mlir::OpOperand &operand);

/// The rows whose reductions join the map that reads them. One workgroup holds
/// a row in registers, and very short ones are not worth its barriers.
inline constexpr int64_t kMinRowLength = 8, kMaxRowLength = 32768;

/// The most that a dynamic loop over the logits of attention may count, so that
/// the comparisons of its mask cannot overflow.
inline constexpr int64_t kMaxMaskedExtent = 1 << 24;

/// Returns whether `elements` make `rows` of such a length. A dynamic one must
/// only not be longer as tuned.
bool makesRows(Size elements, Size rows);

/// Returns the elements of the leading loops of `op` that also lead `operand`.
Size countAlignedRows(mlir::linalg::LinalgOp op, mlir::OpOperand &operand);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_CLASSIFY_H
