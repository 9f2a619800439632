//===- TileAttention.cpp - Attention with an online softmax ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup takes some queries through all the keys, a block at a time. For
// each query it carries the greatest logit so far, the sum of the exponentials
// below that, and their product with the values. When the maximum grows, the
// other two are scaled down to match.
//
// Three tiles have lane layouts of their own, and meet in LDS: the scores, the
// statistics, where `lanes` threads share each row, and the accumulator.
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "autosched/Graph/Attention.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

namespace {

class AttentionBuilder {
public:
  AttentionBuilder(RewriterBase &rewriter, const Attention &attention,
                   const AttentionTiling &tiling)
      : rewriter(rewriter), loc(attention.product.op->getLoc()),
        attention(attention), tiling(tiling), f32(rewriter.getF32Type()) {
    bindDims(rewriter.getContext(), d0, d1, d2);
    bindSymbols(rewriter.getContext(), s0, s1, s2);
  }

  TiledAttention build();

private:
  using Body = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;
  using Operand = std::pair<Value, SmallVector<AffineExpr>>;
  /// One tile of a dimension.
  struct Slice {
    int64_t size = 1;
    /// Null for the first.
    Value number;
    bool isReduction = false;
  };

  GenericOp createOp(ArrayRef<Operand> inputs, Value init, bool reduces,
                     Body body);
  Value createMap(ValueRange tiles, Value init, Body body);
  Value createTile(ArrayRef<int64_t> shape, Type type, double value = 0);
  GenericOp createProduct(Value lhs, Value rhs, Value init);
  Value readTile(const AttentionProduct &product, Value tensor, AffineMap map,
                 std::array<ArrayRef<unsigned>, 2> loops,
                 std::array<Slice, 2> slices);
  Value readTile(const AttentionProduct &product, OpOperand &operand,
                 std::array<ArrayRef<unsigned>, 2> loops,
                 std::array<Slice, 2> slices);
  Value createExp(ImplicitLocOpBuilder &b, Value value, Value maximum) const;
  Value share(Value tile);
  Operand shareByRow(Value statistics);
  Operand dealToLanes(Value buffer);
  template <typename FoldOp>
  Value foldLanes(Value statistics);

  Value computeLogits(Value block);
  SmallVector<Value> computeStep(Value block, ValueRange carried);
  Value viewAsOriginal(Value result);

  RewriterBase &rewriter;
  Location loc;
  Attention attention;
  AttentionTiling tiling;
  Type f32;
  AffineExpr d0, d1, d2, s0, s1, s2;
  KernelOp kernel;
  Slice queries, values;
  TiledAttention tiled;
};

} // namespace

static Value toF32(ImplicitLocOpBuilder &b, Value value) {
  return value.getType().isF32()
             ? value
             : arith::ExtFOp::create(b, b.getF32Type(), value).getResult();
}

/// If the weights are rounded to 16 bits, so may their factors be.
Value AttentionBuilder::createExp(ImplicitLocOpBuilder &b, Value value,
                                  Value maximum) const {
  return math::ExpOp::create(b, arith::SubFOp::create(b, value, maximum),
                             attention.findNarrowType()
                                 ? arith::FastMathFlags::afn
                                 : arith::FastMathFlags::none);
}

static bool hasRangeOfF32(Type type) { return type.isF32() || type.isBF16(); }

/// Creates an op on the loops (d0, d1) of `init`, and d2 if it `reduces`.
GenericOp AttentionBuilder::createOp(ArrayRef<Operand> inputs, Value init,
                                     bool reduces, Body body) {
  SmallVector<utils::IteratorType> iterators(2, utils::IteratorType::parallel);
  if (reduces)
    iterators.push_back(utils::IteratorType::reduction);
  SmallVector<AffineMap> maps;
  for (ArrayRef<AffineExpr> indices : llvm::make_second_range(inputs))
    maps.push_back(
        AffineMap::get(iterators.size(), 0, indices, rewriter.getContext()));
  maps.push_back(
      AffineMap::get(iterators.size(), 0, {d0, d1}, rewriter.getContext()));
  return GenericOp::create(
      rewriter, loc, init.getType(),
      llvm::to_vector(llvm::make_first_range(inputs)), init, maps, iterators,
      [&](OpBuilder &builder, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, builder);
        linalg::YieldOp::create(b, body(b, elements));
      });
}

Value AttentionBuilder::createMap(ValueRange tiles, Value init, Body body) {
  auto inputs = llvm::map_to_vector(
      tiles, [&](Value tile) { return Operand(tile, {d0, d1}); });
  return createOp(inputs, init, /*reduces=*/false, body).getResult(0);
}

/// Creates a tile of one value, which can take a lane layout.
Value AttentionBuilder::createTile(ArrayRef<int64_t> shape, Type type,
                                   double value) {
  Value splat = createSplat(rewriter, loc, {}, FloatAttr::get(type, value));
  return createRead(rewriter, loc, splat, shape, {});
}

GenericOp AttentionBuilder::createProduct(Value lhs, Value rhs, Value init) {
  return createOp({{lhs, {d0, d2}}, {rhs, {d2, d1}}}, init, /*reduces=*/true,
                  [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
                    Value left = toF32(b, elements[0]);
                    Value right = toF32(b, elements[1]);
                    return arith::AddFOp::create(
                        b, elements[2], arith::MulFOp::create(b, left, right));
                  });
}

/// Reads a tile of this workgroup's batch of `tensor`, which `product` would
/// index by `map`, along two groups of its loops. Beyond the end of a reduction
/// the tile has zeros, and beyond any other edge it repeats other elements.
Value AttentionBuilder::readTile(const AttentionProduct &product, Value tensor,
                                 AffineMap map,
                                 std::array<ArrayRef<unsigned>, 2> loops,
                                 std::array<Slice, 2> slices) {
  MLIRContext *context = rewriter.getContext();
  SmallVector<AffineExpr> indices(map.getNumDims(),
                                  rewriter.getAffineConstantExpr(0));
  SmallVector<int64_t> shape;
  for (ArrayRef<unsigned> group :
       {ArrayRef(product.batch), loops[0], loops[1]}) {
    auto extents = llvm::map_to_vector(
        group, [&](unsigned loop) { return product.getSize(loop); });
    for (auto [loop, index] :
         llvm::zip(group, splitIndex(rewriter.getAffineDimExpr(shape.size()),
                                     toExtents(extents, context))))
      indices[loop] = index;
    shape.push_back(product.getSize(group));
  }
  Value view =
      createRead(rewriter, loc, tensor, shape,
                 map.replaceDimsAndSymbols(indices, {}, 3, 0).getResults());
  view = createRead(rewriter, loc, view, ArrayRef(shape).drop_front(),
                    {s0, d0, d1}, kernel.getPosition().front());

  shape.erase(shape.begin());
  for (bool isReduction : {false, true})
    for (auto [dim, slice] : llvm::enumerate(slices)) {
      if (slice.isReduction != isReduction)
        continue;
      Value zero;
      if (isReduction && shape[dim] % slice.size != 0) {
        OpBuilder::InsertionGuard restore(rewriter);
        rewriter.setInsertionPoint(kernel);
        zero = arith::ConstantOp::create(
            rewriter, loc, rewriter.getZeroAttr(getElementTypeOrSelf(tensor)));
      }
      shape[dim] = slice.size;
      indices = {d0, d1};
      SmallVector<Value> symbols;
      if (slice.number) {
        indices[dim] = indices[dim] + s0 * slice.size;
        symbols.push_back(slice.number);
      }
      view = createRead(rewriter, loc, view, shape, indices, symbols, zero);
    }
  return view;
}

Value AttentionBuilder::readTile(const AttentionProduct &product,
                                 OpOperand &operand,
                                 std::array<ArrayRef<unsigned>, 2> loops,
                                 std::array<Slice, 2> slices) {
  return readTile(product, operand.get(),
                  linalg::LinalgOp(product.op).getMatchingIndexingMap(&operand),
                  loops, slices);
}

/// Writes a tile of queries x keys to LDS, and returns the buffer.
Value AttentionBuilder::share(Value tile) {
  Type element = getElementTypeOrSelf(tile);
  int64_t pad = kAttentionPadBytes / getElementBytes(element);
  Value buffer = allocateLds(rewriter, tile.getDefiningOp(),
                             {tiling.queries, tiling.keys + pad}, element);
  WriteOp::create(rewriter, loc, tile, buffer,
                  rewriter.getMultiDimIdentityMap(2), ValueRange());
  return buffer;
}

/// Has the first lane of each row write its statistic to LDS. Returns them as
/// an input for a tile whose rows are queries.
AttentionBuilder::Operand AttentionBuilder::shareByRow(Value statistics) {
  Value buffer =
      allocateLds(rewriter, statistics.getDefiningOp(), tiling.queries, f32);
  WriteOp::create(rewriter, loc, statistics, buffer,
                  AffineMap::get(2, 0, d0 * tiling.queries + d1), ValueRange());
  return {createRead(rewriter, loc, buffer, tiling.queries, d0), {d0}};
}

/// Views what `share` wrote as lanes x queries x the keys of one lane.
AttentionBuilder::Operand AttentionBuilder::dealToLanes(Value buffer) {
  int64_t share = tiling.keys / tiling.lanes, piece = std::gcd(share, 4);
  AffineExpr key =
      (d2.floorDiv(piece) * tiling.lanes + d0) * piece + d2 % piece;
  return {createRead(rewriter, loc, buffer,
                     {tiling.lanes, tiling.queries, share}, {d1, key}),
          {d0, d1, d2}};
}

/// Gives every lane of a row the fold of them all.
template <typename FoldOp>
Value AttentionBuilder::foldLanes(Value statistics) {
  for (int64_t mask = 1; mask < tiling.lanes; mask *= 2)
    statistics = createMap(
        ShuffleOp::create(rewriter, loc, statistics, mask).getResult(),
        statistics, [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
          return FoldOp::create(b, pair[0], pair[1]);
        });
  return statistics;
}

/// Returns the f32 logits of one block of keys, which are -inf beyond the last.
Value AttentionBuilder::computeLogits(Value block) {
  const AttentionProduct &first = attention.scores;
  Slice keys = {tiling.keys, block};
  Slice depth = {int64_t(llvm::alignTo(attention.getDepth(), tiling.granule)),
                 nullptr,
                 /*isReduction=*/true};
  OpOperand &init = first.op->getOpOperand(2);
  Value query = readTile(first, first.getLhs(), {first.rows, first.depth},
                         {queries, depth});
  Value key = readTile(first, first.getRhs(), {first.depth, first.columns},
                       {depth, keys});
  tiled.scores = createProduct(
      query, key,
      readTile(first, init, {first.rows, first.columns}, {queries, keys}));
  Value logits = tiled.scores.getResult(0);

  if (attention.logits) {
    Signature signature(attention.logits);
    AffineMap toResult =
        linalg::LinalgOp(first.op).getMatchingIndexingMap(&init);
    for (auto [operand, map] : llvm::zip(signature.operands, signature.maps)) {
      bool isTensor = isa<TensorType>(operand.getType());
      if (operand == first.op->getResult(0))
        operand = logits;
      else if (isTensor)
        operand = readTile(first, operand, map.compose(toResult),
                           {first.rows, first.columns}, {queries, keys});
      map = rewriter.getMultiDimIdentityMap(2).getMajorSubMap(isTensor ? 2 : 0);
    }
    signature.iterators.assign(2, utils::IteratorType::parallel);
    logits = signature.create(rewriter, attention.logits).getResult(0);
  }

  Value isKey = createRead(
      rewriter, loc,
      createSplat(rewriter, loc,
                  {rewriter.getAffineConstantExpr(attention.getKeys())},
                  rewriter.getBoolAttr(true)),
      tiling.keys, d0 + s0 * tiling.keys, block,
      arith::ConstantOp::create(rewriter, loc, rewriter.getBoolAttr(false)));
  return createOp({{logits, {d0, d1}}, {isKey, {d1}}},
                  createTile({tiling.queries, tiling.keys}, f32),
                  /*reduces=*/false,
                  [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
                    Value never = arith::ConstantOp::create(
                        b, b.getF32FloatAttr(-INFINITY));
                    return arith::SelectOp::create(
                        b, elements[1], toF32(b, elements[0]), never);
                  })
      .getResult(0);
}

/// Takes the maximum, the sum and the accumulator through one block of keys.
SmallVector<Value> AttentionBuilder::computeStep(Value block,
                                                 ValueRange carried) {
  Value logits = computeLogits(block);
  Value sharedLogits = share(logits);

  tiled.statistics =
      createOp({dealToLanes(sharedLogits)}, carried[0], /*reduces=*/true,
               [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                 return arith::MaxNumFOp::create(b, pair[1], pair[0]);
               });
  Value maximum = foldLanes<arith::MaxNumFOp>(tiled.statistics.getResult(0));
  Value decay = createMap(maximum, carried[0],
                          [&](ImplicitLocOpBuilder &b, ValueRange pair) {
                            return createExp(b, pair[1], pair[0]);
                          });
  Operand maxima = shareByRow(maximum), decays = shareByRow(decay);

  const AttentionProduct &second = attention.product;
  Type type = getElementTypeOrSelf(second.getLhs().get());
  // Until the last division the weights may add up to the number of keys. If
  // the values can be near the largest f32, that would overflow their sum.
  double shrink = 1;
  if (hasRangeOfF32(getElementTypeOrSelf(second.getRhs().get()))) {
    shrink /= double(llvm::PowerOf2Ceil(attention.getKeys()));
    type = hasRangeOfF32(type) ? type : f32;
  }
  GenericOp weights = createOp(
      {{logits, {d0, d1}}, maxima},
      createTile({tiling.queries, tiling.keys}, type), /*reduces=*/false,
      [&](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        Value weight = b.createOrFold<arith::MulFOp>(
            createExp(b, elements[0], elements[1]),
            arith::ConstantOp::create(b, b.getF32FloatAttr(float(shrink))));
        return type.isF32() ? weight : arith::TruncFOp::create(b, type, weight);
      });
  Value sharedWeights = share(weights.getResult(0));

  auto scale = [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
    return arith::MulFOp::create(b, pair[1], pair[0]);
  };
  Value scaled =
      createOp({decays}, carried[2], /*reduces=*/false, scale).getResult(0);
  Value value =
      readTile(second, second.getRhs(), {second.depth, second.columns},
               {Slice{tiling.keys, block, /*isReduction=*/true}, values});
  tiled.product =
      createProduct(createRead(rewriter, loc, sharedWeights,
                               {tiling.queries, tiling.keys}, {d0, d1}),
                    value, scaled);
  // The sum is of the weights as they were rounded, so that they add up to 1.
  GenericOp sum = createOp(
      {dealToLanes(sharedWeights)}, createMap(decay, carried[1], scale),
      /*reduces=*/true, [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
        return arith::AddFOp::create(b, pair[1], toF32(b, pair[0]));
      });
  return {maximum, sum.getResult(0), tiled.product.getResult(0)};
}

/// Views batches x queries x values in the shape of the original result.
Value AttentionBuilder::viewAsOriginal(Value result) {
  const AttentionProduct &second = attention.product;
  OpOperand &init = second.op->getOpOperand(2);
  AffineMap map = linalg::LinalgOp(second.op).getMatchingIndexingMap(&init);
  SmallVector<AffineExpr> indices;
  for (const auto &group : {second.batch, second.rows, second.columns}) {
    AffineExpr index = rewriter.getAffineConstantExpr(0);
    for (unsigned loop : group)
      index = index * second.getSize(loop) +
              rewriter.getAffineDimExpr(
                  *map.getResultPosition(rewriter.getAffineDimExpr(loop)));
    indices.push_back(index);
  }
  return createRead(rewriter, loc, result,
                    cast<ShapedType>(init.get().getType()).getShape(), indices);
}

TiledAttention AttentionBuilder::build() {
  if (attention.logits)
    attention.logits = normalize(rewriter, attention.logits);
  const AttentionProduct &second = attention.product;
  rewriter.setInsertionPoint(second.op);
  std::array<int64_t, 3> shape = {attention.getBatches(),
                                  attention.getQueries(), attention.getWidth()};
  kernel = KernelOp::create(
      rewriter, loc, TypeRange(RankedTensorType::get(shape, f32)),
      ArrayRef<int64_t>{shape[0],
                        llvm::divideCeilSigned(shape[1], tiling.queries),
                        llvm::divideCeilSigned(shape[2], tiling.values)});
  queries = {tiling.queries, kernel.getPosition()[1]};
  values = {tiling.values, kernel.getPosition()[2]};
  rewriter.setInsertionPointToStart(kernel.getBody());

  // The maximum starts finite, so that a block of -inf gets weights of 0. A row
  // of nothing else ends as 0 over the least sum, as in the original.
  SmallVector<Value> starts = {
      createTile({tiling.lanes, tiling.queries}, f32,
                 std::numeric_limits<float>::lowest()),
      createTile({tiling.lanes, tiling.queries}, f32, attention.leastSum),
      createTile({tiling.queries, tiling.values}, f32)};
  auto bounds = llvm::map_to_vector(
      ArrayRef<int64_t>{
          0, llvm::divideCeilSigned(attention.getKeys(), tiling.keys), 1},
      [&](int64_t bound) -> Value {
        return arith::ConstantIndexOp::create(rewriter, loc, bound);
      });
  tiled.loop = scf::ForOp::create(rewriter, loc, bounds[0], bounds[1],
                                  bounds[2], starts);
  rewriter.setInsertionPointToStart(tiled.loop.getBody());
  scf::YieldOp::create(rewriter, loc,
                       computeStep(tiled.loop.getInductionVar(),
                                   tiled.loop.getRegionIterArgs()));

  rewriter.setInsertionPointAfter(tiled.loop);
  Operand inverses = shareByRow(createMap(
      {}, foldLanes<arith::AddFOp>(tiled.loop.getResult(1)),
      [](ImplicitLocOpBuilder &b, ValueRange sum) -> Value {
        Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));
        return arith::DivFOp::create(b, one, sum[0]);
      }));
  Value init = readTile(second, second.op->getOpOperand(2),
                        {second.rows, second.columns}, {queries, values});
  GenericOp result = createOp(
      {inverses, {init, {d0, d1}}}, tiled.loop.getResult(2), /*reduces=*/false,
      [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        return arith::AddFOp::create(
            b, elements[1], arith::MulFOp::create(b, elements[2], elements[0]));
      });
  WriteOp::create(
      rewriter, loc, result.getResult(0), kernel.getBuffers()[0],
      AffineMap::get(2, 3,
                     {s0, d0 + s1 * tiling.queries, d1 + s2 * tiling.values},
                     rewriter.getContext()),
      ValueRange(kernel.getPosition()));
  rewriter.setInsertionPointAfter(kernel);
  replaceAndErase(rewriter, second.op, viewAsOriginal(kernel.getResult(0)));
  return tiled;
}

static llvm::Expected<Attention> findAttention(linalg::LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  if (std::optional<Attention> attention = matchAttention(op))
    return std::move(*attention);
  return refuse("the op must be a product with the softmax of another product");
}

llvm::Expected<AttentionParts>
autosched::getAttentionParts(linalg::LinalgOp op) {
  llvm::Expected<Attention> attention = findAttention(op);
  if (!attention)
    return attention.takeError();
  return AttentionParts{attention->scores.op, attention->weights};
}

llvm::Expected<TiledAttention>
autosched::tileAttention(RewriterBase &rewriter, linalg::LinalgOp op,
                         const AttentionTiling &tiling) {
  llvm::Expected<Attention> attention = findAttention(op);
  if (!attention)
    return attention.takeError();
  if (!getNumerics(op).getReorder())
    return refuse("the numerics forbid reordering a softmax");
  if (llvm::Error error =
          checkSizes("the tile", {tiling.queries, tiling.keys, tiling.values}))
    return std::move(error);
  if (llvm::Error error = checkSizes("the granule", tiling.granule))
    return std::move(error);
  if (tiling.lanes < 1 || !llvm::isPowerOf2_64(tiling.lanes) ||
      tiling.keys % tiling.lanes != 0)
    return refuse("lanes must be a power of two that divides the {0} keys, but "
                  "is {1}",
                  tiling.keys, tiling.lanes);
  return AttentionBuilder(rewriter, *attention, tiling).build();
}
