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
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Returns what `value` is when the inputs that `loop` indexes are zero, or
/// null if that depends on more.
static Attribute foldAtZero(GenericOp op, unsigned loop, Value value,
                            DenseMap<Value, Attribute> &known) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return argument.getOwner() == op.getBody() &&
                   op.getIndexingMapsArray()[argument.getArgNumber()]
                       .isFunctionOfDim(loop)
               ? Builder(op).getZeroAttr(value.getType())
               : nullptr;
  Operation *producer = value.getDefiningOp();
  auto operands =
      llvm::map_to_vector(producer->getOperands(), [&](Value operand) {
        return foldAtZero(op, loop, operand, known);
      });
  if (producer->getNumRegions() > 0 || producer->getNumResults() != 1 ||
      llvm::is_contained(operands, nullptr))
    return known[value] = nullptr;
  // A fold may change its op, and look at the ops before it.
  Block scratch;
  Operation *copy = producer->clone();
  scratch.push_back(copy);
  for (OpOperand &operand : copy->getOpOperands())
    operand.set(scratch.addArgument(operand.get().getType(), op.getLoc()));
  SmallVector<OpFoldResult> results;
  if (failed(copy->fold(operands, results)) || results.empty())
    return known[value] = nullptr;
  auto same = dyn_cast<Value>(results.front());
  return known[value] = same
                            ? operands[cast<BlockArgument>(same).getArgNumber()]
                            : cast<Attribute>(results.front());
}

/// Whether an iteration on zeros leaves the accumulators as they are.
static bool ignoresZeros(GenericOp op, unsigned loop) {
  // Some 8-bit floats have no zero.
  if (!llvm::all_of(op.getBody()->getArgumentTypes(), [](Type type) {
        return type.isSignlessIntOrFloat() && !isa<Float8E8M0FNUType>(type);
      }))
    return false;
  DenseMap<Value, Attribute> known;
  for (auto [next, accumulator] :
       llvm::zip(op.getBody()->getTerminator()->getOperands(),
                 op.getRegionOutputArgs())) {
    Operation *sum = next.getDefiningOp();
    if (!isa_and_present<arith::AddFOp, arith::AddIOp>(sum) ||
        !llvm::is_contained(sum->getOperands(), accumulator))
      return false;
    Attribute term = foldAtZero(
        op, loop, sum->getOperand(sum->getOperand(0) == accumulator), known);
    if (!matchPattern(term, m_AnyZeroFloat()) && !matchPattern(term, m_Zero()))
      return false;
  }
  return true;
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
