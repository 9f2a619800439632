//===- Normalize.cpp - Gives linalg ops one form --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

/// Drops the results that nothing uses, such as the index of a maximum, and
/// inputs that are unused or repeated.
static void dropUnusedResults(RewriterBase &rewriter, func::FuncOp function) {
  SmallVector<Operation *> ops;
  function.walk([&](linalg::LinalgOp op) {
    bool hasUnusedResult = llvm::any_of(
        op->getResults(), [](Value result) { return result.use_empty(); });
    if (isMemoryEffectFree(op) &&
        (hasUnusedResult || isa<linalg::GenericOp>(op)))
      ops.push_back(generalize(rewriter, op));
  });
  RewritePatternSet patterns(function.getContext());
  linalg::populateEraseUnusedOperandsAndResultsPatterns(patterns);
  applyPatterns(function, ops, std::move(patterns));
}

/// If `op` writes each element of `init` once, returns the map from an element
/// to its iteration. Else returns null.
static AffineMap invertWrite(linalg::LinalgOp op, OpOperand &init) {
  return invertRead(op.getMatchingIndexingMap(&init), getLoopSizes(op),
                    getSizes(init.get()));
}

/// Replaces the operands of which `op` needs only the shape, so that they are
/// not taken for dependences, and spells every splat as a fill.
static void normalizeOperands(OpBuilder &builder, linalg::LinalgOp op) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value tensor = operand.get();
    if (!isa<TensorType>(tensor.getType()))
      continue;
    bool survives = op.isDpsInit(&operand) && !invertWrite(op, operand);
    if (!survives && !op.payloadUsesValueFromOperand(&operand))
      operand.set(createEmptyLike(builder, op.getLoc(), tensor));
    else if (TypedAttr splat = getSplatValue(tensor))
      operand.set(createFill(builder, op.getLoc(), splat, getSizes(tensor)));
  }
}

/// Reshapes away the dimensions of size 1 that the maps index by a constant,
/// as front ends do to keep the rank of a reduction.
static void dropConstantDimensions(RewriterBase &rewriter,
                                   linalg::GenericOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  for (auto [operand, map] : llvm::zip_equal(op->getOpOperands(), maps)) {
    if (!isa<TensorType>(operand.get().getType()))
      continue;
    Shape original = getSizes(operand.get()), shape;
    SmallVector<int64_t> dropped;
    for (auto [dim, size] : llvm::enumerate(original)) {
      if (size == 1 && isa<AffineConstantExpr>(map.getResult(dim)))
        dropped.push_back(dim);
      else
        shape.push_back(size);
    }
    if (dropped.empty())
      continue;
    map = map.dropResults(dropped);
    rewriter.setInsertionPoint(op);
    operand.set(reshapeTo(rewriter, op.getLoc(), operand.get(), shape));
    if (op.isDpsInit(&operand))
      retypeResult(rewriter, op, operand, [&](Value result) {
        return reshapeTo(rewriter, op.getLoc(), result, original);
      });
  }
  op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
}

/// Rewrites `op` with loops in the order of its result, if it is elementwise.
static LogicalResult normalizeElementwise(RewriterBase &rewriter,
                                          linalg::LinalgOp op) {
  if (!op.isAllParallelLoops() || op->getNumResults() != 1)
    return failure();
  AffineMap loops = invertWrite(op, *op.getDpsInitOperand(0));
  if (!loops)
    return failure();
  rewriteElementwise(rewriter, op, loops);
  return success();
}

void autosched::normalizeOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  dropUnusedResults(rewriter, function);
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    if (isReshape(op) && isReshape(op->getOperand(0).getDefiningOp())) {
      Value result = op->getResult(0);
      return replaceAndPrune(rewriter, op,
                             reshapeTo(rewriter, op->getLoc(),
                                       stripReshapes(result),
                                       getSizes(result)));
    }
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (!structured || succeeded(normalizeElementwise(rewriter, structured)))
      return;
    if (auto generic = dyn_cast<linalg::GenericOp>(op))
      dropConstantDimensions(rewriter, generic);
    rewriter.setInsertionPoint(op);
    normalizeOperands(rewriter, structured);
  });
}
