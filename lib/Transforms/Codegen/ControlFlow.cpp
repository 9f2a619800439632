//===- ControlFlow.cpp - Loops and branches that carry tiles --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Warpgroups.h"
#include "Emission.h"
#include "Lanes.h"
#include "LoadAhead.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"

using namespace mlir;
using namespace autosched;

/// Each of `tiles` is packed like the one of `op`'s results that it becomes. A
/// token takes no registers.
static SmallVector<Value> packCarried(Emission &emission, Operation *op,
                                      ValueRange tiles) {
  SmallVector<Value> packed;
  for (auto [tile, result] : llvm::zip(tiles, op->getResults()))
    if (getLaneLayout(tile.getType()))
      packed.append(
          emission.packTile(tile, getPackWidth(result, emission.device)));
  return packed;
}

static void unpackCarried(Emission &emission, Operation *op, ValueRange tiles,
                          ValueRange packed) {
  for (auto [tile, result] : llvm::zip(tiles, op->getResults())) {
    if (!getLaneLayout(tile.getType()))
      continue;
    int64_t width = getPackWidth(result, emission.device);
    size_t pieces = emission.getOwned(tile).size() / width;
    emission.unpackTile(tile, packed.take_front(pieces), width);
    packed = packed.drop_front(pieces);
  }
}

/// Leaves unrolling to the schedule. LLVM would unroll thousands of
/// instructions, which then run only once, and NVIDIA's assembler would take
/// ten times as long.
static void keepRolled(scf::ForOp loop) {
  MLIRContext *context = loop.getContext();
  auto never = LLVM::LoopUnrollAttr::get(
      context, /*disable=*/BoolAttr::get(context, true), {}, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       context, {}, {}, {}, never, {}, {}, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}));
}

void autosched::emitLoop(Emission &emission, scf::ForOp loop) {
  ImplicitLocOpBuilder &b = emission.builder;
  IndexEmitter &indices = emission.indices;
  SmallVector<Value> initial = packCarried(emission, loop, loop.getInitArgs());
  std::optional<APInt> known = loop.getStaticTripCount();
  Index count = known ? known->getSExtValue()
                      : emission.values.getIndex(loop.getUpperBound());
  Value end = indices.emitInteger(count);
  Value zero = arith::ConstantIntOp::create(b, end.getType(), 0);
  Value one = arith::ConstantIntOp::create(b, end.getType(), 1);
  auto emitted = scf::ForOp::create(
      b, zero, end, one, initial,
      [&](OpBuilder &, Location, Value iteration, ValueRange carried) {
        indices.openScope();
        emission.values.setIndex(
            loop.getInductionVar(),
            indices.addVariable(iteration, count) *
                    *getConstantIntValue(loop.getStep()) +
                *getConstantIntValue(loop.getLowerBound()));
        unpackCarried(emission, loop, loop.getRegionIterArgs(), carried);
        emitBlock(emission, *loop.getBody());
        scf::YieldOp::create(
            b, packCarried(emission, loop, loop.getYieldedValues()));
        indices.closeScope();
      });
  if (llvm::any_of(loop.getResults(), isMatrixSum))
    keepRolled(emitted);
  markLoadsAhead(loop, emitted, emission.values);
  unpackCarried(emission, loop, loop.getResults(), emitted.getResults());
  for (auto [sum, last] : llvm::zip(loop.getResults(), loop.getYieldedValues()))
    if (auto product = last.getDefiningOp<MmaOp>();
        product && product->hasAttr(kInFlightAttrName))
      finishWgmma(emission, sum);
}

void autosched::emitBranch(Emission &emission, scf::IfOp branch) {
  ImplicitLocOpBuilder &b = emission.builder;
  auto test = branch.getCondition().getDefiningOp<arith::CmpIOp>();
  Index margin =
      emission.algebra.simplifySign(emission.values.getIndex(test.getLhs()) -
                                    emission.values.getIndex(test.getRhs()));
  auto emitSide = [&](Block *side) {
    emission.indices.openScope();
    emitBlock(emission, *side);
    scf::YieldOp::create(
        b, packCarried(emission, branch, side->getTerminator()->getOperands()));
    emission.indices.closeScope();
  };
  auto emitted = scf::IfOp::create(
      b, emission.indices.emitGuard(margin),
      [&](OpBuilder &, Location) { emitSide(branch.thenBlock()); },
      [&](OpBuilder &, Location) { emitSide(branch.elseBlock()); });
  unpackCarried(emission, branch, branch.getResults(), emitted.getResults());
}
