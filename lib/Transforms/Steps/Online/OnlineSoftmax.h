//===- OnlineSoftmax.h - The arithmetic of a softmax in blocks ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// For each row, a loop carries the greatest logit so far, the sum of the
// exponentials below that, and their product with the values. When the maximum
// grows, the other two are scaled down to match. For 16-bit weights the maximum
// may lag behind, so that this is rare.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_ONLINE_ONLINESOFTMAX_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_ONLINE_ONLINESOFTMAX_H

#include "../TileOps.h"
#include "autosched/Graph/Softmax.h"

namespace autosched {

class OnlineSoftmax {
public:
  /// Tiles of f32. The last two have one element for each row of the first.
  struct State {
    mlir::Value total, maximum, sum;
  };

  /// The logits that it is given have yet to be multiplied by `scale`.
  OnlineSoftmax(mlir::OpBuilder &builder, mlir::Location loc,
                const Softmax &softmax, double scale);

  /// `shape` is that of the product's tile.
  State createStart(llvm::ArrayRef<int64_t> shape);

  /// Takes `state` through the block of `step`, whose weights are replaced by
  /// those of `logits`.
  OnlineProduct createStep(mlir::linalg::LinalgOp step, mlir::Value logits,
                           State &state);

  /// Adds the finished product to `init`.
  mlir::Value createResult(const State &state, mlir::Value init);

  /// The same for states that have each seen some blocks. Their tensors are
  /// views of the shape of `init`.
  mlir::linalg::GenericOp createMerge(llvm::ArrayRef<State> parts,
                                      mlir::Value init);

private:
  mlir::Value createMap(mlir::ValueRange inputs, mlir::Value init,
                        MapBody body);
  template <typename FoldOp>
  mlir::Value foldRows(mlir::Value tile);
  template <typename UpdateOp>
  mlir::Value updateRows(mlir::Value tile, mlir::Value operands, float neutral);
  double getScaleOfExp2() const;
  mlir::Value createExp(mlir::ImplicitLocOpBuilder &b, mlir::Value value,
                        mlir::Value maximum) const;
  mlir::Value computeWeights(mlir::Value logits, mlir::Value maximum,
                             unsigned halvings);

  mlir::OpBuilder &builder;
  mlir::Location loc;
  const Softmax &softmax;
  double scale;
  /// If the weights are rounded to 16 bits, so may their factors be.
  bool approximates;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_ONLINE_ONLINESOFTMAX_H
