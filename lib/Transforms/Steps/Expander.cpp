//===- Expander.cpp - Makes a pipelined loop from a list of stages --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Expander.h"

#include "../Analysis/LdsAccesses.h"
#include "Builders.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

/// Erases the ops in `loop` behind `value` that nothing uses any more.
static void eraseSlice(RewriterBase &rewriter, scf::ForOp loop, Value value) {
  auto read = value.getDefiningOp<ReadOp>();
  if (!read || !read->use_empty() || !loop->isAncestor(read))
    return;
  Value source = read.getSource();
  rewriter.eraseOp(read);
  eraseSlice(rewriter, loop, source);
}

/// Whether `value` follows from what is outside `loop`, and from its counter if
/// that `isCounted`, by views and index arithmetic alone.
static bool isKnownEarly(Value value, scf::ForOp loop, bool isCounted) {
  if (loop.isDefinedOutsideOfLoop(value))
    return true;
  Operation *op = value.getDefiningOp();
  if (!op)
    return isCounted && value == loop.getInductionVar();
  return op->getNumRegions() == 0 &&
         (isa<ReadOp>(op) || isMemoryEffectFree(op)) &&
         llvm::all_of(op->getOperands(), [&](Value operand) {
           return isKnownEarly(operand, loop, isCounted);
         });
}

/// Whether `write` fills, from outside LDS, a buffer that only the rest of its
/// iteration reads.
static bool isPromotedCopy(WriteOp write, scf::ForOp loop) {
  auto load = write.getTile().getDefiningOp<ReadOp>();
  return write.getDest().getDefiningOp<memref::AllocOp>() &&
         write.getSymbols().empty() && load && loop->isAncestor(load) &&
         getLaneLayout(load.getType()) && getLayout(load).isCyclic &&
         isKnownEarly(load, loop, /*isCounted=*/true) &&
         getLdsAccesses(load).empty() &&
         llvm::all_of(write.getDest().getUsers(), [&](Operation *user) {
           Operation *reader = loop.getBody()->findAncestorOpInBlock(*user);
           return user == write || (isa<ReadOp>(user) && reader &&
                                    write->isBeforeInBlock(reader));
         });
}

static SmallVector<WriteOp> findPromotedCopies(scf::ForOp loop) {
  return llvm::filter_to_vector(loop.getOps<WriteOp>(), [&](WriteOp write) {
    return isPromotedCopy(write, loop);
  });
}

llvm::Error autosched::checkPipelinable(scf::ForOp loop) {
  if (!loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel");
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      findPromotedCopies(loop).empty())
    return refuse("the loop must have operands promoted to LDS, and be neither "
                  "pipelined nor unrolled yet");
  return llvm::Error::success();
}

Expander::Expander(RewriterBase &rewriter, scf::ForOp loop)
    : rewriter(rewriter), loop(loop), loc(loop.getLoc()) {
  for (WriteOp write : findPromotedCopies(loop)) {
    Value tile = write.getTile();
    if (!isKnownEarly(tile, loop, /*isCounted=*/false)) {
      writes.push_back(write);
      continue;
    }
    IRMapping mapping;
    rewriter.setInsertionPoint(loop);
    cloneProducers(rewriter, loop.getRegion(), tile, mapping);
    hoisted.push_back(rewriter.clone(*write, mapping));
    rewriter.eraseOp(write);
    eraseSlice(rewriter, loop, tile);
  }
  inFlight.resize(writes.size());
}

bool Expander::isInLoop() const {
  return loop->isAncestor(rewriter.getBlock()->getParentOp());
}

Value Expander::getIteration() {
  return isInLoop() ? loop.getInductionVar() : loop.getLowerBound();
}

std::pair<AffineMap, SmallVector<Value>>
Expander::selectBuffer(AffineMap map, ValueRange oldSymbols, int64_t ahead) {
  SmallVector<Value> symbols(oldSymbols);
  if (buffers == 1)
    return {map, symbols};
  AffineExpr slot = rewriter.getAffineConstantExpr(ahead);
  if (isInLoop()) {
    slot = rewriter.getAffineSymbolExpr(symbols.size()) + slot;
    symbols.push_back(loop.getInductionVar());
  }
  SmallVector<AffineExpr> indices = {slot % buffers};
  llvm::append_range(indices, map.getResults());
  return {AffineMap::get(map.getNumDims(), symbols.size(), indices,
                         map.getContext()),
          symbols};
}

void Expander::multiplyBuffers() {
  if (buffers == 1)
    return;
  for (WriteOp write : writes) {
    TypedValue<MemRefType> buffer = write.getDest();
    SmallVector<int64_t> shape = {buffers};
    llvm::append_range(shape, buffer.getType().getShape());
    rewriter.modifyOpInPlace(buffer.getDefiningOp(), [&] {
      buffer.setType(MemRefType::Builder(buffer.getType())
                         .setShape(shape)
                         .setLayout(MemRefLayoutAttrInterface()));
    });
    for (Operation *user : llvm::to_vector(buffer.getUsers())) {
      auto read = dyn_cast<ReadOp>(user);
      if (!read)
        continue;
      rewriter.setInsertionPoint(read);
      auto [map, symbols] = selectBuffer(read.getMap(), read.getSymbols(), 0);
      rewriter.modifyOpInPlace(read, [&] {
        read.setMap(map);
        read.getSymbolsMutable().assign(symbols);
      });
    }
  }
}

SmallVector<Value> Expander::read(ArrayRef<size_t> copies, int64_t ahead,
                                  bool hasLayout) {
  Value iteration = getIteration();
  if (ahead > 0)
    iteration = affine::AffineMinOp::create(
        rewriter, loc,
        AffineMap::get(2, 0,
                       {rewriter.getAffineDimExpr(0) + ahead,
                        rewriter.getAffineDimExpr(1) - 1},
                       loop.getContext()),
        ValueRange{iteration, loop.getUpperBound()});
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), iteration);
  return llvm::map_to_vector(copies, [&](size_t copy) {
    Value original = writes[copy].getTile();
    Value tile = cloneProducers(rewriter, loop.getRegion(), original, mapping);
    mapping.erase(original);
    if (!hasLayout)
      rewriter.modifyOpInPlace(tile.getDefiningOp(), [&] {
        tile.setType(cast<RankedTensorType>(tile.getType()).dropEncoding());
      });
    return tile;
  });
}

Value Expander::createMargin(int64_t ahead) {
  // A long loop is better off with a few needless copies than with a test.
  constexpr int64_t kLongLoop = 32;
  if (getConstantIntValue(loop.getUpperBound()).value_or(-1) >=
      kLongLoop * ahead)
    return {};
  return affine::AffineApplyOp::create(
      rewriter, loc,
      AffineMap::get(2, 0,
                     rewriter.getAffineDimExpr(1) - 1 - ahead -
                         rewriter.getAffineDimExpr(0)),
      ValueRange{getIteration(), loop.getUpperBound()});
}

void Expander::emit(const Stage &stage, int64_t ahead) {
  auto copies = llvm::to_vector(llvm::seq(writes.size()));
  if (stage.only)
    copies = {*stage.only};
  auto takeOldest = [&](size_t copy) {
    Value oldest = inFlight[copy].front();
    inFlight[copy].erase(inFlight[copy].begin());
    return oldest;
  };
  switch (stage.work) {
  case Stage::Load:
    for (auto [copy, tile] : llvm::zip(copies, read(copies, ahead, true)))
      inFlight[copy].push_back(tile);
    return;
  case Stage::Store:
    for (size_t copy : copies) {
      auto [map, symbols] = selectBuffer(writes[copy].getMap(), {}, ahead);
      WriteOp::create(rewriter, loc, takeOldest(copy), writes[copy].getDest(),
                      map, symbols);
    }
    return;
  case Stage::Copy: {
    Value margin = createMargin(ahead);
    for (auto [copy, tile] : llvm::zip(copies, read(copies, ahead, false))) {
      WriteOp write = writes[copy];
      auto [map, symbols] = selectBuffer(write.getMap(), {}, ahead);
      inFlight[copy].push_back(
          CopyOp::create(rewriter, loc, tile, write.getDest(), map, symbols,
                         getLaneLayout(write.getTile().getType()), margin));
    }
    return;
  }
  case Stage::Wait:
    WaitOp::create(rewriter, loc, llvm::map_to_vector(copies, takeOldest));
  }
}

void Expander::emitLoop(ArrayRef<Stage> stages) {
  auto gather = [&] {
    SmallVector<Value> all;
    for (ArrayRef<Value> values : inFlight)
      llvm::append_range(all, values);
    return all;
  };
  size_t carried = gather().size();
  if (carried > 0) {
    loop = cast<scf::ForOp>(*loop.replaceWithAdditionalIterOperands(
        rewriter, gather(), /*replaceInitOperandUsesInLoop=*/false));
    auto arguments = loop.getRegionIterArgs().take_back(carried);
    for (MutableArrayRef<Value> values : inFlight)
      for (Value &value : values)
        value = arguments.consume_front();
  }
  for (const Stage &stage : stages) {
    rewriter.setInsertionPoint(stage.place);
    emit(stage, stage.ahead);
  }
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.modifyOpInPlace(yield, [&] {
    yield->setOperands(yield->getNumOperands() - carried, carried, gather());
  });
  // What the last iterations copy is not needed, but must not outlive the loop.
  rewriter.setInsertionPointAfter(loop);
  if (llvm::any_of(
          stages, [](const Stage &stage) { return stage.work == Stage::Copy; }))
    WaitOp::create(rewriter, loc, loop.getResults().take_back(carried));
}

scf::ForOp Expander::expand(ArrayRef<Stage> stages, int64_t count) {
  buffers = count;
  multiplyBuffers();
  if (!writes.empty()) {
    // All of the prologue's loads start before the first is waited for.
    rewriter.setInsertionPoint(loop);
    for (Stage::Work work :
         {Stage::Load, Stage::Store, Stage::Copy, Stage::Wait})
      for (const Stage &stage : stages)
        for (int64_t ahead = 0; stage.work == work && ahead < stage.ahead;
             ++ahead)
          emit(stage, ahead);
    emitLoop(stages);
  }
  for (WriteOp write : std::exchange(writes, {})) {
    Value tile = write.getTile();
    rewriter.eraseOp(write);
    eraseSlice(rewriter, loop, tile);
  }
  // Their loads are waited for together with the prologue's.
  for (Operation *write : hoisted)
    rewriter.moveOpBefore(write, loop);
  return loop;
}
