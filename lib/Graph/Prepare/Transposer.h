//===- Transposer.h - Stores operands in another order --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_TRANSPOSER_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_TRANSPOSER_H

#include "Shapes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// The dimensions of a tensor as memory holds them, outermost first.
using Order = llvm::SmallVector<int64_t, 4>;

/// Returns the dimensions sorted by their keys. Those without one stay put.
Order sortDimensions(llvm::ArrayRef<std::optional<int64_t>> keys);

/// Returns the order of `to` that puts each element where `order` of `from`
/// does, unless the reshape joins dimensions that `order` separates.
std::optional<Order> carryThroughReshape(const Order &order,
                                         llvm::ArrayRef<Size> from,
                                         llvm::ArrayRef<Size> to);

/// Returns the first dimension that `map` indexes by `loop`, if any.
std::optional<int64_t> findDimension(mlir::AffineMap map, unsigned loop);

/// Transposes tensors, each at most once to any order. A transposition passes
/// above pads, slices and reshapes, and cancels one that it meets.
///
/// Ops must be handled in program order, and none erased in the meantime.
class Transposer {
public:
  explicit Transposer(mlir::MLIRContext *context) : builder(context) {}

  mlir::Value transpose(mlir::Value tensor, const Order &order);

  /// Makes `op` access `operand` in `order`. The users of a result then read it
  /// through the opposite transposition.
  void reorder(mlir::linalg::GenericOp op, mlir::OpOperand &operand,
               const Order &order);

private:
  mlir::Value transposeView(mlir::Operation *view, const Order &order);
  mlir::Value create(mlir::Value tensor, const Order &order);

  mlir::OpBuilder builder;
  llvm::DenseMap<std::pair<mlir::Value, mlir::AffineMap>, mlir::Value> known;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_TRANSPOSER_H
