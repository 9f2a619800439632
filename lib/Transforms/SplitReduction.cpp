//===- SplitReduction.cpp - Share a reduction among workgroups or threads -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Reduction.h"
#include "Tiles.h"
#include "autosched/Transforms/Analysis.h"
#include "autosched/Transforms/Schedule.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;
using utils::IteratorType;

namespace {

/// How the iterations of a reduction loop are dealt to parts.
struct Dealing {
  unsigned loop;
  int64_t parts;
  /// Of each part.
  int64_t length;
  /// Iterations that go to one part in a row.
  int64_t granule;
};

/// Creates ops that fold partial results as an op's body does.
class Folder {
public:
  explicit Folder(GenericOp op);

  TypedAttr getNeutral() const { return neutral; }

  /// Folds `input` into `init`: its first dimension, if it has one more.
  GenericOp create(OpBuilder &builder, Value input, Value init) const;

private:
  OwningOpRef<Operation *> combiner;
  TypedAttr neutral;
};

} // namespace

Folder::Folder(GenericOp op) {
  Operation *original = llvm::cantFail(getCombiner(op));
  // A promise that the whole sum does not overflow says nothing of its parts.
  if (auto flagged = dyn_cast<arith::AddIOp>(original))
    flagged.setOverflowFlags(arith::IntegerOverflowFlags::none);
  if (auto flagged = dyn_cast<arith::MulIOp>(original))
    flagged.setOverflowFlags(arith::IntegerOverflowFlags::none);
  neutral = getNeutralElement(original);
  combiner = original->clone();
  (*combiner)->setOperands({});
}

GenericOp Folder::create(OpBuilder &builder, Value input, Value init) const {
  unsigned rank = cast<ShapedType>(init.getType()).getRank();
  unsigned loops = cast<ShapedType>(input.getType()).getRank();
  SmallVector<AffineExpr> indices = getDims(builder.getContext(), loops);
  std::rotate(indices.begin(), indices.begin() + rank, indices.end());
  auto inputMap = AffineMap::get(loops, 0, indices, builder.getContext());
  SmallVector<IteratorType> iterators(rank, IteratorType::parallel);
  iterators.resize(loops, IteratorType::reduction);
  return GenericOp::create(
      builder, combiner.get()->getLoc(), init.getType(), input, init,
      ArrayRef{inputMap, inputMap.getSliceMap(loops - rank, rank)}, iterators,
      [&](OpBuilder &nested, Location loc, ValueRange arguments) {
        Operation *fold = nested.clone(*combiner.get());
        fold->setOperands({arguments[1], arguments[0]});
        linalg::YieldOp::create(nested, loc, fold->getResults());
      });
}

static SmallVector<int64_t> prepend(int64_t size, Value tensor) {
  SmallVector<int64_t> shape = {size};
  llvm::append_range(shape, cast<ShapedType>(tensor.getType()).getShape());
  return shape;
}

/// Creates `op` with the part as a new first loop, and as a new first dimension
/// of what it indexes.
static GenericOp createPartial(OpBuilder &builder, GenericOp op,
                               const Dealing &dealing, ArrayRef<Value> fills,
                               Value init) {
  Signature signature(op);
  AffineExpr part = builder.getAffineDimExpr(0);
  for (auto [i, operand, map, fill] :
       llvm::enumerate(signature.operands, signature.maps, fills)) {
    std::optional<unsigned> dim =
        map.getResultPosition(builder.getAffineDimExpr(dealing.loop));
    map = map.shiftDims(1);
    if (dim || i >= signature.numInputs)
      map = map.insertResult(part, 0);
    if (!dim)
      continue;
    SmallVector<int64_t> shape = prepend(dealing.parts, operand);
    SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
    shape[*dim + 1] = dealing.length;
    AffineExpr &index = indices[*dim + 1];
    int64_t granule = dealing.granule;
    if (granule < dealing.length)
      index =
          index.floorDiv(granule) * granule * dealing.parts + index % granule;
    index = part * granule + index;
    operand = createRead(builder, op.getLoc(), operand, shape,
                         ArrayRef(indices).drop_front(), {}, fill);
  }
  signature.operands.back() = init;
  signature.iterators.insert(signature.iterators.begin(),
                             IteratorType::parallel);
  return signature.create(builder, op);
}

/// Returns the loop to cut, if `op` may be cut.
static llvm::Expected<unsigned> findRegroupableLoop(LinalgOp op) {
  if (llvm::Error error = checkTileable(op))
    return std::move(error);
  llvm::Expected<unsigned> loop = findReductionLoop(op);
  if (loop)
    if (llvm::Error error = getCombiner(op).takeError())
      return std::move(error);
  return loop;
}

llvm::Expected<SplitReduction> autosched::splitReduction(RewriterBase &rewriter,
                                                         LinalgOp target,
                                                         int64_t ways,
                                                         int64_t granule) {
  if (llvm::Error error = checkOutsideKernel(target))
    return std::move(error);
  if (llvm::Error error = checkSizes("the number of ways", ways))
    return std::move(error);
  if (llvm::Error error = checkSizes("the granule", granule))
    return std::move(error);
  llvm::Expected<unsigned> loop = findRegroupableLoop(target);
  if (!loop)
    return loop.takeError();

  GenericOp op = normalize(rewriter, target);
  Folder folder(op);
  int64_t extent = op.getStaticLoopRanges()[*loop];
  int64_t length =
      llvm::divideCeilSigned(llvm::divideCeilSigned(extent, ways), granule) *
      granule;
  int64_t parts = llvm::divideCeilSigned(extent, length);
  SmallVector<Value> fills(op.getNumOperands());
  if (parts * length != extent)
    op = maskReduction(rewriter, op, *loop, fills);

  Value init = op.getOutputs().front();
  Value neutral = createSplat(rewriter, op.getLoc(), prepend(parts, init),
                              folder.getNeutral());
  GenericOp partial = createPartial(
      rewriter, op, {*loop, parts, length, length}, fills, neutral);
  GenericOp combine = folder.create(rewriter, partial.getResult(0), init);
  replaceAndErase(rewriter, op, combine.getResults());
  return SplitReduction{partial, combine};
}

/// Returns the loops around `op`, innermost first, if all that they carry is
/// its accumulator and nothing else touches that.
static llvm::Expected<SmallVector<scf::ForOp>> getCarryingLoops(LinalgOp op) {
  SmallVector<scf::ForOp> loops;
  Value init = op.getDpsInits().front(), result = op->getResult(0);
  for (auto loop = op->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>()) {
    if (loop.getNumResults() != 1 || loop.getRegionIterArg(0) != init ||
        loop.getYieldedValues().front() != result || !init.hasOneUse() ||
        !result.hasOneUse())
      return refuse("the loops around the op must carry just its result");
    loops.push_back(loop);
    init = loop.getInitArgs().front();
    result = loop.getResult(0);
  }
  return loops;
}

static llvm::Expected<Dealing> getSlices(LinalgOp op, const Slicing &slicing) {
  llvm::Expected<unsigned> loop = findRegroupableLoop(op);
  if (!loop)
    return loop.takeError();
  int64_t granule = slicing.granule.value_or(1);
  if (llvm::Error error =
          checkSizes("the ways and the granule", {slicing.ways, granule}))
    return std::move(error);
  int64_t extent = op.getStaticLoopRanges()[*loop];
  if (extent % (slicing.ways * granule) != 0)
    return refuse("{0} slices with a granule of {1} do not divide a reduction "
                  "of {2}",
                  slicing.ways, granule, extent);
  if (slicing.lanes < 1 || !llvm::isPowerOf2_64(slicing.lanes) ||
      slicing.ways % slicing.lanes != 0)
    return refuse("the lanes must be a power of two that divides {0} slices, "
                  "but are {1}",
                  slicing.ways, slicing.lanes);
  int64_t length = extent / slicing.ways;
  return Dealing{*loop, slicing.ways, length, slicing.granule.value_or(length)};
}

llvm::Expected<SplitReduction>
autosched::sliceReduction(RewriterBase &rewriter, LinalgOp target,
                          const Slicing &slicing) {
  if (llvm::Error error = checkInsideKernel(target))
    return std::move(error);
  if (getLaneLayout(target->getResult(0).getType()))
    return refuse("the op is already bound to threads");
  llvm::Expected<Dealing> dealing = getSlices(target, slicing);
  if (!dealing)
    return dealing.takeError();
  llvm::Expected<SmallVector<scf::ForOp>> loops = getCarryingLoops(target);
  if (!loops)
    return loops.takeError();

  GenericOp op = normalize(rewriter, target);
  Location loc = op.getLoc();
  Folder folder(op);
  Operation *outermost = loops->empty() ? op.getOperation() : loops->back();
  OpOperand &entry = outermost->getOpOperands().back();
  Value init = entry.get(), result = outermost->getResult(0);
  SmallVector<OpOperand *> resultUses(
      llvm::make_pointer_range(result.getUses()));

  rewriter.setInsertionPoint(outermost);
  SmallVector<int64_t> shape = prepend(slicing.ways, init);
  SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
  Value neutral = createRead(
      rewriter, loc, createSplat(rewriter, loc, shape, folder.getNeutral()),
      shape, indices);
  entry.set(neutral);
  for (scf::ForOp loop : *loops) {
    loop.getRegionIterArg(0).setType(neutral.getType());
    loop.getResult(0).setType(neutral.getType());
  }
  rewriter.setInsertionPoint(op);
  GenericOp partial = createPartial(rewriter, op, *dealing,
                                    SmallVector<Value>(op.getNumOperands()),
                                    op.getOutputs()[0]);
  Value parts = loops->empty() ? partial.getResult(0) : result;
  replaceAndErase(rewriter, op, partial.getResults());

  rewriter.setInsertionPointAfterValue(parts);
  for (int64_t mask = 1; mask < slicing.lanes; mask *= 2)
    parts = folder
                .create(rewriter, ShuffleOp::create(rewriter, loc, parts, mask),
                        parts)
                .getResult(0);
  shape.front() /= slicing.lanes;
  Value buffer =
      allocateLds(rewriter, partial, shape, folder.getNeutral().getType());
  auto identity =
      AffineMap::get(shape.size(), 0, indices, rewriter.getContext());
  WriteOp::create(rewriter, loc, parts, buffer,
                  identity.replace(indices[0],
                                   indices[0].floorDiv(slicing.lanes),
                                   shape.size(), 0),
                  ValueRange());
  gpu::BarrierOp::create(rewriter, loc);

  // Initial values that are loaded this late take no registers in the loop.
  if (auto read = init.getDefiningOp<ReadOp>();
      read && read->use_empty() && !isa<MemRefType>(read.getSource().getType()))
    rewriter.moveOpBefore(read, rewriter.getBlock(),
                          rewriter.getInsertionPoint());
  GenericOp combine = folder.create(
      rewriter, createRead(rewriter, loc, buffer, shape, indices), init);
  for (OpOperand *use : resultUses)
    use->set(combine.getResult(0));
  return SplitReduction{partial, combine};
}
