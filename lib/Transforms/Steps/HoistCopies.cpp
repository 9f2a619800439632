//===- HoistCopies.cpp - Starts a loop's copies to LDS early --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/LdsAccesses.h"
#include "Builders.h"

using namespace mlir;
using namespace autosched;

/// If `write` stores a promoted tile, returns the reads in `loop` that give it,
/// in order.
static SmallVector<Operation *> getLoads(WriteOp write, scf::ForOp loop) {
  SmallVector<Operation *> reads;
  Value source = write.getTile();
  if (!getLaneLayout(source.getType()) || !getLayout(source).isCyclic)
    return {};
  for (; !loop.isDefinedOutsideOfLoop(source);
       source = reads.front()->getOperand(0)) {
    auto read = source.getDefiningOp<ReadOp>();
    if (!read ||
        !llvm::all_of(read->getOperands().drop_front(), [&](Value value) {
          return value == loop.getInductionVar() ||
                 loop.isDefinedOutsideOfLoop(value);
        }))
      return {};
    reads.insert(reads.begin(), read);
  }
  return !reads.empty() && getLdsAccesses(reads.back()).empty()
             ? reads
             : SmallVector<Operation *>();
}

llvm::Error autosched::hoistCopies(RewriterBase &rewriter, scf::ForOp loop) {
  if (!isa<KernelOp>(loop->getParentOp()))
    return refuse("the loop must be the outermost of a kernel");
  Block &body = *loop.getBody();
  if (loop->walk([](CopyOp) { return WalkResult::interrupt(); })
          .wasInterrupted())
    return refuse("the loop must have no asynchronous copies");
  llvm::SetVector<Operation *> early;
  for (WriteOp write : llvm::to_vector(body.getOps<WriteOp>())) {
    SmallVector<Operation *> loads = getLoads(write, loop);
    bool isInvariant = !loads.empty() && write.getSymbols().empty() &&
                       llvm::count_if(write.getDest().getUsers(),
                                      llvm::IsaPred<WriteOp>) == 1 &&
                       llvm::none_of(loads, [&](Operation *load) {
                         return llvm::is_contained(load->getOperands(),
                                                   loop.getInductionVar());
                       });
    if (!isInvariant) {
      early.insert_range(loads);
      continue;
    }
    loads.push_back(write);
    for (Operation *op : loads) {
      early.remove(op);
      rewriter.moveOpBefore(op, loop);
    }
  }
  for (Operation *load : llvm::reverse(early))
    rewriter.moveOpBefore(load, &body, body.begin());
  return llvm::Error::success();
}
