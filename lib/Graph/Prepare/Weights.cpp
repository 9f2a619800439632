//===- Weights.cpp - Gives contractions their operands in the best form ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Invariance.h"
#include "Loops.h"
#include "Rewrite.h"
#include "Steps.h"
#include "Transposer.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/Support/InterleavedRange.h"

using namespace mlir;
using namespace autosched;

/// Returns the map by which `op` could read the source of the broadcast behind
/// `operand`, or null if that would hide a loop's extent or need a division.
static AffineMap readThrough(linalg::LinalgOp op, OpOperand &operand,
                             linalg::GenericOp broadcast) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  Shape extents = getLoopSizes(op);
  AffineMap &map = maps[operand.getOperandNumber()];
  AffineMap reshape =
      getReshapeMap(getSizes(operand.get()), getSizes(broadcast.getResult(0)),
                    op.getContext());
  if (!reshape)
    return {};
  map = simplifyMap(
      broadcast.getIndexingMapsArray()[0].compose(reshape).compose(map),
      extents);
  for (auto [expr, size] :
       llvm::zip_equal(map.getResults(), getSizes(broadcast.getInputs()[0]))) {
    auto loop = dyn_cast<AffineDimExpr>(expr);
    if (size != (loop ? extents[loop.getPosition()] : 1))
      return {};
  }
  return inversePermutation(concatAffineMaps(maps, op.getContext()))
             ? map
             : AffineMap();
}

void autosched::foldBroadcastFactors(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](linalg::LinalgOp op) {
    if (!isSumOfProducts(op))
      return;
    for (unsigned position : {0, 1}) {
      linalg::GenericOp broadcast = asElementwise(
          stripReshapes(op->getOperand(position)).getDefiningOp());
      if (!broadcast || !isBroadcast(broadcast))
        continue;
      AffineMap map = readThrough(op, op->getOpOperand(position), broadcast);
      if (!map)
        continue;
      linalg::GenericOp generic = generalize(rewriter, op);
      setIndexingMap(generic, generic->getOpOperand(position), map);
      generic->setOperand(position, broadcast.getInputs()[0]);
      op = generic;
    }
  });
}

/// The loops that `weights` share with `data` keep the order that they have
/// there, so that one sweep reads both. The others, the columns, go innermost,
/// where a tile's loads and its registers run. But a product with one row has
/// no tiles: there the lanes share each sum, and run along it. So do the
/// registers of matrix and dot instructions, which narrow factors get, and the
/// lanes of a small step of a loop.
static Order getWeightOrder(linalg::LinalgOp op, OpOperand &weights,
                            OpOperand &data) {
  AffineMap own = op.getMatchingIndexingMap(&weights);
  AffineMap other = op.getMatchingIndexingMap(&data);
  AffineMap result = op.getIndexingMapsArray().back();
  Shape extents = getLoopSizes(op);
  bool hasRows = llvm::any_of(llvm::seq(op.getNumLoops()), [&](unsigned loop) {
    return extents[loop].getTuned() > 1 && !own.isFunctionOfDim(loop);
  });
  auto isNarrow = [](OpOperand &factor) {
    Type element = getElementTypeOrSelf(factor.get());
    return element.isIntOrFloat() && element.getIntOrFloatBitWidth() < 32;
  };
  int64_t firstColumn = hasRows && !isSmallProductInLoop(op) &&
                                !(isNarrow(weights) && isNarrow(data))
                            ? other.getNumResults()
                            : -int64_t(result.getNumResults());
  return sortDimensions(llvm::map_to_vector(
      own.getResults(), [&](AffineExpr expr) -> std::optional<int64_t> {
        auto loop = dyn_cast<AffineDimExpr>(expr);
        if (!loop)
          return std::nullopt;
        if (auto shared = findDimension(other, loop.getPosition()))
          return shared;
        return firstColumn +
               findDimension(result, loop.getPosition()).value_or(0);
      }));
}

void autosched::repackWeights(func::FuncOp function) {
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  Transposer transposer(function.getContext());
  function.walk([&](linalg::LinalgOp op) {
    std::optional<unsigned> position = findWeights(op, invariance);
    if (OpOperand *filter = findLargeConvolutionFilter(op);
        !position && filter && hasTapsInnermost(op, *filter) &&
        !hasTapsInnermost(op, op->getOpOperand(0)))
      position = filter->getOperandNumber();
    if (!position || getSplatValue(op->getOperand(*position)))
      return;
    Order order = getWeightOrder(op, op->getOpOperand(*position),
                                 op->getOpOperand(1 - *position));
    if (isIdentityPermutation(order))
      return;
    explain("layout", op, "has its weights repacked to the order ",
            llvm::interleaved_array(order));
    linalg::GenericOp generic = generalize(rewriter, op);
    transposer.reorder(generic, generic->getOpOperand(*position), order);
  });
}
