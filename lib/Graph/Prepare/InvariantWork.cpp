//===- InvariantWork.cpp - Splits off the work on parameters --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Invariance.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"

using namespace mlir;
using namespace autosched;

static bool isWorthStoring(Value value, const InvariantValues &values) {
  Operation *op = value.getDefiningOp();
  if (!op ||
      (isa<CastOpInterface>(op) && isa<BlockArgument>(op->getOperand(0))))
    return false;
  return llvm::any_of(value.getUsers(), [&](Operation *user) {
    return user->getNumResults() != 1 || !values.contains(user->getResult(0));
  });
}

/// Computes `value` of the body of `op` in a new op over `loops` alone, and
/// returns its tensor with the map by which `op` reads it.
static std::pair<Value, AffineMap>
computeAhead(OpBuilder &builder, linalg::GenericOp op, Value value,
             const llvm::SmallBitVector &loops) {
  Shape shape;
  SmallVector<AffineExpr> read;
  SmallVector<AffineExpr> iteration(op.getNumLoops(),
                                    builder.getAffineConstantExpr(0));
  for (unsigned loop : loops.set_bits()) {
    iteration[loop] = builder.getAffineDimExpr(shape.size());
    shape.push_back(getSizes(op.getResult(0))[loop]);
    read.push_back(builder.getAffineDimExpr(loop));
  }
  MapBuilder map(op.getLoc(), shape);
  Value element = map.compute(
      op, AffineMap::get(shape.size(), 0, iteration, op.getContext()),
      /*supplier=*/nullptr, value);
  return {map.finish(builder, element),
          AffineMap::get(op.getNumLoops(), 0, read, op.getContext())};
}

void autosched::splitInvariantWork(func::FuncOp function) {
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  function.walk([&](linalg::GenericOp op) {
    if (!asElementwise(op) || invariance.isInvariant(op.getOperation()) ||
        getBodySize(op) > kMaxFusedOps)
      return;
    rewriter.setInsertionPoint(op);
    InvariantValues values = findInvariantValues(op, invariance);
    Shape extents = getSizes(op.getResult(0));
    SmallVector<std::pair<Value, Value>> replacements;
    for (const auto &[value, loops] : values) {
      // What varies along a dynamic loop could not be computed once.
      if (!isWorthStoring(value, values) ||
          llvm::any_of(loops.set_bits(), [&](unsigned loop) {
            return !extents[loop].isStatic();
          }))
        continue;
      auto [tensor, map] = computeAhead(rewriter, op, value, loops);
      replacements.emplace_back(value, appendInput(op, tensor, map));
    }
    for (auto [value, element] : replacements)
      value.replaceAllUsesWith(element);
    if (!replacements.empty())
      rewriteElementwise(rewriter, op, op.getIndexingMapsArray().back());
  });
}
