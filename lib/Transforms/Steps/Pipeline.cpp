//===- Pipeline.cpp - Copying slabs ahead of their use --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A pipeline is a list of stages. Each names a part of the copies that
// `promote_to_lds` put into a loop, how many iterations ahead it runs, and
// where in the body. One expander makes the prologue, the rings of buffers and
// the carried registers from that list, and the steps are presets of it.
//
// Upstream's `scf::pipelineForLoop` ends a loop with a second copy of its body,
// or predicates every op. Here the last iterations load the last slab again,
// which hits the cache and keeps the loop one basic block.
//
//===----------------------------------------------------------------------===//

#include "../Analysis/LdsAccesses.h"
#include "Builders.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

#include <deque>

using namespace mlir;
using namespace autosched;

namespace {

struct Stage {
  enum Work {
    /// From memory to registers.
    Load,
    /// From there to LDS.
    Store,
    /// Both at once, asynchronously.
    Copy
  };
  /// Where in the body. Stages at one place run in the order of their list.
  enum Place { Start, End };

  Work work;
  int64_t ahead;
  Place place;
};

/// Slabs are named by how far they are `ahead` of the iteration at the
/// insertion point, which before the loop is the first.
class Expander {
public:
  Expander(RewriterBase &rewriter, scf::ForOp loop, ArrayRef<WriteOp> writes,
           int64_t buffers)
      : rewriter(rewriter), loop(loop), loc(loop.getLoc()), writes(writes),
        buffers(buffers) {}

  /// Returns the loop, which may be a new one.
  scf::ForOp expand(ArrayRef<Stage> stages);

private:
  bool isInLoop() const {
    return loop->isAncestor(rewriter.getBlock()->getParentOp());
  }
  Value getIteration() {
    return isInLoop() ? loop.getInductionVar() : loop.getLowerBound();
  }
  void multiplyBuffers();
  std::pair<AffineMap, SmallVector<Value>>
  selectBuffer(AffineMap map, ValueRange symbols, int64_t ahead);
  SmallVector<Value> load(int64_t ahead, bool hasLayout);
  void store(int64_t ahead);
  void copy(int64_t ahead);
  void emit(const Stage &stage, int64_t ahead);

  RewriterBase &rewriter;
  scf::ForOp loop;
  Location loc;
  SmallVector<WriteOp> writes;
  int64_t buffers;
  /// The tiles in registers, oldest first.
  std::deque<Value> loaded;
};

} // namespace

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

std::pair<AffineMap, SmallVector<Value>>
Expander::selectBuffer(AffineMap map, ValueRange oldSymbols, int64_t ahead) {
  SmallVector<Value> symbols(oldSymbols);
  if (buffers == 1)
    return {map, symbols};
  AffineExpr slab = rewriter.getAffineConstantExpr(ahead);
  if (isInLoop()) {
    slab = rewriter.getAffineSymbolExpr(symbols.size()) + slab;
    symbols.push_back(loop.getInductionVar());
  }
  SmallVector<AffineExpr> indices = {slab % buffers};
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

SmallVector<Value> Expander::load(int64_t ahead, bool hasLayout) {
  Value slab = getIteration();
  if (ahead > 0)
    slab = affine::AffineMinOp::create(
        rewriter, loc,
        AffineMap::get(2, 0,
                       {rewriter.getAffineDimExpr(0) + ahead,
                        rewriter.getAffineDimExpr(1) - 1},
                       loop.getContext()),
        ValueRange{slab, loop.getUpperBound()});
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), slab);
  return llvm::map_to_vector(writes, [&](WriteOp write) {
    Value tile =
        cloneProducers(rewriter, loop.getRegion(), write.getTile(), mapping);
    mapping.erase(Value(write.getTile()));
    if (!hasLayout)
      rewriter.modifyOpInPlace(tile.getDefiningOp(), [&] {
        tile.setType(cast<RankedTensorType>(tile.getType()).dropEncoding());
      });
    return tile;
  });
}

void Expander::store(int64_t ahead) {
  for (WriteOp write : writes) {
    auto [map, symbols] = selectBuffer(write.getMap(), {}, ahead);
    WriteOp::create(rewriter, loc, loaded.front(), write.getDest(), map,
                    symbols);
    loaded.pop_front();
  }
}

void Expander::copy(int64_t ahead) {
  // A long loop is better off with a few needless copies than with a test.
  constexpr int64_t kLongLoop = 32;
  Value margin;
  if (getConstantIntValue(loop.getUpperBound()).value_or(-1) <
      kLongLoop * ahead)
    margin = affine::AffineApplyOp::create(
        rewriter, loc,
        AffineMap::get(2, 0,
                       rewriter.getAffineDimExpr(1) - 1 - ahead -
                           rewriter.getAffineDimExpr(0)),
        ValueRange{getIteration(), loop.getUpperBound()});
  for (auto [write, tile] : llvm::zip(writes, load(ahead, false))) {
    auto [map, symbols] = selectBuffer(write.getMap(), {}, ahead);
    CopyOp::create(rewriter, loc, tile, write.getDest(), map, symbols,
                   getLaneLayout(write.getTile().getType()), margin);
  }
}

void Expander::emit(const Stage &stage, int64_t ahead) {
  switch (stage.work) {
  case Stage::Load:
    return llvm::append_range(loaded, load(ahead, true));
  case Stage::Store:
    return store(ahead);
  case Stage::Copy:
    // The slabs between this iteration's and the new one may stay in flight.
    if (isInLoop())
      WaitOp::create(rewriter, loc, (ahead - 1) * writes.size());
    return copy(ahead);
  }
}

scf::ForOp Expander::expand(ArrayRef<Stage> stages) {
  multiplyBuffers();
  // All of the prologue's loads start before the first is waited for.
  rewriter.setInsertionPoint(loop);
  for (Stage::Work work : {Stage::Load, Stage::Store, Stage::Copy})
    for (const Stage &stage : stages)
      for (int64_t ahead = 0; stage.work == work && ahead < stage.ahead;
           ++ahead)
        emit(stage, ahead);

  size_t carried = loaded.size();
  if (carried > 0) {
    loop = cast<scf::ForOp>(*loop.replaceWithAdditionalIterOperands(
        rewriter, llvm::to_vector(loaded),
        /*replaceInitOperandUsesInLoop=*/false));
    llvm::copy(loop.getRegionIterArgs().take_back(carried), loaded.begin());
  }
  Operation *first = &loop.getBody()->front(),
            *yield = loop.getBody()->getTerminator();
  for (const Stage &stage : stages) {
    rewriter.setInsertionPoint(stage.place == Stage::End ? yield : first);
    emit(stage, stage.ahead);
  }
  rewriter.modifyOpInPlace(yield, [&] {
    yield->setOperands(yield->getNumOperands() - carried, carried,
                       llvm::to_vector(loaded));
  });
  rewriter.setInsertionPointAfter(loop);
  if (stages.front().work == Stage::Copy)
    WaitOp::create(rewriter, loc, 0U);

  for (WriteOp write : writes) {
    Value tile = write.getTile();
    rewriter.eraseOp(write);
    eraseSlice(rewriter, loop, tile);
  }
  return loop;
}

/// Copies that are the same in every iteration run once, before the loop.
static void expand(RewriterBase &rewriter, scf::ForOp loop,
                   ArrayRef<Stage> stages, int64_t buffers) {
  SmallVector<WriteOp> changing;
  SmallVector<Operation *> once;
  for (WriteOp write : findPromotedCopies(loop)) {
    Value tile = write.getTile();
    if (!isKnownEarly(tile, loop, /*isCounted=*/false)) {
      changing.push_back(write);
      continue;
    }
    IRMapping mapping;
    rewriter.setInsertionPoint(loop);
    cloneProducers(rewriter, loop.getRegion(), tile, mapping);
    once.push_back(rewriter.clone(*write, mapping));
    rewriter.eraseOp(write);
    eraseSlice(rewriter, loop, tile);
  }
  if (!changing.empty())
    loop = Expander(rewriter, loop, changing, buffers).expand(stages);
  // Their loads are waited for together with the prologue's.
  for (Operation *write : once)
    rewriter.moveOpBefore(write, loop);
}

static llvm::Error checkInKernel(scf::ForOp loop) {
  if (!loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel");
  return llvm::Error::success();
}

static llvm::Error checkCopies(scf::ForOp loop) {
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      findPromotedCopies(loop).empty())
    return refuse("the loop must have operands promoted to LDS, and be neither "
                  "pipelined nor unrolled yet");
  return llvm::Error::success();
}

llvm::Error autosched::pipeline(RewriterBase &rewriter, scf::ForOp loop,
                                int64_t stages, int64_t buffers) {
  if (llvm::Error error = checkInKernel(loop))
    return error;
  if (stages < 1 || stages > 3)
    return refuse("a pipeline has 1 to 3 stages, not {0}", stages);
  if (buffers < std::max<int64_t>(stages - 1, 1) ||
      buffers > std::min<int64_t>(stages, 2))
    return refuse("{0} stages cannot use {1} buffers", stages, buffers);
  if (stages == 1)
    return llvm::Error::success();
  if (llvm::Error error = checkCopies(loop))
    return error;
  if (stages == 2)
    expand(rewriter, loop,
           {{Stage::Load, 1, Stage::Start}, {Stage::Store, 1, Stage::End}},
           buffers);
  else
    expand(rewriter, loop,
           {{Stage::Store, 1, Stage::Start}, {Stage::Load, 2, Stage::Start}},
           buffers);
  return llvm::Error::success();
}

llvm::Error autosched::pipelineAsync(RewriterBase &rewriter, scf::ForOp loop,
                                     int64_t stages) {
  constexpr int64_t kMaxStages = 16;
  if (llvm::Error error = checkInKernel(loop))
    return error;
  if (stages < 2 || stages > kMaxStages)
    return refuse("an asynchronous pipeline has 2 to {0} stages, not {1}",
                  kMaxStages, stages);
  if (llvm::Error error = checkCopies(loop))
    return error;
  int64_t steps = std::clamp<int64_t>(
      getConstantIntValue(loop.getUpperBound()).value_or(stages), 1, stages);
  expand(rewriter, loop,
         {{Stage::Copy, std::min(stages - 1, steps), Stage::Start}}, steps);
  return llvm::Error::success();
}
