//===- Reduction.cpp - Cuts a reduction into steps or into parts ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"

#include "Combiner.h"
#include "Tiles.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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
  bool needsNoMask = ignoresZeros(op, loop);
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

llvm::Expected<TiledReduction> autosched::tileReduction(RewriterBase &rewriter,
                                                        LinalgOp target,
                                                        int64_t size) {
  if (llvm::Error error = checkInsideKernel(target))
    return std::move(error);
  if (llvm::Error error = checkSizes("the step", size))
    return std::move(error);
  llvm::Expected<unsigned> loop = findReductionLoop(target);
  if (!loop)
    return loop.takeError();
  AffineExpr extent = getLoopExtents(target)[*loop];

  GenericOp op = normalize(rewriter, target);
  Location loc = op.getLoc();
  SmallVector<Value> fills(op.getNumOperands());
  if (!extent.isMultipleOf(size))
    op = maskReduction(rewriter, op, *loop, fills);

  auto createIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(rewriter, loc, value);
  };
  Value zero = createIndex(0);
  Value steps = createSize(rewriter, loc, extent.ceilDiv(size));
  auto forOp = scf::ForOp::create(rewriter, loc, zero, steps, createIndex(1),
                                  op.getOutputs());
  rewriter.setInsertionPointToStart(forOp.getBody());

  Signature signature(op);
  for (auto [operand, map, fill] :
       llvm::zip(signature.operands, signature.maps, fills)) {
    std::optional<unsigned> dim =
        map.getResultPosition(rewriter.getAffineDimExpr(*loop));
    if (!dim)
      continue;
    Extents shape = getExtents(operand);
    SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
    shape[*dim] = rewriter.getAffineConstantExpr(size);
    indices[*dim] = indices[*dim] + rewriter.getAffineSymbolExpr(0) * size;
    operand = createRead(rewriter, loc, operand, shape, indices,
                         forOp.getInductionVar(), fill);
  }
  llvm::copy(forOp.getRegionIterArgs(),
             signature.operands.begin() + signature.numInputs);
  GenericOp step = signature.create(rewriter, op);
  scf::YieldOp::create(rewriter, loc, step.getResults());
  replaceAndErase(rewriter, op, forOp.getResults());
  return TiledReduction{step, forOp};
}
