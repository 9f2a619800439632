//===- ScatterGroups.cpp - Ends tasks with the scatters of their results --===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Grouping.h"
#include "Shapes.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

SmallVector<Operation *> Group::getOps() const {
  SmallVector<Operation *> ops = {root, epilogue};
  llvm::erase(ops, nullptr);
  llvm::append_range(ops, scatters);
  return ops;
}

SmallVector<Value> Group::getResults() const {
  SmallVector<Value> results;
  if (root)
    llvm::append_range(results, getLast()->getResults());
  for (ScatterOp scatter : scatters) {
    llvm::erase(results, scatter.getValues());
    llvm::erase(results, scatter.getDest());
    results.push_back(scatter);
  }
  return results;
}

/// Whether the task of `group` loads from the tensor that `scatter` changes,
/// which would then have to be copied.
static bool readsDest(const Group &group, ScatterOp scatter,
                      const Grouping &grouping) {
  Value dest = stripReshapes(scatter.getDest());
  SetVector<Value> reached = getUsedValues(group.root);
  reached.insert_range(getUsedValues(group.getLast()));
  for (size_t next = 0; next < reached.size(); ++next)
    if (grouping.isLazy(reached[next]))
      reached.insert_range(getUsedValues(reached[next].getDefiningOp()));
    else if (stripReshapes(reached[next]) == dest)
      return true;
  return false;
}

/// Whether all that `group` gives may be computed as late as `scatter`.
static bool canWaitFor(const Group &group, ScatterOp scatter) {
  for (Value result : group.getResults())
    for (Operation *user : result.getUsers()) {
      Operation *outer = scatter->getBlock()->findAncestorOpInBlock(*user);
      bool isOwn =
          user == scatter && result.hasOneUse() &&
          (result == scatter.getValues() ||
           (result == scatter.getDest() && result.getDefiningOp<ScatterOp>()));
      if (!isOwn && outer && !scatter->isBeforeInBlock(outer))
        return false;
    }
  return true;
}

void Grouping::addScatters(func::FuncOp function, Invariance &invariance) {
  DenseMap<Operation *, size_t> groupOfOp;
  for (auto [number, group] : llvm::enumerate(groups))
    groupOfOp[group.getLast()] = number;
  function.walk([&](ScatterOp scatter) {
    Operation *producer = scatter.getValues().getDefiningOp();
    auto found = groupOfOp.find(producer);
    if (found != groupOfOp.end() &&
        producer->getBlock() == scatter->getBlock() &&
        invariance.runTogether(producer, scatter) &&
        canWaitFor(groups[found->second], scatter) &&
        !readsDest(groups[found->second], scatter, *this)) {
      explain("grouping", scatter, "ends the task of ", producer->getName());
      groups[found->second].scatters.push_back(scatter);
    } else {
      groups.push_back({.scatters = {scatter}});
    }
  });
}
