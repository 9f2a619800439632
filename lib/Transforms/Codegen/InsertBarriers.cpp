//===- InsertBarriers.cpp - Derives barriers from accesses to LDS ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A walk through the kernel keeps the accesses since the last barrier, and adds
// a barrier when the next op conflicts with one of them. Waiting that long
// gives a block the fewest barriers. A loop is walked until nothing new reaches
// its start. While waves are staggered, an access outlasts one more barrier.
//
//===----------------------------------------------------------------------===//

#include "../Analysis/LdsAccesses.h"
#include "Kernel.h"
#include "autosched/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/Support/DebugLog.h"

#define DEBUG_TYPE "autosched-insert-barriers"

namespace autosched {
#define GEN_PASS_DEF_INSERTBARRIERSPASS
#include "autosched/Transforms/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

namespace {

using Accesses = SmallVector<LdsAccess>;

class BarrierInserter {
public:
  explicit BarrierInserter(RewriterBase &rewriter) : rewriter(rewriter) {}

  /// Each takes the accesses that no barrier has followed yet, and returns
  /// those at the end.
  Accesses visit(Block &block, Accesses pending);
  Accesses visit(scf::ForOp loop, Accesses pending);

private:
  Accesses iterate(scf::ForOp loop, Accesses pending);
  Accesses getAccesses(Operation *op);
  void insertAfterLastAccess(Operation *op);

  RewriterBase &rewriter;
  DenseMap<Operation *, Accesses> known;
  DenseSet<Operation *> visitedLoops;
  bool isStaggered = false;
};

} // namespace

static bool conflict(ArrayRef<LdsAccess> earlier, ArrayRef<LdsAccess> later) {
  return llvm::any_of(later, [&](const LdsAccess &second) {
    return llvm::any_of(earlier, [&](const LdsAccess &first) {
      return first.conflictsWith(second);
    });
  });
}

static void passBarrier(Accesses &pending) {
  llvm::erase_if(pending,
                 [](const LdsAccess &access) { return !access.isStaggered; });
  for (LdsAccess &access : pending)
    access.isStaggered = false;
}

/// Returns whether `all` has grown.
static bool unite(Accesses &all, ArrayRef<LdsAccess> more) {
  size_t size = all.size();
  for (const LdsAccess &access : more)
    if (!llvm::is_contained(all, access))
      all.push_back(access);
  return all.size() > size;
}

/// Without a `distance`, forgets the slots that are in terms of `from`.
static Accesses rebase(Accesses accesses, Value from, Value to,
                       std::optional<int64_t> distance) {
  for (LdsAccess &access : accesses) {
    if (distance)
      access.rebase(from, to, *distance);
    else if (access.slot && access.slot->counter == from)
      access.slot.reset();
  }
  return accesses;
}

static std::optional<int64_t> getNegated(Value index) {
  std::optional<int64_t> constant = getConstantIntValue(index);
  return constant ? std::optional(-*constant) : std::nullopt;
}

Accesses BarrierInserter::getAccesses(Operation *op) {
  auto [entry, isNew] = known.try_emplace(op);
  if (isNew)
    entry->second = getLdsAccesses(op);
  return entry->second;
}

/// Loads from memory between the two then run beside the work of `op`.
void BarrierInserter::insertAfterLastAccess(Operation *op) {
  Location loc = op->getLoc();
  while (op->getPrevNode() && getAccesses(op->getPrevNode()).empty())
    op = op->getPrevNode();
  rewriter.setInsertionPoint(op);
  gpu::BarrierOp::create(rewriter, loc);
}

Accesses BarrierInserter::visit(Block &block, Accesses pending) {
  for (Operation &op : block) {
    if (auto stagger = dyn_cast<StaggerOp>(op)) {
      isStaggered = stagger.getEdge() == Edge::Begin;
      // The early waves pass the late ones' last barrier there.
      if (!isStaggered)
        passBarrier(pending);
      continue;
    }
    if (isa<gpu::BarrierOp>(op)) {
      passBarrier(pending);
      continue;
    }
    Accesses accesses = getAccesses(&op);
    if (auto loop = dyn_cast<scf::ForOp>(op); loop && !accesses.empty()) {
      pending = visit(loop, std::move(pending));
      continue;
    }
    while (conflict(pending, accesses)) {
      LDBG() << "a barrier must precede " << op.getName() << " at "
             << op.getLoc();
      passBarrier(pending);
      // What a write stores is best loaded before the barrier.
      rewriter.setInsertionPoint(&op);
      if (isa<WriteOp, CopyOp>(op))
        gpu::BarrierOp::create(rewriter, op.getLoc());
      else
        insertAfterLastAccess(&op);
    }
    for (LdsAccess &access : accesses)
      access.isStaggered = isStaggered;
    unite(pending, accesses);
  }
  return pending;
}

/// Returns what is pending at the end of any iteration.
Accesses BarrierInserter::iterate(scf::ForOp loop, Accesses pending) {
  Value counter = loop.getInductionVar();
  std::optional<APInt> count = loop.getStaticTripCount();
  while (true) {
    Accesses atEnd = visit(*loop.getBody(), pending);
    if ((count && count->isOne()) ||
        !unite(pending,
               rebase(atEnd, counter, counter, getNegated(loop.getStep()))))
      return atEnd;
  }
}

Accesses BarrierInserter::visit(scf::ForOp loop, Accesses pending) {
  Block &body = *loop.getBody();
  Value counter = loop.getInductionVar();
  if (visitedLoops.insert(loop).second) {
    iterate(loop, {});
    // A barrier between two iterations goes to the end of the first, where it
    // also serves what follows the loop.
    Operation &first =
        *llvm::find_if(body, [](Operation &op) { return !isDeferred(&op); });
    if (isa<gpu::BarrierOp>(first))
      rewriter.moveOpBefore(&first, body.getTerminator());
  }

  // What only the first iteration must wait for gets a barrier outside.
  Accesses atStart =
      rebase(pending, nullptr, counter, getNegated(loop.getLowerBound()));
  for (Operation &op : body) {
    if (isa<gpu::BarrierOp>(op))
      break;
    if (conflict(atStart, getAccesses(&op))) {
      insertAfterLastAccess(loop);
      passBarrier(pending);
      passBarrier(atStart);
    }
  }

  std::optional<APInt> count = loop.getStaticTripCount();
  std::optional<int64_t> start = getConstantIntValue(loop.getLowerBound()),
                         step = getConstantIntValue(loop.getStep()), last;
  if (count && start && step)
    last = *start + (count->getSExtValue() - 1) * *step;
  Accesses after = rebase(iterate(loop, atStart), counter, nullptr, last);
  if (!count || count->isZero())
    unite(after, pending);
  return after;
}

void autosched::insertBarriers(RewriterBase &rewriter, KernelOp kernel) {
  BarrierInserter(rewriter).visit(*kernel.getBody(), {});
}

namespace {

struct InsertBarriersPass
    : autosched::impl::InsertBarriersPassBase<InsertBarriersPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk(
        [&](KernelOp kernel) { insertBarriers(rewriter, kernel); });
  }
};

} // namespace
