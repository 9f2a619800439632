//===- DeadCode.cpp - Work that no store needs ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DeadCode.h"
#include "Instructions.h"
#include "mlir/Dialect/UB/IR/UBOps.h"

using namespace mlir;
using namespace autosched;

/// Whether `op` is there only for its results.
static bool isRemovable(Operation *op) {
  return op->getNumResults() > 0 && op->getNumRegions() == 0 &&
         llvm::none_of(getAccesses(op), std::mem_fn(&Access::isWrite));
}

/// Returns the dead ops, in program order.
static SmallVector<Operation *> findDeadOps(gpu::GPUFuncOp kernel) {
  SetVector<Value> live;
  SmallVector<Operation *> ops;
  kernel.walk([&](Operation *op) {
    if (isRemovable(op))
      ops.push_back(op);
    else if (auto loop = dyn_cast<scf::ForOp>(op))
      live.insert_range(
          op->getOperands().take_front(loop.getNumControlOperands()));
    else if (!isa<scf::YieldOp>(op) ||
             !isa<scf::ForOp, scf::IfOp>(op->getParentOp()))
      live.insert_range(op->getOperands());
  });
  for (size_t next = 0; next < live.size(); ++next) {
    Value value = live[next];
    auto result = dyn_cast<OpResult>(value);
    Operation *op =
        result ? result.getOwner() : value.getParentBlock()->getParentOp();
    if (auto loop = dyn_cast<scf::ForOp>(op)) {
      if (value == loop.getInductionVar())
        continue;
      unsigned number = result ? result.getResultNumber()
                               : cast<BlockArgument>(value).getArgNumber() - 1;
      live.insert(loop.getInitArgs()[number]);
      live.insert(loop.getYieldedValues()[number]);
    } else if (auto branch = dyn_cast<scf::IfOp>(op)) {
      for (scf::YieldOp yield : {branch.thenYield(), branch.elseYield()})
        live.insert(yield.getOperand(result.getResultNumber()));
    } else {
      live.insert_range(op->getOperands());
    }
  }
  llvm::erase_if(ops, [&](Operation *op) {
    return llvm::any_of(op->getResults(),
                        [&](Value result) { return live.contains(result); });
  });
  return ops;
}

OwningOpRef<gpu::GPUFuncOp>
autosched::copyWithoutDeadCode(gpu::GPUFuncOp kernel) {
  if (findDeadOps(kernel).empty())
    return nullptr;
  OwningOpRef<gpu::GPUFuncOp> copy = kernel.clone();
  SmallVector<Operation *> dead = findDeadOps(*copy);
  for (Operation *op : llvm::reverse(dead)) {
    OpBuilder builder(op);
    for (Value result : op->getResults())
      if (!result.use_empty())
        result.replaceAllUsesWith(
            ub::PoisonOp::create(builder, op->getLoc(), result.getType()));
    op->erase();
  }
  return copy;
}
