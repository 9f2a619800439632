//===- Pipeline.cpp - Copying slabs ahead of their use --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

/// Erases the producers of `value` that nothing uses any more.
static void eraseSlice(RewriterBase &rewriter, Value value) {
  auto read = value.getDefiningOp<ReadOp>();
  if (!read || !read->use_empty())
    return;
  Value source = read.getSource();
  rewriter.eraseOp(read);
  eraseSlice(rewriter, source);
}

/// Whether `write` fills, from outside LDS, a buffer that only `loop` reads.
static bool isPrefetchable(scf::ForOp loop, WriteOp write) {
  if (!write.getDest().getDefiningOp<memref::AllocOp>() ||
      !write.getSymbols().empty() ||
      !getLaneLayout(write.getTile().getType()) ||
      !getLayout(write.getTile()).isCyclic)
    return false;
  for (Operation *user : write.getDest().getUsers())
    if (user != write && !(isa<ReadOp>(user) && loop->isAncestor(user)))
      return false;
  Value source = write.getTile();
  while (auto read = source.getDefiningOp<ReadOp>())
    source = read.getSource();
  return loop.isDefinedOutsideOfLoop(source) && source != write.getTile();
}

namespace {

/// Replaces the copies that `promote_to_lds` put into a loop. Slabs are named
/// by how far they are `ahead` of the iteration at the insertion point, which
/// before the loop is the first.
class Pipeliner {
public:
  Pipeliner(RewriterBase &rewriter, scf::ForOp loop)
      : rewriter(rewriter), loop(loop), loc(loop.getLoc()),
        steps(getSize(loop.getUpperBound(), loop)),
        writes(loop.getBody()->getOps<WriteOp>()) {}

  llvm::Error checkLoop() const;
  llvm::Error checkCopies() const;
  void loadOneAhead(int64_t bufferCount);
  void loadTwoAhead();
  void copyAhead(int64_t stages);

private:
  bool isInLoop() const {
    return loop->isAncestor(rewriter.getBlock()->getParentOp());
  }
  SmallVector<Value> getIterationAndSizes() const;
  /// Makes the buffers hold `count` slabs.
  void multiplyBuffers(int64_t count);
  std::pair<AffineMap, SmallVector<Value>>
  selectBuffer(AffineMap map, ValueRange symbols, int64_t ahead) const;
  SmallVector<Value> load(int64_t ahead);
  void store(ValueRange tiles, int64_t ahead);
  void copy(int64_t ahead);
  void eraseOriginals();

  RewriterBase &rewriter;
  mutable scf::ForOp loop;
  Location loc;
  AffineExpr steps;
  SmallVector<WriteOp> writes;
  int64_t buffers = 1;
};

} // namespace

llvm::Error Pipeliner::checkLoop() const {
  if (!steps || !loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel, and count up to a size");
  return llvm::Error::success();
}

llvm::Error Pipeliner::checkCopies() const {
  if (writes.empty() || !isZeroInteger(loop.getLowerBound()) ||
      !isOneInteger(loop.getStep()) ||
      !llvm::all_of(writes,
                    [&](WriteOp write) { return isPrefetchable(loop, write); }))
    return refuse("the loop must have operands promoted to LDS, and be neither "
                  "pipelined nor unrolled yet");
  return llvm::Error::success();
}

SmallVector<Value> Pipeliner::getIterationAndSizes() const {
  SmallVector<Value> operands = {isInLoop() ? loop.getInductionVar()
                                            : loop.getLowerBound()};
  if (!isa<AffineConstantExpr>(steps))
    operands.append(getSizeArguments(loop));
  return operands;
}

std::pair<AffineMap, SmallVector<Value>>
Pipeliner::selectBuffer(AffineMap map, ValueRange oldSymbols,
                        int64_t ahead) const {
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

void Pipeliner::multiplyBuffers(int64_t count) {
  if ((buffers = count) == 1)
    return;
  for (WriteOp write : writes) {
    auto buffer = write.getDest();
    MemRefType type = buffer.getType();
    SmallVector<int64_t> shape = {count};
    llvm::append_range(shape, type.getShape());
    Value(buffer).setType(MemRefType::get(shape, type.getElementType(),
                                          MemRefLayoutAttrInterface(),
                                          type.getMemorySpace()));
    for (Operation *user : llvm::to_vector(buffer.getUsers())) {
      auto read = dyn_cast<ReadOp>(user);
      if (!read)
        continue;
      rewriter.setInsertionPoint(read);
      auto [map, symbols] = selectBuffer(read.getMap(), read.getSymbols(), 0);
      read.setMap(map);
      read.getSymbolsMutable().assign(symbols);
    }
  }
}

/// The last iterations load the last slab again. That hits the cache, and keeps
/// the loop one basic block without a second copy of it.
SmallVector<Value> Pipeliner::load(int64_t ahead) {
  SmallVector<Value> operands = getIterationAndSizes();
  Value slab = operands.front();
  if (ahead > 0)
    slab = affine::AffineMinOp::create(
        rewriter, loc,
        AffineMap::get(1, operands.size() - 1,
                       {rewriter.getAffineDimExpr(0) + ahead, steps - 1},
                       loop.getContext()),
        operands);
  IRMapping mapping;
  mapping.map(loop.getInductionVar(), slab);
  return llvm::map_to_vector(writes, [&](WriteOp write) {
    return cloneProducers(rewriter, loop.getRegion(), write.getTile(), mapping);
  });
}

void Pipeliner::store(ValueRange tiles, int64_t ahead) {
  for (auto [write, tile] : llvm::zip(writes, tiles)) {
    auto [map, symbols] = selectBuffer(write.getMap(), {}, ahead);
    WriteOp::create(rewriter, loc, tile, write.getDest(), map, symbols);
  }
}

void Pipeliner::copy(int64_t ahead) {
  // A long loop is better off with a few needless copies than with a test.
  SmallVector<Value> operands = getIterationAndSizes();
  Value margin;
  if (auto known = dyn_cast<AffineConstantExpr>(steps);
      !known || known.getValue() < 32 * ahead)
    margin = affine::AffineApplyOp::create(
        rewriter, loc,
        AffineMap::get(1, operands.size() - 1,
                       steps - 1 - ahead - rewriter.getAffineDimExpr(0)),
        operands);
  for (auto [write, tile] : llvm::zip(writes, load(ahead))) {
    auto type = cast<RankedTensorType>(tile.getType());
    tile.setType(type.dropEncoding());
    auto [map, symbols] = selectBuffer(write.getMap(), {}, ahead);
    CopyOp::create(rewriter, loc, tile, write.getDest(), map, symbols,
                   getLaneLayout(type), margin);
  }
}

void Pipeliner::eraseOriginals() {
  for (WriteOp write : writes) {
    Value tile = write.getTile();
    rewriter.eraseOp(write);
    eraseSlice(rewriter, tile);
  }
}

void Pipeliner::loadOneAhead(int64_t bufferCount) {
  multiplyBuffers(bufferCount);
  rewriter.setInsertionPoint(loop);
  store(load(0), 0);

  rewriter.setInsertionPoint(writes.front());
  SmallVector<Value> next = load(1);
  rewriter.setInsertionPoint(loop.getBody()->getTerminator());
  store(next, 1);
  eraseOriginals();
}

void Pipeliner::loadTwoAhead() {
  multiplyBuffers(2);
  rewriter.setInsertionPoint(loop);
  SmallVector<Value> first = load(0), second = load(1);
  store(first, 0);

  rewriter.setInsertionPoint(writes.front());
  SmallVector<Value> next = load(2);
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalYields(
      rewriter, second, /*replaceInitOperandUsesInLoop=*/false,
      [&](OpBuilder &, Location, ArrayRef<BlockArgument>) { return next; }));
  // The registers are stored before they are loaded again.
  rewriter.setInsertionPointToStart(loop.getBody());
  store(loop.getRegionIterArgs().take_back(next.size()), 1);
  eraseOriginals();
}

void Pipeliner::copyAhead(int64_t stages) {
  int64_t count = stages;
  if (auto known = dyn_cast<AffineConstantExpr>(steps)) {
    stages = std::min(stages, known.getValue() + 1);
    count = std::min(stages, known.getValue());
  }
  multiplyBuffers(count);
  rewriter.setInsertionPoint(loop);
  for (int64_t ahead = 0; ahead < stages - 1; ++ahead)
    copy(ahead);

  rewriter.setInsertionPoint(writes.front());
  WaitOp::create(rewriter, loc, (stages - 2) * writes.size());
  copy(stages - 1);
  rewriter.setInsertionPointAfter(loop);
  WaitOp::create(rewriter, loc, 0U);
  eraseOriginals();
}

llvm::Error autosched::pipeline(RewriterBase &rewriter, scf::ForOp loop,
                                int64_t stages, int64_t buffers) {
  Pipeliner pipeliner(rewriter, loop);
  if (llvm::Error error = pipeliner.checkLoop())
    return error;
  if (stages < 1 || stages > 3)
    return refuse("a pipeline has 1 to 3 stages, not {0}", stages);
  if (buffers < std::max<int64_t>(stages - 1, 1) ||
      buffers > std::min<int64_t>(stages, 2))
    return refuse("{0} stages cannot use {1} buffers", stages, buffers);
  if (stages == 1)
    return llvm::Error::success();
  if (llvm::Error error = pipeliner.checkCopies())
    return error;
  if (stages == 2)
    pipeliner.loadOneAhead(buffers);
  else
    pipeliner.loadTwoAhead();
  return llvm::Error::success();
}

llvm::Error autosched::pipelineAsync(RewriterBase &rewriter, scf::ForOp loop,
                                     int64_t stages) {
  constexpr int64_t kMaxStages = 16;
  Pipeliner pipeliner(rewriter, loop);
  if (llvm::Error error = pipeliner.checkLoop())
    return error;
  if (stages < 2 || stages > kMaxStages)
    return refuse("an asynchronous pipeline has 2 to {0} stages, not {1}",
                  kMaxStages, stages);
  if (llvm::Error error = pipeliner.checkCopies())
    return error;
  pipeliner.copyAhead(stages);
  return llvm::Error::success();
}
