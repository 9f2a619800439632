//===- Invariance.cpp - Finds what is the same in every call --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Invariance.h"
#include "Elementwise.h"
#include "Unpacking.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

Invariance::Invariance(func::FuncOp function) : function(function) {
  // Asking in program order keeps the recursion shallow.
  function.walk([&](Operation *op) { isInvariant(op); });
}

bool Invariance::isInvariant(Value value) {
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument)
    return isInvariant(value.getDefiningOp());
  return argument.getOwner() == &function.front() &&
         function.getArgAttr(argument.getArgNumber(), kParameterAttrName);
}

bool Invariance::isInvariant(Operation *op) {
  if (op->hasTrait<OpTrait::ConstantLike>())
    return true;
  if (!isa<linalg::LinalgOp, ScatterOp, tensor::EmptyOp>(op) && !isView(op))
    return false;
  if (isUnpacking(op))
    return false;
  if (auto entry = known.find(op); entry != known.end())
    return entry->second;
  bool invariant = llvm::all_of(
      getUsedValues(op), [&](Value value) { return isInvariant(value); });
  return known[op] = invariant;
}

InvariantValues autosched::findInvariantValues(linalg::GenericOp op,
                                               Invariance &invariance) {
  InvariantValues values;
  for (OpOperand *input : op.getDpsInputOperands())
    if (invariance.isInvariant(input->get()))
      values[op.getMatchingBlockArgument(input)] =
          getUnusedDimsBitVector(op.getMatchingIndexingMap(input)).flip();

  for (Operation &nested : op.getBody()->without_terminator()) {
    // Conditions and indices are cheaper to compute than to store.
    if (nested.getNumResults() != 1 || nested.getNumOperands() == 0 ||
        nested.getNumRegions() != 0 || nested.getResultTypes()[0].isIndex() ||
        nested.getResultTypes()[0].isInteger(1))
      continue;
    llvm::SmallBitVector loops(op.getNumLoops());
    bool readsTensor = false, isInvariant = true;
    for (Value operand : nested.getOperands()) {
      loops |= values.lookup(operand);
      readsTensor |= values.contains(operand);
      isInvariant &= values.contains(operand) ||
                     operand.getDefiningOp<arith::ConstantOp>();
    }
    if (readsTensor && isInvariant)
      values[nested.getResult(0)] = loops;
  }
  return values;
}
