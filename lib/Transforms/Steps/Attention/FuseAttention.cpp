//===- FuseAttention.cpp - Attention with an online softmax ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup takes some queries through all the keys, a block at a time. For
// each query it carries the greatest logit so far, the sum of the exponentials
// below that, and their product with the values. When the maximum grows, the
// other two are scaled down to match. For 16-bit weights the maximum may lag
// behind, so that this is rare.
//
//===----------------------------------------------------------------------===//

#include "Builder.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

/// While the maximum lags, a weight may reach 2 to this power.
static constexpr unsigned kLagExponent = 8;

/// Returns the weight of the logit `value`.
Value AttentionBuilder::createExp(ImplicitLocOpBuilder &b, Value value,
                                  Value maximum) const {
  Value exponent = b.createOrFold<arith::MulFOp>(
      arith::SubFOp::create(b, value, maximum),
      createFloat(b, approximates ? getScaleOfExp2() : scale));
  if (approximates)
    return math::Exp2Op::create(b, exponent, arith::FastMathFlags::afn);
  return math::ExpOp::create(b, exponent);
}

static bool hasRangeOfF32(Type type) { return type.isF32() || type.isBF16(); }

template <typename FoldOp>
Value AttentionBuilder::foldRows(Value tile) {
  auto reduce = ReduceOp::create(rewriter, loc, tile, 1, std::nullopt);
  auto b = ImplicitLocOpBuilder::atBlockBegin(loc, reduce.getBody());
  ValueRange pair = reduce.getBody()->getArguments();
  YieldOp::create(b, FoldOp::create(b, pair[0], pair[1]).getResult());
  return reduce.getResult(0);
}

/// Combines each row of `tile` with an operand. With 16-bit weights, that is
/// mostly `neutral`.
template <typename UpdateOp>
Value AttentionBuilder::updateRows(Value tile, Value operands, float neutral) {
  Value result = createMap(
      operands, tile, [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
        return UpdateOp::create(b, pair[1], pair[0]);
      });
  if (approximates)
    result.getDefiningOp()->setAttr(kNeutralAttrName,
                                    rewriter.getF32FloatAttr(neutral));
  return result;
}

/// Returns the f32 logits of one block of keys, but for `scale`.
Value AttentionBuilder::computeLogits(Value query, Value block) {
  const AttentionProduct &first = attention.scores;
  Slice keys = {tiling.keys, block};
  OpOperand &init = first.op->getOpOperand(2);
  Value start =
      readTile(first, init, {first.rows, first.columns}, {queries, keys});
  Value key = readTile(
      first, first.getRhs(), {first.depth, first.columns},
      {Slice{getShape(query).back(), nullptr, /*isReduction=*/true}, keys});
  tiled.scores = createProduct(query, key, start);
  Value logits = tiled.scores.getResult(0);

  if (attention.logits) {
    Signature signature(attention.logits);
    for (auto [operand, map] : llvm::zip(signature.operands, signature.maps)) {
      bool isTensor = isa<TensorType>(operand.getType());
      if (operand == first.op->getResult(0))
        operand = logits;
      else if (isTensor)
        operand =
            readTile(viewAsMatrices(first, operand, map.compose(getMap(init)),
                                    {first.rows, first.columns}),
                     {queries, keys});
      map = rewriter.getMultiDimIdentityMap(2).getMajorSubMap(isTensor ? 2 : 0);
    }
    signature.iterators.assign(2, utils::IteratorType::parallel);
    logits = signature.create(rewriter, attention.logits).getResult(0);
  }
  if (!getElementTypeOrSelf(logits).isF32())
    logits = createMap(logits, createTile(getShape(logits), f32),
                       [](ImplicitLocOpBuilder &b, ValueRange pair) {
                         return toF32(b, pair[0]);
                       });
  return applyMask(logits, block);
}

/// Returns the weights, divided by 2^`halvings`.
Value AttentionBuilder::computeWeights(Value logits, Value maximum,
                                       unsigned halvings) {
  if (!approximates)
    return createMap(
        maximum, logits, [&](ImplicitLocOpBuilder &b, ValueRange pair) {
          Value weight = createExp(b, pair[1], pair[0]);
          return b.createOrFold<arith::MulFOp>(
              weight, createFloat(b, std::ldexp(1, -int(halvings))));
        });

  // One multiply-add scales a logit and takes off the scaled maximum. Beyond
  // this limit, rounding that would show, so the maximum is taken off first.
  constexpr double kExactLimit = 512;
  Value shifts = createMap(
      {}, maximum, [&](ImplicitLocOpBuilder &b, ValueRange own) -> Value {
        Value magnitude = math::AbsFOp::create(b, own[0]);
        Value isHuge = arith::CmpFOp::create(
            b, arith::CmpFPredicate::OGT, magnitude,
            createFloat(b, kExactLimit / getScaleOfExp2()));
        return arith::SelectOp::create(b, isHuge, own[0], createFloat(b, 0));
      });
  auto scaleAndAdd = [&](ImplicitLocOpBuilder &b, Value value, Value addend) {
    Value scaled =
        arith::MulFOp::create(b, value, createFloat(b, getScaleOfExp2()));
    return arith::AddFOp::create(b, scaled, addend);
  };
  Value offsets = createMap(
      shifts, maximum, [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
        Value rest = arith::SubFOp::create(b, pair[0], pair[1]);
        return scaleAndAdd(b, rest, createFloat(b, -double(halvings)));
      });
  return createMap(offsets, updateRows<arith::SubFOp>(logits, shifts, 0),
                   [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                     return math::Exp2Op::create(
                         b, scaleAndAdd(b, pair[1], pair[0]),
                         arith::FastMathFlags::afn);
                   });
}

/// Takes the maximum, the sum and the accumulator through one block of keys.
SmallVector<Value> AttentionBuilder::computeStep(Value query, Value block,
                                                 ValueRange carried) {
  Value logits = computeLogits(query, block);
  double lag = approximates ? kLagExponent / getScaleOfExp2() : 0;
  Value maximum =
      createMap(foldRows<arith::MaxNumFOp>(logits), carried[0],
                [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                  Value lead = arith::SubFOp::create(b, pair[0], pair[1]);
                  Value grows = arith::CmpFOp::create(
                      b, arith::CmpFPredicate::OGT, lead, createFloat(b, lag));
                  return arith::SelectOp::create(b, grows, pair[0], pair[1]);
                });
  Value decay = createMap(maximum, carried[0],
                          [&](ImplicitLocOpBuilder &b, ValueRange pair) {
                            return createExp(b, pair[1], pair[0]);
                          });

  const AttentionProduct &second = attention.product;
  Type type = getElementTypeOrSelf(second.getLhs().get());
  // Until the last division the weights may add up to far more than 1. If
  // the values can be near the largest f32, that would overflow their sum.
  unsigned halvings = 0;
  if (hasRangeOfF32(getElementTypeOrSelf(second.getRhs().get()))) {
    halvings =
        llvm::Log2_64_Ceil(attention.getKeys()) + approximates * kLagExponent;
    type = hasRangeOfF32(type) ? type : f32;
  }
  Value scaled = updateRows<arith::MulFOp>(carried[2], decay, 1);
  Value weights = computeWeights(logits, maximum, halvings);
  Value sum = createMap(
      {foldRows<arith::AddFOp>(weights), decay}, carried[1],
      [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        return arith::AddFOp::create(
            b, arith::MulFOp::create(b, elements[2], elements[1]), elements[0]);
      });
  if (!type.isF32())
    weights = createMap(weights, createTile(getShape(weights), type),
                        [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                          return arith::TruncFOp::create(b, type, pair[0]);
                        });

  Value value =
      readTile(second, second.getRhs(), {second.depth, second.columns},
               {Slice{tiling.keys, block, /*isReduction=*/true}, values});
  tiled.product = createProduct(weights, value, scaled);
  return {maximum, sum, tiled.product.getResult(0)};
}

TiledAttention AttentionBuilder::build() {
  if (attention.logits)
    simplifyLogits();
  const AttentionProduct &first = attention.scores, &second = attention.product;
  int64_t blocks = divideCeilSigned(attention.getKeys(), tiling.keys);
  int64_t blocksPerWay = divideCeilSigned(blocks, tiling.ways);
  int64_t ways = divideCeilSigned(blocks, blocksPerWay);
  SmallVector<int64_t> shape = {attention.getBatches(), attention.getQueries(),
                                attention.getWidth()};
  SmallVector<int64_t> grid = {shape[0],
                               divideCeilSigned(shape[1], tiling.queries),
                               divideCeilSigned(shape[2], tiling.values)};
  SmallVector<Type> results;
  if (ways > 1) {
    results.assign(
        2, RankedTensorType::get({ways, shape[0], shape[1], grid[2]}, f32));
    shape.insert(shape.begin(), ways);
    grid.push_back(ways);
  }
  results.push_back(RankedTensorType::get(shape, f32));
  rewriter.setInsertionPoint(second.op);
  kernel = KernelOp::create(rewriter, loc, results, grid);

  rewriter.setInsertionPointToStart(kernel.getBody());
  Value zero = arith::ConstantIndexOp::create(rewriter, loc, 0);
  batch = kernel.getPosition()[0];
  queries = {tiling.queries, kernel.getPosition()[1]};
  values = {tiling.values, kernel.getPosition()[2]};
  way = ways > 1 ? Value(kernel.getPosition()[3]) : zero;
  // Under a causal mask the last queries take longest, so they start first.
  if (llvm::any_of(margins, [](Margin margin) { return margin.perKey < 0; }))
    queries.number = createIndex(grid[1] - 1 - s0, queries.number);

  Value query = readTile(
      first, first.getLhs(), {first.rows, first.depth},
      {queries,
       Slice{int64_t(llvm::alignTo(attention.getDepth(), tiling.granule)),
             nullptr, /*isReduction=*/true}});
  // The maximum starts finite, so that a block of -inf gets weights of 0. A row
  // of nothing else ends as 0 over the least sum, as in the original.
  SmallVector<Value> starts = {
      createTile(tiling.queries, f32, std::numeric_limits<float>::lowest()),
      createTile(tiling.queries, f32, attention.leastSum),
      createTile({tiling.queries, tiling.values}, f32)};
  auto [start, count] = findBlocks(blocksPerWay);
  tiled.loop = scf::ForOp::create(
      rewriter, loc, zero, count,
      arith::ConstantIndexOp::create(rewriter, loc, 1), starts);
  rewriter.setInsertionPointToStart(tiled.loop.getBody());
  Value block = createIndex(s0 + s1, {start, tiled.loop.getInductionVar()});
  scf::YieldOp::create(
      rewriter, loc, computeStep(query, block, tiled.loop.getRegionIterArgs()));

  rewriter.setInsertionPointAfter(tiled.loop);
  if (ways > 1)
    storeParts();
  else
    storeResult();
  rewriter.setInsertionPointAfter(kernel);
  Value result = ways > 1 ? mergeParts(ways) : kernel.getResult(0);
  replaceAndErase(rewriter, second.op, viewAsOriginal(result));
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
autosched::fuseAttention(RewriterBase &rewriter, linalg::LinalgOp op,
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
  // The merging op has inputs for each.
  constexpr int64_t kMaxWays = 64;
  if (tiling.ways < 1 || tiling.ways > kMaxWays)
    return refuse("the ways must be from 1 to {0}, but are {1}", kMaxWays,
                  tiling.ways);
  return AttentionBuilder(rewriter, *attention, tiling).build();
}
