//===- JoinCounters.cpp - Updates of one element share a kernel -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// transformers keeps a length for each layer of a static cache, and advances
// each.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Updates.h"
#include "autosched/Support/Remarks.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// Each takes two of the kernel's arguments.
static constexpr size_t kMaxJoined = 64;

/// Returns the op that computes `result` from one element of an argument, and
/// for nothing else.
static GenericOp matchCounter(Value result) {
  while (result.hasOneUse() && isReshape(result.getDefiningOp()))
    result = result.getDefiningOp()->getOperand(0);
  GenericOp op = asElementwise(result.getDefiningOp());
  if (!op || !result.hasOneUse() || countElements(result) != 1 ||
      op.getNumDpsInputs() != 1 ||
      !isa<BlockArgument>(stripReshapes(op.getInputs().front())))
    return nullptr;
  return op;
}

void autosched::joinCounters(func::FuncOp function) {
  if (!function.getBody().hasOneBlock())
    return;
  Operation *exit = function.front().getTerminator();
  SmallVector<std::pair<OpOperand *, GenericOp>> counters;
  for (auto [argument, result] : getUpdates(function))
    if (GenericOp op = matchCounter(exit->getOperand(result)))
      counters.emplace_back(&exit->getOpOperand(result), op);

  OpBuilder builder(exit);
  for (ArrayRef rest = counters; rest.size() > 1;) {
    ArrayRef group = rest.take_front(kMaxJoined);
    rest = rest.drop_front(group.size());
    Location loc = group.front().second->getLoc();
    explain("fusion", group.front().second, "is the first of ", group.size(),
            " counters that share a task");
    MapBuilder map(loc, {});
    SmallVector<Value> elements;
    for (GenericOp op : llvm::make_second_range(group))
      elements.push_back(map.compute(
          op, getReshapeMap({}, getLoopSizes(op), op.getContext())));
    for (auto [use, value] :
         llvm::zip_equal(llvm::make_first_range(group),
                         map.finishAll(builder, elements).getResults()))
      use->set(reshapeTo(builder, loc, value, getSizes(use->get())));
  }
}
