//===- Excerpt.cpp - A task between its neighbours in the program ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Excerpt.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static OpResult findSource(Value value) {
  while (isa_and_nonnull<tensor::ExpandShapeOp, tensor::CollapseShapeOp,
                         tensor::CastOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return dyn_cast<OpResult>(value);
}

/// Work on parameters alone is done once, and not between the other calls.
static bool runsEveryTime(const runtime::LaunchPlan *plan) {
  return plan && !llvm::all_of(plan->arguments,
                               [](const runtime::PlanArgument &argument) {
                                 return argument.isParameter;
                               });
}

std::optional<Excerpt> Excerpt::find(const TuningTask &task,
                                     PlanOfTask getPlan) {
  std::optional<Excerpt> longest;
  task.function->getParentOp()->walk([&](func::CallOp call) {
    if (call.getCallee() != task.name ||
        (longest && longest->calls.size() == 3))
      return;
    auto findNext = [&](auto advance) -> func::CallOp {
      for (Operation *op = advance(call); op; op = advance(op))
        if (auto other = dyn_cast<func::CallOp>(op);
            other && runsEveryTime(getPlan(other.getCallee())))
          return other;
      return nullptr;
    };
    func::CallOp before =
        findNext([](Operation *op) { return op->getPrevNode(); });
    func::CallOp after =
        findNext([](Operation *op) { return op->getNextNode(); });

    Excerpt excerpt;
    excerpt.place = before ? 1 : 0;
    Operation *previous = nullptr;
    for (func::CallOp each : {before, call, after}) {
      if (!each)
        continue;
      ChainedCall &link = excerpt.calls.emplace_back();
      link.plan = getPlan(each.getCallee());
      for (auto [index, operand] : llvm::enumerate(each.getOperands()))
        if (OpResult source = findSource(operand);
            source && source.getOwner() == previous)
          link.resultOfArgument[index] = source.getResultNumber();
      previous = each;
    }
    if (excerpt.calls.size() > (longest ? longest->calls.size() : 1))
      longest = std::move(excerpt);
  });
  return longest;
}

runtime::LaunchPlan Excerpt::with(const runtime::LaunchPlan &plan) const {
  auto changed = calls;
  changed[place].plan = &plan;
  return chainPlans(changed);
}
