//===- Shapes.h - Reshapes and indexing maps over tensors of any size -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_SHAPES_H
#define AUTOSCHED_LIB_GRAPH_SHAPES_H

#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "mlir/IR/Builders.h"

namespace autosched {

inline Size countElements(mlir::Value value) {
  return countElements(getSizes(value));
}

/// Returns whether `size` is less than `other` as tuned, or a factor of it.
/// This may decide only what pays.
bool isSmaller(Size size, Size other);

/// Returns whether `value` is a tensor without an encoding, whose extents are
/// static or follow from the symbols of its function.
bool isPlainTensor(mlir::Value value);

/// Returns the size that `index` is, if it is a constant or plainly a size.
std::optional<Size> matchSize(mlir::OpFoldResult index);
std::optional<Shape> matchSizes(llvm::ArrayRef<mlir::OpFoldResult> indices);

/// Returns whether `value` is a size that is not static.
bool isDynamicSize(mlir::Value value);

/// These are for a host function.
mlir::OpFoldResult createIndex(mlir::OpBuilder &builder, mlir::Location loc,
                               Size size);
llvm::SmallVector<mlir::OpFoldResult> createIndices(mlir::OpBuilder &builder,
                                                    mlir::Location loc,
                                                    llvm::ArrayRef<Size> sizes);

mlir::RankedTensorType getTensorType(llvm::ArrayRef<Size> shape,
                                     mlir::Type element);

/// Returns whether `op` expands or collapses a plain tensor that has elements,
/// and is sure to keep their number.
bool isReshape(mlir::Operation *op);

/// Returns the tensor that `value` is a reshape of, or else `value`.
mlir::Value stripReshapes(mlir::Value value);

/// Returns the elements of `tensor` in `shape`, by at most two reshapes.
mlir::Value reshapeTo(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value tensor, llvm::ArrayRef<Size> shape);

/// Returns the index of an element after a reshape to `to`, in terms of its
/// index into `from`. Those that take a dynamic size to compute are null.
llvm::SmallVector<mlir::AffineExpr>
getReshapeIndices(llvm::ArrayRef<Size> from, llvm::ArrayRef<Size> to,
                  mlir::MLIRContext *context);

/// Returns them as a map, or null if one is.
mlir::AffineMap getReshapeMap(llvm::ArrayRef<Size> from,
                              llvm::ArrayRef<Size> to,
                              mlir::MLIRContext *context);

/// Bounds on an index, both inclusive.
struct IndexRange {
  Size min, max;
};

/// Returns bounds on `index` for loops of these extents, if it finds any.
std::optional<IndexRange> findRange(mlir::AffineExpr index,
                                    llvm::ArrayRef<Size> loops);

/// Simplifies `map` for loops of these extents. A loop of extent 1 becomes 0.
mlir::AffineMap simplifyMap(mlir::AffineMap map, llvm::ArrayRef<Size> loops);

/// Returns whether each result of `map` is a loop or a constant.
bool selectsLoops(mlir::AffineMap map);

/// If `map` reaches each element of a tensor of shape `operand` exactly once,
/// by permuting the loops, returns the map from that element to the loops.
/// Else returns null.
mlir::AffineMap invertRead(mlir::AffineMap map, llvm::ArrayRef<Size> loops,
                           llvm::ArrayRef<Size> operand);

/// Returns whether `map` reaches all of `operand` in the order of its elements.
bool readsInOrder(mlir::AffineMap map, llvm::ArrayRef<Size> loops,
                  llvm::ArrayRef<Size> operand);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_SHAPES_H
