//===- RareBranches.cpp - Code that almost never runs ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "RareBranches.h"
#include "Kernel.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMAttrs.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;

/// On an `scf.if`: what its copies have in common.
static constexpr StringLiteral kRareAttrName = "autosched.rare";

/// A word has a bit for each branch.
static constexpr unsigned kMaxMerged = 32;

Value autosched::createRareBranch(
    ImplicitLocOpBuilder &builder, Value isNeeded, Value usual,
    function_ref<Value(ImplicitLocOpBuilder &)> compute) {
  auto branch = scf::IfOp::create(builder, usual.getType(), isNeeded,
                                  /*withElseRegion=*/true);
  branch->setAttr(kRareAttrName, DistinctAttr::create(builder.getUnitAttr()));
  auto inner =
      ImplicitLocOpBuilder::atBlockEnd(builder.getLoc(), branch.thenBlock());
  scf::YieldOp::create(inner, compute(inner));
  inner.setInsertionPointToEnd(branch.elseBlock());
  scf::YieldOp::create(inner, usual);
  return branch.getResult(0);
}

static SmallVector<OpOperand *> getCaptures(scf::IfOp branch) {
  SmallVector<OpOperand *> uses;
  visitUsedValuesDefinedAbove(branch.getThenRegion(), branch.getThenRegion(),
                              [&](OpOperand *use) { uses.push_back(use); });
  return uses;
}

static SetVector<Value> getUsedValues(Operation *op) {
  SetVector<Value> used(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), used);
  return used;
}

static scf::IfOp asRare(Operation *op) {
  auto branch = dyn_cast<scf::IfOp>(op);
  return branch && branch->hasAttr(kRareAttrName) &&
                 branch.getNumResults() == 1 &&
                 llvm::hasSingleElement(*branch.elseBlock())
             ? branch
             : nullptr;
}

/// Whether `other` differs from `branch` only in the scalars that it captures.
static bool isCopy(scf::IfOp branch, scf::IfOp other) {
  return other->getAttr(kRareAttrName) == branch->getAttr(kRareAttrName) &&
         OperationEquivalence::isEquivalentTo(
             branch, other, OperationEquivalence::ignoreValueEquivalence,
             nullptr, OperationEquivalence::IgnoreLocations) &&
         llvm::equal(getCaptures(branch), getCaptures(other),
                     [](OpOperand *first, OpOperand *second) {
                       return first->get() == second->get() ||
                              first->get().getType().isIntOrIndexOrFloat();
                     });
}

/// Moves what follows `first` above it, as far as it can go, and returns the
/// copies of `first` that could.
static SmallVector<scf::IfOp> gatherCopies(scf::IfOp first) {
  DenseMap<Value, bool> areInputs;
  auto isFree = [&](Operation *op) {
    if (!hasSingleEffect<MemoryEffects::Read>(op))
      return isPure(op) && op->getNumRegions() == 0;
    auto [entry, isNew] = areInputs.try_emplace(op->getOperand(0));
    if (isNew)
      entry->second =
          llvm::all_of(entry->first.getUsers(), [](Operation *user) {
            return hasSingleEffect<MemoryEffects::Read>(user);
          });
    return entry->second;
  };
  SmallVector<scf::IfOp> copies = {first};
  DenseSet<Operation *> behind = {first};
  auto isReady = [&](Operation *op) {
    return llvm::none_of(getUsedValues(op), [&](Value value) {
      return behind.contains(value.getDefiningOp());
    });
  };
  for (Operation &op : llvm::make_early_inc_range(
           llvm::make_range(std::next(first->getIterator()),
                            std::prev(first->getBlock()->end())))) {
    if (isFree(&op) && isReady(&op)) {
      op.moveBefore(first);
      continue;
    }
    if (scf::IfOp other = asRare(&op); other && copies.size() < kMaxMerged &&
                                       isCopy(first, other) && isReady(other))
      copies.push_back(other);
    behind.insert(&op);
  }
  return copies;
}

/// Whether all that `op` does is to store, to buffers that nothing reads.
static bool onlyStores(Operation *op) {
  auto isStore = llvm::IsaPred<memref::StoreOp, vector::StoreOp>;
  WalkResult search = op->walk([&](Operation *nested) -> WalkResult {
    return success(isStore(nested)
                       ? llvm::all_of(nested->getOperand(1).getUsers(), isStore)
                       : isMemoryEffectFree(nested) || isa<scf::IfOp>(nested));
  });
  return !search.wasInterrupted();
}

/// If only stores follow the branches from `first` on, does them beforehand
/// with the usual values, and again only where a branch has changed one. The
/// checks then run while the stores drain, and LLVM cannot sink a load past
/// them.
static void storeFirst(scf::IfOp first) {
  gatherCopies(first);
  Block *block = first->getBlock();
  SetVector<Operation *> tail, stores;
  for (Operation &op :
       llvm::make_range(first->getIterator(), std::prev(block->end()))) {
    tail.insert(&op);
    if (asRare(&op) || isMemoryEffectFree(&op))
      continue;
    if (op.getNumResults() > 0 || !onlyStores(&op))
      return;
    stores.insert(&op);
  }
  ImplicitLocOpBuilder b(first.getLoc(), first);
  IRMapping usual;
  for (Operation *op : tail) {
    if (scf::IfOp branch = asRare(op))
      usual.map(branch.getResult(0),
                usual.lookupOrDefault(branch.elseYield().getOperand(0)));
    else
      b.clone(*op, usual);
  }

  SetVector<Operation *> sources = stores;
  SetVector<Value> conditions;
  for (size_t next = 0; next < sources.size(); ++next) {
    SetVector<Value> used;
    if (scf::IfOp branch = asRare(sources[next])) {
      conditions.insert(branch.getCondition());
      used.insert(branch.elseYield().getOperand(0));
    } else {
      used = getUsedValues(sources[next]);
    }
    for (Value value : used)
      if (tail.contains(value.getDefiningOp()))
        sources.insert(value.getDefiningOp());
  }
  b.setInsertionPoint(block->getTerminator());
  Value changed = arith::ConstantOp::create(b, b.getBoolAttr(false));
  for (Value condition : conditions)
    changed = arith::OrIOp::create(b, condition, changed);
  auto again = scf::IfOp::create(b, changed, /*withElseRegion=*/false);
  for (Operation *store : stores)
    store->moveBefore(again.thenYield());
}

/// Keeps a few loads in flight. Left alone, the backends unroll thousands, and
/// spill the registers of the whole kernel.
static void limitUnrolling(scf::ForOp loop) {
  Builder b(loop);
  bool isInnermost = loop.getOps<scf::ForOp>().empty();
  auto unroll = LLVM::LoopUnrollAttr::get(
      b.getContext(),
      /*disable=*/isInnermost ? BoolAttr() : b.getBoolAttr(true),
      /*count=*/isInnermost ? b.getI32IntegerAttr(4) : nullptr, {}, {}, {}, {},
      {});
  loop->setAttr("loop_annotation", LLVM::LoopAnnotationAttr::get(
                                       b.getContext(), {}, {}, {}, unroll, {},
                                       {}, {}, {}, {}, {}, {}, {}, {}, {}, {}));
}

static void merge(MutableArrayRef<scf::IfOp> copies) {
  scf::IfOp first = copies.front();
  first.walk(limitUnrolling);
  ImplicitLocOpBuilder b(first.getLoc(), first);
  auto word = [&](uint32_t bits) -> Value {
    return arith::ConstantIntOp::create(b, static_cast<int32_t>(bits), 32);
  };
  llvm::MapVector<Value, uint32_t> conditions;
  SmallVector<Value> starts;
  for (auto [number, copy] : llvm::enumerate(copies)) {
    conditions[copy.getCondition()] |= 1u << number;
    starts.push_back(copy.elseYield().getOperand(0));
  }
  Value zero = word(0), needed = zero;
  for (auto [condition, bits] : conditions)
    needed = arith::OrIOp::create(
        b, arith::SelectOp::create(b, condition, word(bits), zero), needed);
  starts.push_back(needed);

  auto buildTest = [&](OpBuilder &, Location, ValueRange carried) {
    Value any = arith::CmpIOp::create(b, arith::CmpIPredicate::ne,
                                      carried.back(), zero);
    scf::ConditionOp::create(b, any, carried);
  };
  auto buildBody = [&](OpBuilder &, Location, ValueRange carried) {
    Value pending = carried.back();
    Value lowest = arith::AndIOp::create(
        b, pending, arith::SubIOp::create(b, zero, pending));
    SmallVector<OpOperand *> captures = getCaptures(first);
    auto own = llvm::map_to_vector(captures, std::mem_fn(&OpOperand::get));
    SmallVector<Value> turns;
    for (auto [number, copy] : llvm::enumerate(copies)) {
      turns.push_back(arith::CmpIOp::create(b, arith::CmpIPredicate::eq, lowest,
                                            word(1u << number)));
      for (auto [use, value, other] :
           llvm::zip(captures, own, getCaptures(copy)))
        if (other->get() != value)
          use->set(arith::SelectOp::create(b, turns.back(), other->get(),
                                           use->get()));
    }
    scf::YieldOp yield = first.thenYield();
    Block *body = b.getInsertionBlock();
    body->getOperations().splice(
        body->end(), first.thenBlock()->getOperations(),
        first.thenBlock()->begin(), yield->getIterator());
    SmallVector<Value> next;
    for (auto [isTurn, old] : llvm::zip(turns, carried))
      next.push_back(
          arith::SelectOp::create(b, isTurn, yield.getOperand(0), old));
    next.push_back(arith::XOrIOp::create(b, pending, lowest));
    scf::YieldOp::create(b, next);
  };
  auto loop = scf::WhileOp::create(b, ValueRange(starts).getTypes(), starts,
                                   buildTest, buildBody);
  for (auto [copy, result] : llvm::zip(copies, loop.getResults())) {
    copy.getResult(0).replaceAllUsesWith(result);
    copy.erase();
  }
}

void autosched::mergeRareBranches(gpu::GPUFuncOp function) {
  SetVector<Operation *> branches;
  function.walk([&](scf::IfOp branch) {
    if (asRare(branch))
      branches.insert(branch);
  });
  if (!branches.empty() && branches.front()->getBlock() == getWork(function))
    storeFirst(cast<scf::IfOp>(branches.front()));
  while (!branches.empty()) {
    SmallVector<scf::IfOp> copies =
        gatherCopies(cast<scf::IfOp>(branches.front()));
    branches.set_subtract(copies);
    merge(copies);
  }
}
