//===- ScoreOrder.cpp - Puts the keys of attention's scores last ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// An einsum may multiply the keys by the queries, and transpose the scores for
// the softmax. The product can as well give them in that order.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Rewrite.h"
#include "Steps.h"
#include "Transposer.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace autosched;

/// Whether `tensor` leads, through elementwise ops alone, to a maximum.
static bool leadsToMaximum(Value tensor) {
  while (tensor.hasOneUse() && (isReshape(*tensor.user_begin()) ||
                                asElementwise(*tensor.user_begin())))
    tensor = tensor.user_begin()->getResult(0);
  return llvm::any_of(tensor.getUsers(), [](Operation *user) {
    auto op = dyn_cast<linalg::LinalgOp>(user);
    return op && op.getNumReductionLoops() > 0 && op->getNumResults() == 1 &&
           isa_and_present<arith::MaximumFOp, arith::MaxNumFOp>(
               getAccumulatingOp(op));
  });
}

static void absorbTransposition(RewriterBase &rewriter,
                                linalg::LinalgOp product) {
  Value scores = product->getResult(0);
  while (scores.hasOneUse() && isReshape(*scores.user_begin()))
    scores = scores.user_begin()->getResult(0);
  linalg::GenericOp move =
      scores.hasOneUse() ? asElementwise(*scores.user_begin()) : nullptr;
  if (!move || !isForwarding(move) || !leadsToMaximum(move.getResult(0)))
    return;
  AffineMap read = move.getIndexingMapsArray()[0];
  // Dimensions of size 1 have no loop in the map, and stay where they are.
  if (!invertRead(read, getSizes(move.getResult(0)), getSizes(scores)))
    return;
  Order order = sortDimensions(llvm::map_to_vector(
      read.getResults(), [](AffineExpr index) -> std::optional<int64_t> {
        auto loop = dyn_cast<AffineDimExpr>(index);
        return loop ? std::optional<int64_t>(loop.getPosition()) : std::nullopt;
      }));
  std::optional<Order> carried = carryThroughReshape(
      order, getSizes(scores), getSizes(product->getResult(0)));
  if (!carried)
    return;

  linalg::GenericOp op = generalize(rewriter, product);
  Transposer(op.getContext()).reorder(op, *op.getDpsInitOperand(0), *carried);
  rewriter.setInsertionPoint(move);
  move.getResult(0).replaceAllUsesWith(reshapeTo(
      rewriter, move.getLoc(), op.getResult(0), getSizes(move.getResult(0))));
}

void autosched::orderScores(func::FuncOp function) {
  SmallVector<linalg::LinalgOp> products;
  function.walk([&](linalg::LinalgOp op) {
    if (isSumOfProducts(op) && op.hasOnlyProjectedPermutations())
      products.push_back(op);
  });
  IRRewriter rewriter(function.getContext());
  for (linalg::LinalgOp product : products)
    absorbTransposition(rewriter, product);
}
