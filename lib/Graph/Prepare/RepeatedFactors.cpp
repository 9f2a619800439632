//===- RepeatedFactors.cpp - Groups the batches that share a factor -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Grouped queries are often written by repeating each head of keys and values
// for the heads of its group. A product then reads the source of that factor at
// `head floordiv group`. With a loop for the groups and one within them, it
// reads the source directly, and the heads of a group can be its rows.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Rewrite.h"
#include "Shapes.h"
#include "Steps.h"

using namespace mlir;
using namespace autosched;

namespace {
/// A tensor that an op reads, and the map from that op's loops.
struct Read {
  Value tensor;
  AffineMap map;
};
} // namespace

/// Follows `factor` through reshapes and transposes, to the source of a
/// broadcast.
static std::optional<Read> findRepeated(linalg::LinalgOp op,
                                        OpOperand &factor) {
  Read read{factor.get(), op.getMatchingIndexingMap(&factor)};
  while (linalg::GenericOp move =
             asElementwise(stripReshapes(read.tensor).getDefiningOp())) {
    if (!isForwarding(move))
      break;
    AffineMap reshape = getReshapeMap(
        getSizes(read.tensor), getSizes(move.getResult(0)), op.getContext());
    if (!reshape)
      break;
    read = {move.getInputs()[0],
            simplifyMap(move.getIndexingMapsArray()[0].compose(reshape).compose(
                            read.map),
                        getLoopSizes(op))};
    if (isBroadcast(move))
      return read;
  }
  return std::nullopt;
}

/// Splits `loop` into groups of `group` iterations, and has input `position`
/// read `source`. Returns null if that takes more than choosing loops.
static linalg::LinalgOp split(RewriterBase &rewriter, linalg::LinalgOp op,
                              unsigned loop, int64_t group, unsigned position,
                              Read source) {
  Shape extents = getLoopSizes(op);
  extents[loop] = extents[loop].floorDiv(group);
  extents.insert(extents.begin() + loop + 1, group);
  AffineExpr outer = rewriter.getAffineDimExpr(loop);
  AffineExpr inner = rewriter.getAffineDimExpr(loop + 1);
  source.map = source.map.shiftDims(1, loop + 1);
  source.map =
      source.map.replace(outer.floorDiv(group), outer, extents.size(), 0);
  if (!source.map.isProjectedPermutation(/*allowZeroInResults=*/true))
    return nullptr;
  for (auto [index, size] :
       llvm::zip(source.map.getResults(), getSizes(source.tensor)))
    if (auto dim = dyn_cast<AffineDimExpr>(index);
        size != (dim ? extents[dim.getPosition()] : 1))
      return nullptr;

  Location loc = op.getLoc();
  rewriter.setInsertionPoint(op);
  SmallVector<Value> operands = op->getOperands();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [number, operand, map] : llvm::enumerate(operands, maps)) {
    map = map.shiftDims(1, loop + 1);
    std::optional<unsigned> dim = map.getResultPosition(outer);
    if (number == position) {
      operand = source.tensor;
      map = source.map;
    } else if (dim) {
      map = map.insertResult(inner, *dim + 1);
      Shape shape = getSizes(operand);
      shape[*dim] = extents[loop];
      shape.insert(shape.begin() + *dim + 1, group);
      if (countElements(shape) != countElements(operand))
        return nullptr;
      TypedAttr splat = getSplatValue(operand);
      operand = splat ? createFill(rewriter, loc, splat, shape)
                      : reshapeTo(rewriter, loc, operand, shape);
    }
  }
  SmallVector<utils::IteratorType> iterators = op.getIteratorTypesArray();
  iterators.insert(iterators.begin() + loop, utils::IteratorType::parallel);
  auto grouped = linalg::GenericOp::create(
      rewriter, loc, operands.back().getType(),
      ValueRange(operands).drop_back(), operands.back(), maps, iterators);
  rewriter.cloneRegionBefore(op->getRegion(0), grouped.getRegion(),
                             grouped.getRegion().end());
  rewriter.replaceOp(op, reshapeTo(rewriter, loc, grouped.getResult(0),
                                   getSizes(op->getResult(0))));
  return grouped;
}

/// Returns the op that replaces `op`, or null.
static linalg::LinalgOp groupBatches(RewriterBase &rewriter,
                                     linalg::LinalgOp op, unsigned position) {
  std::optional<Read> source = findRepeated(op, op->getOpOperand(position));
  if (!source)
    return nullptr;
  for (AffineExpr index : source->map.getResults()) {
    if (index.getKind() != AffineExprKind::FloorDiv)
      continue;
    auto quotient = cast<AffineBinaryOpExpr>(index);
    auto loop = dyn_cast<AffineDimExpr>(quotient.getLHS());
    auto group = dyn_cast<AffineConstantExpr>(quotient.getRHS());
    if (loop && group &&
        op.getIndexingMapsArray().back().getResultPosition(loop) &&
        getLoopSizes(op)[loop.getPosition()].divide(group.getValue()))
      return split(rewriter, op, loop.getPosition(), group.getValue(), position,
                   *source);
  }
  return nullptr;
}

void autosched::groupRepeatedFactors(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](linalg::LinalgOp op) {
    if (!isSumOfProducts(op) || op->getNumResults() != 1 ||
        !worksOnPlainTensors(op) || !op.hasOnlyProjectedPermutations() ||
        op.hasIndexSemantics())
      return;
    if (!groupBatches(rewriter, op, 1))
      groupBatches(rewriter, op, 0);
  });
}
