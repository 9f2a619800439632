//===- MaskReduction.cpp - Lets a reduction run past its end --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MaskReduction.h"

#include "../Analysis/Combiner.h"
#include "Builders.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Whether `value` is zero when the inputs that `loop` indexes are.
static bool vanishes(GenericOp op, unsigned loop, Value value) {
  if (auto argument = dyn_cast<BlockArgument>(value))
    return argument.getOwner() == op.getBody() &&
           op.getIndexingMapsArray()[argument.getArgNumber()].isFunctionOfDim(
               loop);
  // Both factors must vanish: zero times infinity is not zero.
  Operation *producer = value.getDefiningOp();
  return isa<arith::MulFOp, arith::MulIOp, arith::AndIOp, arith::ExtFOp,
             arith::ExtSIOp, arith::ExtUIOp, arith::TruncFOp, arith::SIToFPOp,
             arith::UIToFPOp>(producer) &&
         llvm::all_of(producer->getOperands(), [&](Value operand) {
           return vanishes(op, loop, operand);
         });
}

/// Whether an iteration on zeros leaves the accumulator as it is.
static bool ignoresZeros(GenericOp op, unsigned loop) {
  Operation *sum = op.getBody()->getTerminator()->getOperand(0).getDefiningOp();
  if (op.getNumResults() != 1 ||
      !isa_and_present<arith::AddFOp, arith::AddIOp>(sum))
    return false;
  // Some 8-bit floats have no zero.
  if (!llvm::all_of(op.getBody()->getArgumentTypes(), [](Type type) {
        return type.isSignlessIntOrFloat() && !isa<Float8E8M0FNUType>(type);
      }))
    return false;
  Value accumulator = op.getBody()->getArguments().back();
  return (sum->getOperand(0) == accumulator &&
          vanishes(op, loop, sum->getOperand(1))) ||
         (sum->getOperand(1) == accumulator &&
          vanishes(op, loop, sum->getOperand(0)));
}

GenericOp autosched::maskReduction(RewriterBase &rewriter, GenericOp op,
                                   unsigned loop,
                                   SmallVectorImpl<Value> &fills) {
  Location loc = op.getLoc();
  Signature signature(op);
  fills.assign(op.getNumOperands(), Value());
  bool needsNoMask = ignoresZeros(op, loop) && isMemoryEffectFree(op);
  AffineExpr extent = getLoopExtents(op)[loop];
  // A dynamic reduction may have no element to read in place of a missing one.
  if (needsNoMask || !isa<AffineConstantExpr>(extent))
    for (auto [operand, map, fill] :
         llvm::zip(signature.operands, signature.maps, fills))
      if (TypedAttr zero = rewriter.getZeroAttr(getElementTypeOrSelf(operand));
          zero && map.isFunctionOfDim(loop))
        fill = arith::ConstantOp::create(rewriter, loc, zero);
  if (needsNoMask)
    return op;

  // One more input tells the body whether to keep what it computes.
  unsigned maskInput = signature.numInputs;
  signature.addInput(
      createSplat(rewriter, loc, {extent}, rewriter.getBoolAttr(true)),
      AffineMap::get(op.getNumLoops(), 0, rewriter.getAffineDimExpr(loop)));
  fills.insert(
      fills.begin() + maskInput,
      arith::ConstantOp::create(rewriter, loc, rewriter.getBoolAttr(false)));
  GenericOp masked = signature.create(rewriter, op);
  Value mask = masked.getBody()->getArgument(maskInput);
  masked.walk([&](cf::AssertOp assertion) {
    rewriter.setInsertionPoint(assertion);
    Value holds =
        arith::ConstantOp::create(rewriter, loc, rewriter.getBoolAttr(true));
    assertion.getArgMutable().assign(arith::SelectOp::create(
        rewriter, loc, mask, assertion.getArg(), holds));
  });
  if (!llvm::errorToBool(checkRegroupable(masked))) {
    Combiner::mask(rewriter, masked, mask);
  } else {
    Operation *yield = masked.getBody()->getTerminator();
    rewriter.setInsertionPoint(yield);
    for (auto [next, accumulator] :
         llvm::zip(yield->getOpOperands(), masked.getRegionOutputArgs()))
      next.set(arith::SelectOp::create(rewriter, loc, mask, next.get(),
                                       accumulator));
  }
  replaceAndErase(rewriter, op, masked.getResults());
  rewriter.setInsertionPoint(masked);
  return masked;
}

llvm::Expected<unsigned> autosched::findReductionLoop(LinalgOp op) {
  SmallVector<unsigned> loops;
  op.getReductionDims(loops);
  if (loops.empty())
    return refuse("the op has no reduction");
  Extents extents = getLoopExtents(op);
  for (unsigned loop : loops)
    if (extents[loop] != 1)
      return loop;
  return loops.back();
}
