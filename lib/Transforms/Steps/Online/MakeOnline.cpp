//===- MakeOnline.cpp - Computes a softmax in the loop that reads it ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../Analysis/View.h"
#include "../Masks.h"
#include "OnlineSoftmax.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

namespace {

/// The logits of a block are `scale` times the tile of `source`, or -inf where
/// one of the `margins` is negative.
struct Logits {
  TileSource source;
  SmallVector<AffineExpr> margins;
  double scale = 1;
  /// The margins' symbols after those of `source`.
  SmallVector<Value> loaded;
};

} // namespace

/// Whether `op` is the only work of `loop`, and has its weights as rows x k.
static bool isWholeStep(LinalgOp op, scf::ForOp loop) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  return loop && isa<KernelOp>(loop->getParentOp()) && isPlainProduct(op) &&
         isMemoryEffectFree(loop) && op.getNumReductionLoops() == 1 &&
         llvm::equal(op.getDpsInits(), loop.getRegionIterArgs()) &&
         llvm::equal(op->getResults(), loop.getYieldedValues()) &&
         maps[0].getNumResults() > 1 &&
         maps[0].getResults().drop_back() == maps[2].getResults().drop_back() &&
         !maps[2].getResultPosition(maps[0].getResults().back());
}

/// Returns whether the first dimension of the grid shares out each row of
/// `softmax`, and refuses unless the row is gone through whole and in order.
static llvm::Expected<bool> findSplit(Value weights, scf::ForOp loop,
                                      const Softmax &softmax) {
  TileSource source(weights);
  ArrayRef<int64_t> shape = getShape(weights);
  unsigned last = shape.size() - 1;
  SmallVector<Value> symbols = source.getSymbols();
  auto getSymbol = [&](Value value) {
    return getAffineSymbolExpr(llvm::find(symbols, value) - symbols.begin(),
                               value.getContext());
  };
  auto kernel = cast<KernelOp>(loop->getParentOp());
  AffineExpr way = getSymbol(kernel.getPosition().front());
  AffineExpr first = getAffineDimExpr(0, loop.getContext());
  AffineExpr key = getSymbol(loop.getInductionVar()) * shape.back() +
                   getAffineDimExpr(last, loop.getContext());
  auto block = weights.getDefiningOp<ReadOp>();
  AffineExpr length = block ? getExtents(block.getSource()).back() : nullptr;

  AffineExpr offset = source.getOffset();
  SmallVector<AffineExpr> rows(source.getIndices());
  AffineExpr column = rows.pop_back_val();
  if (getExtents(source.getTensor()).back() != softmax.length) {
    rows = {source.simplify(offset.floorDiv(softmax.length))};
    column = source.simplify(offset % softmax.length);
  }
  column = source.toTile(column);
  auto isColumn = [&](AffineExpr expected) {
    return column == expected ||
           simplifyAffineExpr(column - expected, shape.size(),
                              symbols.size() + 1) == 0;
  };
  auto movesRows = [&](unsigned dim) {
    return llvm::any_of(rows, [&](AffineExpr row) {
      return source.toTile(row).isFunctionOfDim(dim);
    });
  };
  if (length && !movesRows(last) &&
      llvm::all_of(source.getMargins(), [&](AffineExpr margin) {
        return margin.isFunctionOfDim(last);
      })) {
    // Dynamic parts are as long as it takes.
    auto reaches = [&](int64_t ways) {
      auto rest = dyn_cast<AffineConstantExpr>(length * ways - softmax.length);
      return rest ? rest.getValue() >= 0 : ways > 1 || length == softmax.length;
    };
    if (isColumn(key) && reaches(1))
      return false;
    if (shape.front() == 1 && !movesRows(0) &&
        isColumn((first + way) * length + key) &&
        reaches(kernel.getGrid().front()))
      return true;
  }
  return refuse("the loop must go through each row of the softmax, or through "
                "one part of it that split_reduction has made");
}

/// Returns the op that adds up the parts that `loop` computes.
static llvm::Expected<GenericOp> findCombine(scf::ForOp loop) {
  auto kernel = cast<KernelOp>(loop->getParentOp());
  // The merging op has inputs for each.
  constexpr int64_t kMaxWays = 64;
  if (kernel.getGrid().front() > kMaxWays)
    return refuse("an online softmax has at most {0} parts, but this has {1}",
                  kMaxWays, kernel.getGrid().front());
  auto getUser = [](Operation *op) {
    return op->hasOneUse() ? *op->user_begin() : nullptr;
  };
  auto combine = dyn_cast_if_present<GenericOp>(getUser(kernel));
  if (combine && isa_and_present<WriteOp>(getUser(loop)) &&
      combine->getBlock() == kernel->getBlock() &&
      combine.getNumOperands() == 2 && combine.getNumReductionLoops() == 1 &&
      llvm::hasSingleElement(combine.getBody()->without_terminator()) &&
      isa<arith::AddFOp>(combine.getBody()->front()) &&
      combine.getIndexingMapsArray()[0].dropResult(0) ==
          combine.getIndexingMapsArray()[1] &&
      matchPattern(TileSource(loop.getInitArgs().front()).getTensor(),
                   m_AnyZeroFloat()))
    return combine;
  return refuse("the parts must go to the combine of split_reduction, which no "
                "step may have changed yet");
}

/// Creates `term`, of the op that computes the logits, before `loop`. Returns
/// null unless it is one number for the workgroup, whose tiles have `shape`.
static Value loadIndex(OpBuilder &builder, const TileSource &logits,
                       const LoadedTerm &term, ArrayRef<int64_t> shape,
                       scf::ForOp loop) {
  TileSource source = logits.follow(
      logits.getTensor().getDefiningOp()->getOpOperand(term.input));
  SmallVector<AffineExpr> dims = getDims(loop.getContext(), shape.size());
  for (auto [dim, extent] : llvm::zip(dims, shape))
    if (extent == 1)
      dim = builder.getAffineConstantExpr(0);
  SmallVector<Value> symbols = source.getSymbols();
  auto indices =
      llvm::map_to_vector(source.getIndices(), [&](AffineExpr index) {
        return source.toTile(index).replaceDims(dims);
      });
  auto map =
      AffineMap::get(shape.size(), symbols.size(), indices, loop.getContext());
  SmallVector<Value> used;
  for (auto [number, symbol] : llvm::enumerate(symbols))
    if (map.isFunctionOfSymbol(number))
      used.push_back(symbol);
  if (!isa<TensorType>(source.getTensor().getType()) ||
      !getUnusedDimsBitVector(map).all() ||
      llvm::is_contained(used, loop.getInductionVar()))
    return nullptr;
  OpBuilder::InsertionGuard restore(builder);
  builder.setInsertionPoint(loop);
  return LoadIndexOp::create(
      builder, loop.getLoc(), builder.getIndexType(), source.getTensor(),
      compressUnusedSymbols(compressUnusedDims(map)), used, term.limit);
}

/// Takes the mask out of the logits, and the scale if nothing else is left.
static void separateMask(RewriterBase &rewriter, Logits &logits,
                         ArrayRef<int64_t> shape, scf::ForOp loop) {
  auto original = dyn_cast_if_present<GenericOp>(
      getElementwiseProducer(logits.source.getTensor()).getOperation());
  if (!original)
    return;
  rewriter.setInsertionPointAfter(original);
  auto op = cast<GenericOp>(rewriter.clone(*original));
  logits.source = logits.source.followReshape(op.getResult(0));
  Block &body = *op.getBody();
  rewriter.setInsertionPointToStart(&body);
  for (auto &[comparison, outcome, margin] :
       findMaskTests(op, Hidden::NegativeInfinity)) {
    AffineExpr expr = getMargin(logits.source, margin);
    if (margin.loaded) {
      Value index =
          loadIndex(rewriter, logits.source, *margin.loaded, shape, loop);
      if (!index)
        continue;
      size_t symbol = logits.source.getSymbols().size() + logits.loaded.size();
      expr =
          expr + rewriter.getAffineSymbolExpr(symbol) * margin.loaded->factor;
      logits.loaded.push_back(index);
    }
    logits.margins.push_back(expr);
    if (!comparison)
      continue;
    rewriter.replaceUsesWithIf(
        comparison,
        arith::ConstantOp::create(rewriter, op.getLoc(),
                                  rewriter.getBoolAttr(outcome)),
        [&](OpOperand &use) { return op->isAncestor(use.getOwner()); });
  }
  (void)applyOpPatternsGreedily(llvm::to_vector(llvm::make_pointer_range(body)),
                                FrozenRewritePatternSet());

  // Under a tiny scale, a difference that overflows might yet have a weight.
  constexpr double kLeastScale = 0x1p-60;
  Value result = body.getTerminator()->getOperand(0);
  APFloat factor(1.0);
  if (auto product = result.getDefiningOp<arith::MulFOp>();
      product && matchPattern(product.getRhs(), m_ConstantFloat(&factor)))
    result = product.getLhs();
  auto score = dyn_cast<BlockArgument>(result);
  OpOperand *input = score && score.getOwner() == &body
                         ? op.getMatchingOpOperand(score)
                         : nullptr;
  if (double scale = factor.convertToDouble();
      input && isa<TensorType>(input->get().getType()) &&
      scale >= kLeastScale && scale <= 1) {
    logits.scale = scale;
    logits.source = logits.source.follow(*input);
    rewriter.eraseOp(op);
  }
}

/// Creates the tile in f32, but for its scale.
static Value createLogits(OpBuilder &builder, Location loc,
                          const Logits &logits) {
  Type f32 = builder.getF32Type();
  Value tile = logits.source.createView(builder, loc);
  if (getElementTypeOrSelf(tile) != f32)
    tile =
        createTileMap(builder, loc, tile,
                      createUniformTile(builder, loc, getShape(tile), f32),
                      [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                        return arith::ExtFOp::create(b, f32, pair[0]);
                      })
            .getResult(0);
  if (logits.margins.empty())
    return tile;
  SmallVector<Value> symbols = logits.source.getSymbols();
  symbols.append(logits.loaded);
  GenericOp mask = createMask(builder, loc, tile, logits.margins, symbols,
                              builder.getF32FloatAttr(-INFINITY));
  mask->setAttr(kMaskAttrName, builder.getUnitAttr());
  return mask.getResult(0);
}

/// Makes the kernel around `loop` also store the maximum and the sum, once for
/// each tile of columns, and has those merged in place of `combine`.
static void mergeParts(RewriterBase &rewriter, OnlineSoftmax &online,
                       scf::ForOp loop, GenericOp combine) {
  Location loc = loop.getLoc();
  auto old = cast<KernelOp>(loop->getParentOp());
  auto write = cast<WriteOp>(*loop.getResult(0).user_begin());
  Extents shape = getExtents(old.getResult(0));
  int64_t columns = getShape(write.getTile()).back();
  shape.back() = shape.back().ceilDiv(columns);
  SmallVector<Type> types(
      3, RankedTensorType::get(toShape(shape), rewriter.getF32Type()));
  types.front() = old.getType(0);

  rewriter.setInsertionPoint(combine);
  auto kernel = KernelOp::create(rewriter, loc, types, old.getGrid());
  kernel->setAttrs(old->getAttrDictionary());
  if (old.getShapes()) {
    Attribute rows = AffineMapAttr::get(getSizeMap(old, shape));
    kernel.setShapesAttr(
        rewriter.getArrayAttr({(*old.getShapes())[0], rows, rows}));
  }
  rewriter.inlineBlockBefore(old.getBody(), kernel.getBody(),
                             kernel.getBody()->end(),
                             kernel.getBody()->getArguments().drop_back(2));

  unsigned last = shape.size() - 1;
  SmallVector<AffineExpr> place(write.getMap().getResults());
  place.back() = rewriter.getAffineSymbolExpr(last);
  rewriter.setInsertionPoint(write);
  for (unsigned number : {1, 2})
    WriteOp::create(rewriter, loc, loop.getResult(number),
                    kernel.getBuffers()[number],
                    AffineMap::get(last, last + 1, place, loc.getContext()),
                    write.getSymbols());

  rewriter.setInsertionPoint(combine);
  Value init = combine.getOutputs().front();
  SmallVector<OnlineSoftmax::State> parts;
  for (int64_t way : llvm::seq(kernel.getGrid().front())) {
    auto view = [&](unsigned number) {
      SmallVector<AffineExpr> indices = getDims(loc.getContext(), last);
      indices.insert(indices.begin(), rewriter.getAffineConstantExpr(way));
      indices.back() = indices.back().floorDiv(number == 0 ? 1 : columns);
      return createRead(rewriter, loc, kernel.getResult(number),
                        getExtents(init), indices);
    };
    parts.push_back({view(0), view(1), view(2)});
  }
  rewriter.replaceOp(combine, online.createMerge(parts, init));
  rewriter.eraseOp(old);
}

llvm::Expected<OnlineProduct> autosched::makeOnline(RewriterBase &rewriter,
                                                    LinalgOp op) {
  if (llvm::Error error = checkInsideKernel(op))
    return std::move(error);
  auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
  if (!isWholeStep(op, loop))
    return refuse("the op must be a step of one tile_reduction of a product "
                  "in f32 that view_as_chain has viewed, and be neither bound "
                  "nor promoted yet");
  Value weights = op->getOperand(0);
  TileSource source(weights);
  std::optional<Softmax> softmax = matchSoftmax(source.getTensor());
  if (!softmax)
    return refuse("the left factor must be a softmax");
  if (!getNumerics(op).getReorder())
    return refuse("the numerics forbid reordering a softmax");
  bool isSplit = false;
  if (llvm::Error error = findSplit(weights, loop, *softmax).moveInto(isSplit))
    return std::move(error);
  GenericOp combine;
  if (isSplit)
    if (llvm::Error error = findCombine(loop).moveInto(combine))
      return std::move(error);

  Location loc = op.getLoc();
  Logits logits{source.followReshape(softmax->logits), source.getMargins()};
  separateMask(rewriter, logits, getShape(weights), loop);
  OnlineSoftmax online(rewriter, loc, *softmax, logits.scale);

  rewriter.setInsertionPoint(loop);
  Value init = loop.getInitArgs().front();
  OnlineSoftmax::State state = online.createStart(getShape(init));
  rewriter.modifyOpInPlace(
      loop, [&] { loop.getInitArgsMutable()[0].set(state.total); });
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalIterOperands(
      rewriter, {state.maximum, state.sum},
      /*replaceInitOperandUsesInLoop=*/false));
  auto toState = [](ValueRange tiles) {
    return OnlineSoftmax::State{tiles[0], tiles[1], tiles[2]};
  };

  rewriter.setInsertionPoint(op);
  state = toState(loop.getRegionIterArgs());
  OnlineProduct result =
      online.createStep(op, createLogits(rewriter, loc, logits), state);
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.modifyOpInPlace(yield, [&] {
    yield->setOperands({state.total, state.maximum, state.sum});
  });
  rewriter.eraseOp(op);
  eraseUnusedViews(rewriter, weights);

  if (isSplit) {
    mergeParts(rewriter, online, loop, combine);
    return result;
  }
  rewriter.setInsertionPointAfter(loop);
  Value finished = online.createResult(toState(loop.getResults()), init);
  rewriter.replaceAllUsesExcept(loop.getResult(0), finished,
                                finished.getDefiningOp());
  return result;
}
