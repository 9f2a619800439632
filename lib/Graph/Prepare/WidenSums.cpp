//===- WidenSums.cpp - Accumulates sums of narrow floats in f32 -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A bf16 accumulator stops growing after a few hundred terms, so that each way
// of regrouping such a sum gives another result. Matrix instructions also
// accumulate in f32.
//
//===----------------------------------------------------------------------===//

#include "Casts.h"
#include "Classify.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Marks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

static bool isNarrowSum(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op->getNumResults() != 1)
    return false;
  auto sum = dyn_cast_if_present<arith::AddFOp>(getAccumulatingOp(op));
  return sum && sum->hasOneUse() && op.getRegionOutputArgs()[0].hasOneUse() &&
         sum.getType().getIntOrFloatBitWidth() < 32;
}

/// Makes `op` compute in `wide`, and likewise a product that only it uses.
static void widen(OpBuilder &builder, Operation *op, Type wide) {
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    auto product = value.getDefiningOp<arith::MulFOp>();
    builder.setInsertionPoint(op);
    if (isa<arith::AddFOp>(op) && product && product->hasOneUse())
      widen(builder, product, wide);
    else if (value.getType() != wide)
      operand.set(arith::ExtFOp::create(builder, op->getLoc(), wide, value));
  }
  op->getResult(0).setType(wide);
}

void autosched::widenSums(func::FuncOp function) {
  if (!getNumerics(function).getReorder())
    return;
  IRRewriter rewriter(function.getContext());
  Type wide = rewriter.getF32Type();
  function.walk([&](linalg::LinalgOp narrow) {
    if (!isNarrowSum(narrow))
      return;
    function->getParentOp()->setAttr(kWideSumsAttrName, rewriter.getUnitAttr());
    linalg::GenericOp op = generalize(rewriter, narrow);
    op.getRegionOutputArgs()[0].setType(wide);
    widen(rewriter, getAccumulatingOp(op), wide);

    rewriter.setInsertionPoint(op);
    OpOperand &init = *op.getDpsInitOperand(0);
    Type element = getElementTypeOrSelf(init.get());
    init.set(convertElements(rewriter, init.get(), wide));
    retypeResult(rewriter, op, init, [&](Value result) {
      return convertElements(rewriter, result, element);
    });
  });
}
