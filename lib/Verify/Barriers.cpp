//===- Barriers.cpp - Barriers in divergent control flow ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A value is divergent if it may differ between the threads of a workgroup, and
// a block is divergent if only some of them may run it. Both sets start empty
// and grow until nothing changes. MLIR's sparse analyses follow operands alone,
// and so would miss that a condition makes what it controls divergent.
//
//===----------------------------------------------------------------------===//

#include "Checks.h"
#include "Ranges.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Interfaces/ControlFlowInterfaces.h"

using namespace mlir;
using namespace autosched;

static bool isBarrier(Operation *op) {
  static constexpr StringLiteral kVendorBarriers[] = {
      "amdgpu.lds_barrier", "rocdl.barrier", "rocdl.s.barrier",
      "nvvm.barrier0"};
  // All waves must come to both ends of a stagger, though half pass each.
  return isa<gpu::BarrierOp, gpu::AllReduceOp, StaggerOp>(op) ||
         llvm::is_contained(kVendorBarriers, op->getName().getStringRef());
}

/// Whether the results of `op` may differ even if its operands do not.
static bool isSourceOfDivergence(Operation *op) {
  if (isa_and_present<gpu::GPUDialect>(op->getDialect()))
    return !isa<gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
                gpu::NumSubgroupsOp, gpu::SubgroupSizeOp,
                gpu::DynamicSharedMemoryOp>(op);
  if (llvm::is_contained({"rocdl", "nvvm", "amdgpu", "nvgpu"},
                         op->getName().getDialectNamespace()))
    return true;
  // Each thread has its own copy of any other allocation.
  if (isa<memref::AllocOp, memref::AllocaOp>(op))
    return !isInLds(cast<MemRefType>(op->getResult(0).getType()));
  // Atomics, and calls of unknown functions.
  auto effects = dyn_cast<MemoryEffectOpInterface>(op);
  return effects ? effects.hasEffect<MemoryEffects::Write>()
                 : !isMemoryEffectFree(op);
}

namespace {
class Divergence {
public:
  explicit Divergence(const KernelCode &code) {
    gpu::GPUFuncOp kernel = code.kernel;
    values.insert_range(kernel.getPrivateAttributions());
    size_t known = 0;
    do {
      known = values.size() + blocks.size();
      code.walk([&](Operation *op) { visit(op); });
    } while (values.size() + blocks.size() != known);
  }

  bool isDivergent(Block *block) const { return blocks.contains(block); }

private:
  /// An expression such as `thread_id < block size` is the same for all.
  bool anyDivergent(ValueRange operands) {
    return llvm::any_of(operands, [&](Value value) {
      return values.contains(value) && !bounds.getConstant(value);
    });
  }

  void flow(ValueRange sources, ValueRange targets) {
    for (auto [source, target] : llvm::zip(sources, targets))
      if (anyDivergent(source))
        values.insert(target);
  }

  void markRegions(Operation *op) {
    for (Region &region : op->getRegions())
      blocks.insert_range(llvm::make_pointer_range(region));
  }

  void visit(Operation *op) {
    if (isa<FunctionOpInterface>(op))
      return;
    if (isDivergent(op->getBlock()))
      markRegions(op);
    if (op->getNumRegions() > 0 && !isa<gpu::AllReduceOp>(op))
      visitStructured(op);
    else if (op->getNumSuccessors() > 0)
      visitBranch(op);
    else if (FunctionOpInterface callee = getCallee(op))
      visitCall(cast<CallOpInterface>(op), callee);
    else if (!isa<gpu::AllReduceOp>(op) && op->getNumResults() > 0 &&
             (anyDivergent(op->getOperands()) || isSourceOfDivergence(op)))
      values.insert_range(op->getResults());
  }

  void visitStructured(Operation *op) {
    RegionBranchSuccessorMapping forwarded;
    SmallVector<Operation *> branches = {op};
    if (auto structured = dyn_cast<RegionBranchOpInterface>(op)) {
      structured.getSuccessorOperandInputMapping(forwarded);
      for (Region &region : op->getRegions())
        for (Block &block : region)
          if (isa<RegionBranchTerminatorOpInterface>(block.back()))
            branches.push_back(&block.back());
    } else {
      // We do not know what becomes a result or a block argument.
      for (Region &region : op->getRegions())
        if (!region.empty() && op->getNumResults() > 0)
          values.insert_range(region.getArguments());
      values.insert_range(op->getResults());
    }
    // An operand that is not passed on decides where control goes.
    bool splitsThreads = false;
    for (Operation *branch : branches)
      for (OpOperand &operand : branch->getOpOperands())
        if (anyDivergent(operand.get())) {
          values.insert_range(forwarded.lookup(&operand));
          splitsThreads |= !forwarded.contains(&operand);
        }
    if (!splitsThreads)
      return;
    markRegions(op);
    values.insert_range(op->getResults());
    for (Region &region : op->getRegions())
      values.insert_range(region.getArguments());
  }

  void visitBranch(Operation *op) {
    if (auto branch = dyn_cast<BranchOpInterface>(op))
      for (auto [index, successor] : llvm::enumerate(op->getSuccessors()))
        flow(branch.getSuccessorOperands(index).getForwardedOperands(),
             successor->getArguments());
    // The condition comes first in every conditional branch and switch.
    if (op->getNumSuccessors() < 2 ||
        !anyDivergent(op->getOperands().take_front()))
      return;

    // The threads are apart until the block that all paths lead to.
    Block *join = nullptr;
    if (!op->getParentRegion()->hasOneBlock())
      if (auto *node = postDominance.getNode(op->getBlock()))
        join = node->getIDom()->getBlock();
    llvm::SetVector<Block *> reached(op->successor_begin(),
                                     op->successor_end());
    for (size_t i = 0; i < reached.size(); ++i) {
      Block *block = reached[i];
      values.insert_range(block->getArguments());
      if (block == join)
        continue;
      blocks.insert(block);
      for (Operation &inner : *block)
        values.insert_range(inner.getResults());
      reached.insert_range(block->getSuccessors());
    }
  }

  void visitCall(CallOpInterface call, FunctionOpInterface callee) {
    if (isDivergent(call->getBlock()))
      markRegions(callee);
    flow(call.getArgOperands(), callee.getArguments());
    for (Block &block : callee.getFunctionBody()) {
      if (!block.hasNoSuccessors())
        continue;
      flow(block.back().getOperands(), call->getResults());
      if (isDivergent(&block))
        values.insert_range(call->getResults());
    }
  }

  DenseSet<Value> values;
  DenseSet<Block *> blocks;
  RangeEvaluator bounds;
  PostDominanceInfo postDominance;
};
} // namespace

void autosched::checkBarriers(const KernelCode &code,
                              SmallVectorImpl<Finding> &findings) {
  SmallVector<Operation *> barriers;
  code.walk([&](Operation *op) {
    if (isBarrier(op))
      barriers.push_back(op);
  });
  if (barriers.empty())
    return;
  Divergence divergence(code);
  llvm::erase_if(barriers, [&](Operation *barrier) {
    return !divergence.isDivergent(barrier->getBlock());
  });
  if (!barriers.empty())
    findings.push_back(
        {{Limit::DivergentBarrier, std::ssize(barriers), 0}, barriers.front()});
}
