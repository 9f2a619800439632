//===- SplitReduction.cpp - Share a reduction among workgroups or threads -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Combiner.h"
#include "Builders.h"
#include "MaskReduction.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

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
  AffineExpr length;
  /// Iterations that go to one part in a row.
  AffineExpr granule;
};

} // namespace

void autosched::dropOverflowFlags(GenericOp op) {
  for (Value result : op.getBody()->getTerminator()->getOperands())
    llvm::TypeSwitch<Operation *>(result.getDefiningOp())
        .Case<arith::AddIOp, arith::MulIOp>([](auto update) {
          update.setOverflowFlags(arith::IntegerOverflowFlags::none);
        });
}

static Extents prepend(int64_t size, Value tensor) {
  Extents shape = {getAffineConstantExpr(size, tensor.getContext())};
  shape.append(getExtents(tensor));
  return shape;
}

/// Creates `op` with the part as a new first loop, and as a new first dimension
/// of what it indexes.
static GenericOp createPartial(OpBuilder &builder, GenericOp op,
                               const Dealing &dealing, ArrayRef<Value> fills,
                               ValueRange inits) {
  dropOverflowFlags(op);
  Signature signature(op);
  AffineExpr part = builder.getAffineDimExpr(0);
  SmallVector<Value> sizes = getSizeArguments(op);
  for (auto [i, operand, map, fill] :
       llvm::enumerate(signature.operands, signature.maps, fills)) {
    std::optional<unsigned> dim =
        map.getResultPosition(builder.getAffineDimExpr(dealing.loop));
    map = map.shiftDims(1);
    if (dim || i >= signature.numInputs)
      map = map.insertResult(part, 0);
    if (!dim)
      continue;
    Extents shape = prepend(dealing.parts, operand);
    SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
    shape[*dim + 1] = dealing.length;
    AffineExpr &index = indices[*dim + 1];
    AffineExpr granule = dealing.granule;
    if (granule != dealing.length)
      index =
          index.floorDiv(granule) * granule * dealing.parts + index % granule;
    index = part * granule + index;
    operand = createRead(builder, op.getLoc(), operand, shape,
                         ArrayRef(indices).drop_front(), sizes, fill);
  }
  llvm::copy(inits, signature.operands.begin() + signature.numInputs);
  signature.iterators.insert(signature.iterators.begin(),
                             IteratorType::parallel);
  return signature.create(builder, op);
}

/// Returns the loop to cut, if `op` may be cut.
static llvm::Expected<unsigned> findRegroupableLoop(LinalgOp op) {
  if (llvm::Error error = checkTileable(op))
    return std::move(error);
  llvm::Expected<unsigned> loop = findReductionLoop(op);
  if (!loop)
    return loop;
  if (llvm::Error error = checkRegroupable(op))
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
  Combiner combiner = llvm::cantFail(Combiner::match(op));
  AffineExpr extent = getLoopExtents(op)[*loop];
  AffineExpr length = extent.ceilDiv(ways * granule) * granule;
  // The last parts of a dynamic reduction may be empty.
  auto needed = dyn_cast<AffineConstantExpr>(extent.ceilDiv(length));
  int64_t parts = needed ? needed.getValue() : ways;
  SmallVector<Value> fills(op.getNumOperands());
  if (length * parts != extent)
    op = maskReduction(rewriter, op, *loop, fills);

  Extents shape = prepend(parts, op.getResult(0));
  auto neutrals =
      llvm::map_to_vector(combiner.getNeutrals(), [&](TypedAttr neutral) {
        return createSplat(rewriter, op.getLoc(), shape, neutral);
      });
  GenericOp partial = createPartial(
      rewriter, op, {*loop, parts, length, length}, fills, neutrals);
  GenericOp combine = combiner.createFold(
      rewriter, op.getLoc(), partial.getResults(), op.getOutputs());
  replaceAndErase(rewriter, op, combine.getResults());
  return SplitReduction{partial, combine};
}

/// Returns the loops around `op`, innermost first, if all that they carry is
/// its accumulators and nothing else touches those.
static llvm::Expected<SmallVector<scf::ForOp>> getCarryingLoops(LinalgOp op) {
  SmallVector<scf::ForOp> loops;
  ValueRange inits = op.getDpsInits(), results = op->getResults();
  auto hasOneUse = [](Value value) { return value.hasOneUse(); };
  for (auto loop = op->getParentOfType<scf::ForOp>(); loop;
       loop = loop->getParentOfType<scf::ForOp>()) {
    // An asynchronous pipeline adds its tokens.
    size_t tiles =
        llvm::count_if(loop.getResultTypes(), llvm::IsaPred<TensorType>);
    if (!llvm::equal(loop.getRegionIterArgs().take_front(tiles), inits) ||
        !llvm::equal(loop.getYieldedValues().take_front(tiles), results) ||
        !llvm::all_of(inits, hasOneUse) || !llvm::all_of(results, hasOneUse))
      return refuse("the loops around the op must carry just its results");
    loops.push_back(loop);
    inits = loop.getInitArgs().take_front(tiles);
    results = loop.getResults().take_front(tiles);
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
  int64_t extent = toShape(getLoopExtents(op))[*loop];
  if (ShapedType::isDynamic(extent))
    return refuse(
        "a dynamic reduction can be sliced only after tile_reduction");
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
  Extents sizes =
      toExtents({length, slicing.granule.value_or(length)}, op.getContext());
  return Dealing{*loop, slicing.ways, sizes[0], sizes[1]};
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
  Combiner combiner = llvm::cantFail(Combiner::match(op));
  Operation *outermost = loops->empty() ? op.getOperation() : loops->back();
  MutableArrayRef<OpOperand> entries =
      outermost->getOpOperands()
          .take_back(outermost->getNumResults())
          .take_front(op.getNumResults());
  auto inits =
      llvm::map_to_vector(entries, [](OpOperand &use) { return use.get(); });
  SmallVector<std::pair<OpOperand *, unsigned>> resultUses;
  for (OpResult result : outermost->getResults().take_front(entries.size()))
    for (OpOperand &use : result.getUses())
      resultUses.emplace_back(&use, result.getResultNumber());

  rewriter.setInsertionPoint(outermost);
  Extents shape = prepend(slicing.ways, inits.front());
  for (auto [i, entry, neutral] :
       llvm::enumerate(entries, combiner.getNeutrals())) {
    Value init =
        createRead(rewriter, loc, createSplat(rewriter, loc, shape, neutral),
                   shape, getDims(op.getContext(), shape.size()));
    rewriter.modifyOpInPlace(outermost, [&] {
      entry.set(init);
      for (scf::ForOp loop : *loops) {
        loop.getRegionIterArg(i).setType(init.getType());
        loop.getResult(i).setType(init.getType());
      }
    });
  }
  rewriter.setInsertionPoint(op);
  GenericOp partial =
      createPartial(rewriter, op, *dealing,
                    SmallVector<Value>(op.getNumOperands()), op.getOutputs());
  Operation *last = loops->empty() ? partial.getOperation() : outermost;
  replaceAndErase(rewriter, op, partial.getResults());

  rewriter.setInsertionPointAfter(last);
  ValueRange parts = last->getResults().take_front(inits.size());
  if (slicing.lanes > 1)
    parts = combiner.createReduce(rewriter, loc, parts, slicing.lanes);
  // Initial values that are loaded this late take no registers in the loop.
  for (Value init : inits)
    if (auto read = init.getDefiningOp<ReadOp>();
        read && read->use_empty() &&
        !isa<MemRefType>(read.getSource().getType()))
      rewriter.moveOpBefore(read, rewriter.getBlock(),
                            rewriter.getInsertionPoint());
  GenericOp combine = combiner.createFold(rewriter, loc, parts, inits);
  for (auto [use, number] : resultUses)
    rewriter.modifyOpInPlace(use->getOwner(),
                             [&] { use->set(combine.getResult(number)); });
  return SplitReduction{partial, combine};
}
