//===- Loops.cpp - Pipelines and unrolls a kernel's loops -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

static llvm::Expected<int64_t> getTripCount(scf::ForOp loop) {
  if (!loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel");
  std::optional<APInt> count = loop.getStaticTripCount();
  if (!count || count->isZero())
    return refuse("the loop must have a constant number of iterations");
  return count->getSExtValue();
}

/// Clones `value`'s producers that lie in `loop`, and returns its clone.
static Value cloneSlice(OpBuilder &builder, scf::ForOp loop, Value value,
                        IRMapping &mapping) {
  Operation *producer = value.getDefiningOp();
  if (producer && !mapping.contains(value) && loop->isAncestor(producer)) {
    for (Value operand : producer->getOperands())
      cloneSlice(builder, loop, operand, mapping);
    builder.clone(*producer, mapping);
  }
  return mapping.lookupOrDefault(value);
}

/// Erases the producers of `value` that nothing uses any more.
static void eraseSlice(RewriterBase &rewriter, Value value) {
  auto read = value.getDefiningOp<ReadOp>();
  if (!read || !read->use_empty())
    return;
  Value source = read.getSource();
  rewriter.eraseOp(read);
  eraseSlice(rewriter, source);
}

/// Makes `access` use half `(iteration + ahead) mod 2` of a doubled buffer.
template <typename AccessOp>
static void selectHalf(AccessOp access, Value iteration, int64_t ahead) {
  AffineMap map = access.getMap();
  AffineExpr half = getAffineConstantExpr(ahead, map.getContext());
  if (iteration) {
    half = getAffineSymbolExpr(map.getNumSymbols(), map.getContext()) + half;
    access.getSymbolsMutable().append(iteration);
  }
  SmallVector<AffineExpr> indices = {half % 2};
  llvm::append_range(indices, map.getResults());
  access.setMap(AffineMap::get(map.getNumDims(), access.getSymbols().size(),
                               indices, map.getContext()));
}

static void doubleBuffer(scf::ForOp loop, Value buffer) {
  auto type = cast<MemRefType>(buffer.getType());
  SmallVector<int64_t> shape = {2};
  llvm::append_range(shape, type.getShape());
  buffer.setType(MemRefType::get(shape, type.getElementType(),
                                 MemRefLayoutAttrInterface(),
                                 type.getMemorySpace()));
  for (Operation *user : llvm::to_vector(buffer.getUsers())) {
    if (auto read = dyn_cast<ReadOp>(user))
      selectHalf(read, loop.getInductionVar(), 0);
    else if (loop->isAncestor(user))
      selectHalf(cast<WriteOp>(user), loop.getInductionVar(), 1);
    else
      selectHalf(cast<WriteOp>(user), Value(), 0);
  }
}

/// Whether `write` fills, from outside LDS, a buffer that only `loop` reads.
static bool isPrefetchable(scf::ForOp loop, WriteOp write) {
  if (!write.getDest().getDefiningOp<memref::AllocOp>() ||
      !write.getSymbols().empty())
    return false;
  for (Operation *user : write.getDest().getUsers())
    if (user != write && !(isa<ReadOp>(user) && loop->isAncestor(user)))
      return false;
  Value source = write.getTile();
  while (auto read = source.getDefiningOp<ReadOp>())
    source = read.getSource();
  return loop.isDefinedOutsideOfLoop(source);
}

llvm::Error autosched::pipeline(RewriterBase &rewriter, scf::ForOp loop,
                                int64_t stages, int64_t buffers) {
  AffineExpr steps = getSize(loop.getUpperBound(), loop);
  if (!steps || !loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel, and count up to a size");
  if (stages < 1 || stages > 2)
    return refuse("a pipeline has 1 or 2 stages, not {0}", stages);
  if (buffers < 1 || buffers > stages)
    return refuse("{0} stages cannot use {1} buffers", stages, buffers);
  if (stages == 1)
    return llvm::Error::success();
  auto barriers = llvm::to_vector(loop.getBody()->getOps<gpu::BarrierOp>());
  auto writes = llvm::to_vector(loop.getBody()->getOps<WriteOp>());
  if (barriers.size() != 2 || writes.empty() ||
      !isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      !llvm::all_of(writes, [&](WriteOp write) {
        return write->isBeforeInBlock(barriers[1]) &&
               isPrefetchable(loop, write);
      }))
    return refuse("the loop must have operands promoted to LDS, and be neither "
                  "pipelined nor unrolled yet");

  Location loc = loop.getLoc();
  auto load = [&](Value iteration) {
    IRMapping mapping;
    mapping.map(loop.getInductionVar(), iteration);
    return llvm::map_to_vector(writes, [&](WriteOp write) {
      return cloneSlice(rewriter, loop, write.getTile(), mapping);
    });
  };
  auto store = [&](ArrayRef<Value> tiles) {
    for (auto [write, tile] : llvm::zip(writes, tiles))
      WriteOp::create(rewriter, loc, tile, write.getDest(), write.getMap(),
                      ValueRange());
    gpu::BarrierOp::create(rewriter, loc);
  };

  rewriter.setInsertionPoint(loop);
  store(load(loop.getLowerBound()));

  // The last iteration loads its own slab again. That hits the cache, and keeps
  // the loop one basic block without a second copy of it.
  rewriter.setInsertionPoint(barriers[0]);
  AffineExpr iteration = rewriter.getAffineDimExpr(0);
  SmallVector<Value> operands = {loop.getInductionVar()};
  if (!isa<AffineConstantExpr>(steps))
    operands.append(getSizeArguments(loop));
  auto nextMap = AffineMap::get(1, operands.size() - 1,
                                {iteration + 1, steps - 1}, loop.getContext());
  SmallVector<Value> next =
      load(affine::AffineMinOp::create(rewriter, loc, nextMap, operands));
  rewriter.setInsertionPoint(loop.getBody()->getTerminator());
  if (buffers == 1)
    gpu::BarrierOp::create(rewriter, loc);
  store(next);

  for (gpu::BarrierOp barrier : barriers)
    rewriter.eraseOp(barrier);
  for (WriteOp write : writes) {
    Value tile = write.getTile(), buffer = write.getDest();
    rewriter.eraseOp(write);
    eraseSlice(rewriter, tile);
    if (buffers == 2)
      doubleBuffer(loop, buffer);
  }
  return llvm::Error::success();
}

llvm::Error autosched::unroll(RewriterBase &rewriter, scf::ForOp loop,
                              int64_t factor) {
  constexpr int64_t kMaxFactor = 256;
  llvm::Expected<int64_t> steps = getTripCount(loop);
  if (!steps)
    return steps.takeError();
  if (factor < 1 || std::min(factor, *steps) > kMaxFactor)
    return refuse("the factor must be from 1 to {0}, but is {1}", kMaxFactor,
                  factor);
  if (failed(loopUnrollByFactor(loop, std::min(factor, *steps))))
    return refuse("the loop cannot be unrolled");
  return llvm::Error::success();
}
