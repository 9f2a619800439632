//===- HoistCopies.cpp - Starts a loop's copies to LDS early --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "Builders.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

namespace {
/// The buffers in LDS that a stretch of code reads and writes.
struct Accesses {
  void add(Operation *op);
  bool conflictWith(const Accesses &other) const {
    auto meet = [](const auto &first, const auto &second) {
      return llvm::any_of(
          first, [&](Value buffer) { return second.contains(buffer); });
    };
    return meet(writes, other.reads) || meet(writes, other.writes) ||
           meet(reads, other.writes);
  }

  llvm::SmallDenseSet<Value> reads, writes;

private:
  void addSources(Value tensor);
};
} // namespace

void Accesses::addSources(Value tensor) {
  if (isa<MemRefType>(tensor.getType()))
    reads.insert(tensor);
  else if (isa<TensorType>(tensor.getType()) &&
           !getLaneLayout(tensor.getType()))
    for (Value source : getLazySources(tensor).value_or(SmallVector<Value>()))
      addSources(source);
}

/// A view reads nothing itself: the op that uses it does.
void Accesses::add(Operation *op) {
  op->walk([&](Operation *nested) {
    if (auto write = dyn_cast<WriteOp>(nested))
      writes.insert(write.getDest());
    else if (!isa<ReadOp>(nested) || getLaneLayout(nested->getResultTypes()[0]))
      for (Value operand : nested->getOperands())
        addSources(operand);
  });
}

/// Returns what may run between `barrier` and the next one in one direction:
/// around `loop`, and out of it.
static Accesses collectAccesses(Operation *barrier, scf::ForOp loop,
                                bool isForward) {
  Accesses accesses;
  auto step = [&](Operation *op) {
    return isForward ? op->getNextNode() : op->getPrevNode();
  };
  auto reachesEnd = [&](Operation *op) {
    for (; op && !isa<gpu::BarrierOp>(op); op = step(op))
      accesses.add(op);
    return !op;
  };
  if (reachesEnd(step(barrier))) {
    reachesEnd(isForward ? &loop.getBody()->front() : &loop.getBody()->back());
    reachesEnd(step(loop));
  }
  return accesses;
}

/// If `write` stores a promoted tile, returns the reads in `loop` that give it,
/// in order.
static SmallVector<Operation *> getLoads(WriteOp write, scf::ForOp loop) {
  SmallVector<Operation *> reads;
  Value source = write.getTile();
  if (!isa_and_present<CyclicAttr>(getLaneLayout(source.getType())))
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
  Accesses accesses;
  for (Operation *read : reads)
    accesses.add(read);
  return accesses.reads.empty() ? reads : SmallVector<Operation *>();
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

  for (gpu::BarrierOp barrier : llvm::to_vector(body.getOps<gpu::BarrierOp>()))
    if (!collectAccesses(barrier, loop, /*isForward=*/false)
             .conflictWith(collectAccesses(barrier, loop, /*isForward=*/true)))
      rewriter.eraseOp(barrier);
  return llvm::Error::success();
}
