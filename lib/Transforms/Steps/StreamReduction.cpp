//===- StreamReduction.cpp - Stream-K -------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The last tiles of a kernel give their loops' iterations to a kernel before
// it. Laid end to end, those are cut into equal ranges, one for each workgroup.
// A range meets each of its tiles in a segment, whose partial result goes to a
// workspace. The tile's own workgroup then folds its segments in their order,
// so no workgroup waits for another, and runs repeat bit for bit.
//
// A tile keeps its first iteration, so that all tiles run the same code.
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Combiner.h"
#include "Builders.h"
#include "Grid.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

namespace {

class Streamer {
public:
  Streamer(RewriterBase &rewriter, GenericOp step, Combiner combiner,
           const Streaming &streaming);

  TiledReduction run();

private:
  TiledReduction createPartialKernel();
  TiledReduction createSegment(IndexBuilder &indices, AffineExpr range,
                               AffineExpr tile);
  void foldSegments(ValueRange workspaces);

  bool isStatic() const { return isa<AffineConstantExpr>(allTiles); }
  /// Each segment has a later range or a later tile than the one before it.
  static AffineExpr getSlot(AffineExpr range, AffineExpr tile) {
    return range + tile;
  }
  /// The indices of a tile's elements in the slot that is the first symbol.
  SmallVector<AffineExpr> getSlotIndices() const;

  RewriterBase &rewriter;
  GenericOp step;
  Combiner combiner;
  Location loc;
  scf::ForOp loop;
  KernelOp kernel;
  ArrayRef<int64_t> shape;
  /// The position in `kernel`'s grid.
  Value number;
  AffineExpr allTiles;
  /// If a dynamic grid has fewer, the first of these do not exist.
  int64_t tiles;
  /// The iterations that a tile gives away, the room that it has for them when
  /// they are laid end to end, and the iterations of a range. A dynamic loop
  /// has room for one more, so that no divisor is 0 while there is work.
  AffineExpr given, room, length;
  int64_t ranges;
};

} // namespace

/// Returns `index`, or 0 if that is more.
static AffineExpr createNatural(IndexBuilder &indices, AffineExpr index) {
  return -indices.add(indices.createMin({-index, indices.get(0)}));
}

Streamer::Streamer(RewriterBase &rewriter, GenericOp step, Combiner combiner,
                   const Streaming &streaming)
    : rewriter(rewriter), step(step), combiner(std::move(combiner)),
      loc(step.getLoc()), loop(cast<scf::ForOp>(step->getParentOp())),
      kernel(cast<KernelOp>(loop->getParentOp())),
      shape(getShape(step.getResult(0))), allTiles(countTiles(kernel)),
      tiles(streaming.tiles), given(getSize(loop.getUpperBound(), loop) - 1),
      room(isa<AffineConstantExpr>(given) ? given : given + 1),
      length((room * tiles).ceilDiv(streaming.workgroups)),
      ranges(streaming.workgroups) {
  if (auto fixed = dyn_cast<AffineConstantExpr>((room * tiles).ceilDiv(length)))
    ranges = fixed.getValue();
}

SmallVector<AffineExpr> Streamer::getSlotIndices() const {
  SmallVector<AffineExpr> indices = {rewriter.getAffineSymbolExpr(0)};
  indices.append(getDims(rewriter.getContext(), shape.size()));
  return indices;
}

TiledReduction Streamer::createSegment(IndexBuilder &indices, AffineExpr range,
                                       AffineExpr tile) {
  IRMapping mapping;
  AffineExpr own = tile + allTiles - tiles;
  mapping.map(number, isStatic()
                          ? indices.createMin({own, allTiles - 1})
                          : indices.createMin(createNatural(indices, own)));
  visitUsedValuesDefinedAbove(loop.getRegion(), [&](OpOperand *use) {
    cloneProducers(rewriter, kernel.getRegion(), use->get(), mapping);
  });
  auto neutrals =
      llvm::map_to_vector(combiner.getNeutrals(), [&](TypedAttr neutral) {
        Extents extents = toExtents(shape, rewriter.getContext());
        return createRead(rewriter, loc,
                          createSplat(rewriter, loc, extents, neutral), shape,
                          getDims(rewriter.getContext(), shape.size()));
      });

  // Counted from the first iteration that the tile gives away.
  AffineExpr rangeStart = range * length - tile * room;
  AffineExpr start = createNatural(indices, rangeStart);
  scf::ForOp segment = indices.createLoop(
      {rangeStart + length - start, given - start}, neutrals);
  mapping.map(loop.getInductionVar(),
              indices.createMin(
                  {start + indices.add(segment.getInductionVar()) + 1, given}));
  mapping.map(loop.getRegionIterArgs(), segment.getRegionIterArgs());
  for (Operation &op : *loop.getBody())
    rewriter.clone(op, mapping);
  rewriter.setInsertionPointAfter(segment);
  return {cast<GenericOp>(mapping.lookup(step.getOperation())), segment};
}

TiledReduction Streamer::createPartialKernel() {
  SmallVector<int64_t> slots = {ranges + tiles - 1};
  llvm::append_range(slots, shape);
  auto types = llvm::map_to_vector(step.getResults(), [&](Value sum) -> Type {
    return RankedTensorType::get(slots, getElementTypeOrSelf(sum));
  });
  rewriter.setInsertionPoint(kernel);
  auto partial = KernelOp::create(rewriter, loc, types, ranges);
  rewriter.setInsertionPointToStart(partial.getBody());

  IndexBuilder indices(rewriter, loc);
  AffineExpr range = indices.add(partial.getPosition().front());
  AffineExpr first = (range * length).floorDiv(room);
  AffineExpr last = (range * length + length - 1).floorDiv(room);
  Extents counts = {last + 1 - first, tiles - first};
  // An empty grid has nothing that could be read.
  if (!isStatic())
    counts.push_back(
        indices.add(indices.createMin({allTiles, indices.get(1)})) * tiles);
  if (room != given)
    counts.push_back(room * tiles);
  scf::ForOp segments = indices.createLoop(counts);
  AffineExpr tile = first + indices.add(segments.getInductionVar());
  TiledReduction segment = createSegment(indices, range, tile);

  Value slot =
      indices.createMin({getSlot(range, tile), indices.get(slots.front() - 1)});
  auto map =
      AffineMap::get(shape.size(), 1, getSlotIndices(), rewriter.getContext());
  for (auto [sum, workspace] :
       llvm::zip(segment.loop.getResults(), partial.getBuffers()))
    WriteOp::create(rewriter, loc, sum, workspace, map, slot);
  scf::YieldOp::create(rewriter, loc);
  return segment;
}

void Streamer::foldSegments(ValueRange workspaces) {
  rewriter.setInsertionPoint(loop);
  IndexBuilder indices(rewriter, loc);
  AffineExpr shifted = indices.add(number) + tiles;
  AffineExpr isStreamed = shifted.floorDiv(allTiles), tile = shifted % allTiles;
  if (!isStatic()) {
    isStreamed = indices.add(indices.createMin(
        {createNatural(indices, shifted + 1 - allTiles), indices.get(1)}));
    tile = indices.add(indices.createMin(
        {createNatural(indices, shifted - allTiles), indices.get(tiles - 1)}));
  }
  Extents mostKept = {given + 1 - isStreamed * given};
  if (room != given)
    mostKept.push_back(room);
  Value kept = indices.createMin(mostKept);

  AffineExpr first = (tile * room).floorDiv(length);
  AffineExpr last = (tile * room + given - 1).floorDiv(length);
  scf::ForOp segments = indices.createLoop(
      {last + 1 - first, isStreamed * given}, loop.getInitArgs());
  Value slot = indices.createMin(
      {getSlot(first + indices.add(segments.getInductionVar()), tile),
       indices.get(getShape(workspaces.front()).front() - 1)});
  auto parts = llvm::map_to_vector(workspaces, [&](Value workspace) {
    return createRead(rewriter, loc, workspace, shape, getSlotIndices(), slot);
  });
  GenericOp fold =
      combiner.createFold(rewriter, loc, parts, segments.getRegionIterArgs());
  scf::YieldOp::create(rewriter, loc, fold.getResults());

  rewriter.modifyOpInPlace(loop, [&] {
    loop.setUpperBound(kept);
    loop.getInitArgsMutable().assign(segments.getResults());
  });
}

TiledReduction Streamer::run() {
  dropOverflowFlags(step);
  number = flattenGrid(rewriter, kernel);
  TiledReduction segment = createPartialKernel();
  foldSegments(segment.loop->getParentOfType<KernelOp>().getResults());
  return segment;
}

/// Refuses unless `op` is as `tile_reduction` has left it.
static llvm::Error checkFreshStep(linalg::LinalgOp op, KernelOp kernel) {
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  if (!loop || loop->getParentOp() != kernel || !isa<GenericOp>(*op) ||
      !llvm::equal(loop.getRegionIterArgs(), op.getDpsInits()) ||
      !llvm::equal(loop.getYieldedValues(), op->getResults()) ||
      !llvm::all_of(loop.getRegionIterArgs(),
                    [](Value sum) { return sum.hasOneUse(); }))
    return refuse("the op must be the step of a kernel's one reduction loop");
  if (kernel.getThreads() || !kernel.getOps<memref::AllocOp>().empty())
    return refuse("the kernel must not have LDS or threads yet");
  AffineExpr count = getSize(loop.getUpperBound(), loop);
  if (!count || getConstantIntValue(loop.getUpperBound()).value_or(2) < 2 ||
      !isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()))
    return refuse("the loop must count to a size, or a constant of at least 2");
  return llvm::Error::success();
}

llvm::Expected<TiledReduction>
autosched::streamReduction(RewriterBase &rewriter, linalg::LinalgOp op,
                           const Streaming &streaming) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return std::move(error);
  if (llvm::Error error = checkSizes("the tiles", streaming.tiles))
    return std::move(error);
  if (llvm::Error error = checkSizes("the workgroups", streaming.workgroups))
    return std::move(error);
  if (auto tiles = dyn_cast<AffineConstantExpr>(countTiles(kernel));
      tiles && streaming.tiles > tiles.getValue())
    return refuse("{0} tiles cannot be streamed, since the kernel has {1}",
                  streaming.tiles, tiles.getValue());
  if (llvm::Error error = checkFreshStep(op, kernel))
    return std::move(error);
  llvm::Expected<Combiner> combiner = Combiner::match(op);
  if (!combiner)
    return combiner.takeError();
  return Streamer(rewriter, cast<GenericOp>(*op), std::move(*combiner),
                  streaming)
      .run();
}
