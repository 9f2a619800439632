//===- WideSums.cpp - Gives the reference f32 accumulators ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;

static bool isNarrow(Type type) {
  return isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
}

/// Returns the addition by which `op` accumulates a narrow float, or null.
static arith::AddFOp findNarrowSum(linalg::LinalgOp op) {
  if (op.getNumReductionLoops() == 0 || op.getNumDpsInits() != 1)
    return nullptr;
  Value accumulator = op.getRegionOutputArgs().front();
  if (!isNarrow(accumulator.getType()) || !accumulator.hasOneUse())
    return nullptr;
  auto sum = dyn_cast<arith::AddFOp>(*accumulator.user_begin());
  return sum && sum->hasOneUse() && isa<linalg::YieldOp>(*sum->user_begin())
             ? sum
             : nullptr;
}

static void widenAccumulator(RewriterBase &rewriter, linalg::GenericOp op) {
  Location loc = op.getLoc();
  Type wide = rewriter.getF32Type();
  arith::AddFOp sum = findNarrowSum(op);
  op.getRegionOutputArgs().front().setType(wide);
  SmallVector<Operation *> widened;
  for (Value term : sum->getOperands())
    if (term.getDefiningOp<arith::MulFOp>() && term.hasOneUse())
      widened.push_back(term.getDefiningOp());
  widened.push_back(sum);
  for (Operation *step : widened) {
    step->getResult(0).setType(wide);
    rewriter.setInsertionPoint(step);
    for (OpOperand &operand : step->getOpOperands())
      if (operand.get().getType() != wide)
        operand.set(arith::ExtFOp::create(rewriter, loc, wide, operand.get()));
  }

  rewriter.setInsertionPoint(op);
  OpOperand &output = *op.getDpsInitOperand(0);
  Value init = output.get();
  if (op.hasPureBufferSemantics()) {
    Value sums = memref::AllocOp::create(
        rewriter, loc, memref::getMixedSizes(rewriter, loc, init), wide);
    linalg::CopyOp::create(rewriter, loc, init, sums);
    output.set(sums);
    rewriter.setInsertionPointAfter(op);
    linalg::CopyOp::create(rewriter, loc, sums, init);
    memref::DeallocOp::create(rewriter, loc, sums);
    return;
  }
  Type type = cast<ShapedType>(init.getType()).clone(wide);
  output.set(arith::ExtFOp::create(rewriter, loc, type, init));
  Value result = op.getResult(0);
  result.setType(type);
  rewriter.setInsertionPointAfter(op);
  auto rounded = arith::TruncFOp::create(rewriter, loc, init.getType(), result);
  result.replaceAllUsesExcept(rounded, rounded);
}

void autosched::reference::widenAccumulators(ModuleOp module) {
  module.getContext()
      ->loadDialect<arith::ArithDialect, math::MathDialect,
                    memref::MemRefDialect, tensor::TensorDialect>();
  IRRewriter rewriter(module.getContext());
  module.walk([&](linalg::SoftmaxOp op) {
    rewriter.setInsertionPoint(op);
    if (op->getNumResults() == 1)
      rewriter.replaceOp(op, *op.decomposeOperation(rewriter));
  });
  module.walk([&](linalg::LinalgOp op) {
    if (!findNarrowSum(op))
      return;
    FailureOr<linalg::GenericOp> generic = makeGeneric(rewriter, op);
    if (succeeded(generic))
      widenAccumulator(rewriter, *generic);
  });
}
