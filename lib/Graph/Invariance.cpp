//===- Invariance.cpp - Finds what is the same in every call --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Invariance.h"
#include "Elementwise.h"
#include "autosched/Dialect/IR/Dialect.h"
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
  if (!isa<linalg::LinalgOp, tensor::EmptyOp>(op) && !isView(op))
    return false;
  if (auto entry = known.find(op); entry != known.end())
    return entry->second;
  bool invariant = llvm::all_of(
      getUsedValues(op), [&](Value value) { return isInvariant(value); });
  return known[op] = invariant;
}
