//===- Shapes.h - Reshapes and indexing maps over static shapes -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_SHAPES_H
#define AUTOSCHED_LIB_GRAPH_SHAPES_H

#include "mlir/IR/AffineMap.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"

namespace autosched {

using Shape = llvm::ArrayRef<int64_t>;

inline Shape getShape(mlir::Value tensor) {
  return llvm::cast<mlir::ShapedType>(tensor.getType()).getShape();
}

/// Returns the product of `shape`, or the largest value if that overflows.
int64_t countElements(Shape shape);

/// Returns whether `type` is a tensor of static shape without an encoding.
bool isPlainTensor(mlir::Type type);

/// Returns whether `op` expands or collapses a plain tensor that has elements.
bool isReshape(mlir::Operation *op);

/// Returns the tensor that `value` is a reshape of, or else `value`.
mlir::Value stripReshapes(mlir::Value value);

/// Returns the elements of `tensor` in `shape`, by at most two reshapes.
mlir::Value reshapeTo(mlir::OpBuilder &builder, mlir::Location loc,
                      mlir::Value tensor, Shape shape);

/// Returns the map from an index into `from` to the index of the same element
/// after a reshape to `to`.
mlir::AffineMap getReshapeMap(Shape from, Shape to, mlir::MLIRContext *context);

/// Simplifies `map` for loops of these extents. A loop of extent 1 becomes 0.
mlir::AffineMap simplifyMap(mlir::AffineMap map, Shape loops);

/// Returns whether each result of `map` is a loop or a constant.
bool selectsLoops(mlir::AffineMap map);

/// If `map` reaches each element of a tensor of shape `operand` exactly once,
/// by permuting the loops, returns the map from that element to the loops.
/// Else returns null.
mlir::AffineMap invertRead(mlir::AffineMap map, Shape loops, Shape operand);

/// Returns whether `map` reaches all of `operand` in the order of its elements.
bool readsInOrder(mlir::AffineMap map, Shape loops, Shape operand);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_SHAPES_H
