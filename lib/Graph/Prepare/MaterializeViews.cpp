//===- MaterializeViews.cpp - Copies views that the host needs ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Rewrite.h"
#include "Shapes.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/IR/Iterators.h"

using namespace mlir;
using namespace autosched;

/// Each reader of a view repeats the whole chain of views behind it.
static constexpr unsigned kMaxViewDepth = 8;

void autosched::materializeViews(func::FuncOp function) {
  OpBuilder builder(function.getContext());
  // The number of pads and slices between a view and memory.
  DenseMap<Value, unsigned> depths;
  DenseMap<Value, Value> copies;
  SmallVector<Operation *> ops;
  function.walk<WalkOrder::PostOrder, ForwardDominanceIterator<>>(
      [&](Operation *op) { ops.push_back(op); });
  for (Operation *op : ops) {
    for (OpOperand &use : op->getOpOperands()) {
      unsigned depth = depths.lookup(use.get());
      auto scatter = dyn_cast<ScatterOp>(op);
      bool readsThrough = isa<linalg::LinalgOp>(op) || isReshape(op) ||
                          (scatter && &use != &scatter.getDestMutable()) ||
                          (isView(op) && depth < kMaxViewDepth);
      if (depth == 0 || readsThrough)
        continue;
      Value view = stripReshapes(use.get());
      Value &copy = copies[view];
      if (!copy) {
        builder.setInsertionPointAfterValue(view);
        copy = createCopy(builder, view);
      }
      builder.setInsertionPointAfterValue(copy);
      use.set(reshapeTo(builder, view.getLoc(), copy, getSizes(use.get())));
    }
    if (isView(op))
      depths[op->getResult(0)] =
          depths.lookup(op->getOperand(0)) + !isReshape(op);
  }
}
