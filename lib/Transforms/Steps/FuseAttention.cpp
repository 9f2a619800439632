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

#include "Builders.h"
#include "autosched/Graph/Attention.h"
#include "autosched/Graph/Mask.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

#include <numbers>

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using llvm::divideCeilSigned;

/// While the maximum lags, a weight may reach 2 to this power.
static constexpr unsigned kLagExponent = 8;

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
  using Groups = std::array<ArrayRef<unsigned>, 2>;
  /// One tile of a dimension.
  struct Slice {
    int64_t size = 1;
    /// Null for the first.
    Value number;
    bool isReduction = false;
  };

  /// A margin of the mask is `rest` + `perKey` * the key, where `rest` is of
  /// the batch s0, the tile of queries s1 and its row d0, and lies within
  /// bounds that leave d0 out.
  struct Margin {
    int64_t perKey = 0;
    AffineExpr rest, least, greatest;
  };

  GenericOp createOp(ArrayRef<Operand> inputs, Value init, bool reduces,
                     Body body);
  Value createMap(ValueRange tiles, Value init, Body body);
  Value createTile(ArrayRef<int64_t> shape, Type type, double value = 0);
  GenericOp createProduct(Value lhs, Value rhs, Value init);
  template <typename FoldOp>
  Value foldRows(Value tile);
  Value createIndex(ArrayRef<AffineExpr> bounds, ValueRange symbols);
  double getScaleOfExp2() const { return scale * std::numbers::log2e; }
  Value createExp(ImplicitLocOpBuilder &b, Value value, Value maximum) const;
  template <typename UpdateOp>
  Value updateRows(Value tile, Value operands, float neutral);

  Value viewAsMatrices(const AttentionProduct &product, Value tensor,
                       AffineMap map, Groups loops);
  Value readTile(Value matrices, std::array<Slice, 2> slices);
  Value readTile(const AttentionProduct &product, OpOperand &operand,
                 Groups loops, std::array<Slice, 2> slices);

  void addMargin(const LinearForm &form);
  void simplifyLogits();
  std::pair<Value, Value> findBlocks(int64_t blocksPerWay);
  Value applyMask(Value logits, Value block);
  Value computeLogits(Value query, Value block);
  Value computeWeights(Value logits, Value maximum, unsigned halvings);
  SmallVector<Value> computeStep(Value query, Value block, ValueRange carried);
  void storeResult();
  void storeParts();
  Value mergeParts(int64_t ways);
  Value viewAsOriginal(Value result);

  RewriterBase &rewriter;
  Location loc;
  Attention attention;
  AttentionTiling tiling;
  Type f32;
  AffineExpr d0, d1, d2, s0, s1, s2;
  /// If the weights are rounded to 16 bits, so may their factors be.
  bool approximates = !!attention.findNarrowType();
  /// What the logits have yet to be multiplied by.
  double scale = 1;
  SmallVector<Margin> margins;
  KernelOp kernel;
  Value batch, way;
  Slice queries, values;
  TiledAttention tiled;
};

} // namespace

static Value toF32(ImplicitLocOpBuilder &b, Value value) {
  return value.getType().isF32()
             ? value
             : arith::ExtFOp::create(b, b.getF32Type(), value).getResult();
}

static Value createFloat(ImplicitLocOpBuilder &b, double value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(float(value)));
}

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

/// Creates an op on the loops of `init`, and one more if it `reduces`.
GenericOp AttentionBuilder::createOp(ArrayRef<Operand> inputs, Value init,
                                     bool reduces, Body body) {
  unsigned rank = getShape(init).size();
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  if (reduces)
    iterators.push_back(utils::IteratorType::reduction);
  SmallVector<AffineMap> maps;
  for (ArrayRef<AffineExpr> indices : llvm::make_second_range(inputs))
    maps.push_back(
        AffineMap::get(iterators.size(), 0, indices, rewriter.getContext()));
  maps.push_back(
      rewriter.getMultiDimIdentityMap(iterators.size()).getMajorSubMap(rank));
  return GenericOp::create(
      rewriter, loc, init.getType(),
      llvm::to_vector(llvm::make_first_range(inputs)), init, maps, iterators,
      [&](OpBuilder &builder, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, builder);
        linalg::YieldOp::create(b, body(b, elements));
      });
}

/// Inputs of a lower rank have the first dimensions.
Value AttentionBuilder::createMap(ValueRange tiles, Value init, Body body) {
  auto inputs = llvm::map_to_vector(tiles, [&](Value tile) {
    return Operand(tile, getDims(rewriter.getContext(), getShape(tile).size()));
  });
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

/// Returns the least of `bounds`.
Value AttentionBuilder::createIndex(ArrayRef<AffineExpr> bounds,
                                    ValueRange symbols) {
  return rewriter.createOrFold<affine::AffineMinOp>(
      loc, AffineMap::get(0, symbols.size(), bounds, rewriter.getContext()),
      symbols);
}

/// Views `tensor`, which `product` would index by `map`, along its batch and
/// two more groups of its loops.
Value AttentionBuilder::viewAsMatrices(const AttentionProduct &product,
                                       Value tensor, AffineMap map,
                                       Groups loops) {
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
  return createRead(rewriter, loc, tensor, shape,
                    map.replaceDimsAndSymbols(indices, {}, 3, 0).getResults());
}

/// Reads a tile of this workgroup's batch. Beyond the end of a reduction it has
/// zeros, and beyond any other edge it repeats other elements.
Value AttentionBuilder::readTile(Value matrices, std::array<Slice, 2> slices) {
  SmallVector<int64_t> shape(getShape(matrices).drop_front());
  Value view = createRead(rewriter, loc, matrices, shape, {s0, d0, d1}, batch);
  for (bool isReduction : {false, true})
    for (auto [dim, slice] : llvm::enumerate(slices)) {
      if (slice.isReduction != isReduction)
        continue;
      Value zero;
      if (isReduction && shape[dim] % slice.size != 0) {
        OpBuilder::InsertionGuard restore(rewriter);
        rewriter.setInsertionPoint(kernel);
        zero = arith::ConstantOp::create(
            rewriter, loc, rewriter.getZeroAttr(getElementTypeOrSelf(view)));
      }
      shape[dim] = slice.size;
      SmallVector<AffineExpr> indices = {d0, d1};
      SmallVector<Value> symbols;
      if (slice.number) {
        indices[dim] = indices[dim] + s0 * slice.size;
        symbols.push_back(slice.number);
      }
      view = createRead(rewriter, loc, view, shape, indices, symbols, zero);
    }
  return view;
}

static AffineMap getMap(OpOperand &operand) {
  return cast<linalg::LinalgOp>(operand.getOwner())
      .getMatchingIndexingMap(&operand);
}

Value AttentionBuilder::readTile(const AttentionProduct &product,
                                 OpOperand &operand, Groups loops,
                                 std::array<Slice, 2> slices) {
  return readTile(
      viewAsMatrices(product, operand.get(), getMap(operand), loops), slices);
}

/// `form` is along the loops of the first product.
void AttentionBuilder::addMargin(const LinearForm &form) {
  const AttentionProduct &first = attention.scores;
  AffineExpr base = rewriter.getAffineConstantExpr(form.constant);
  int64_t inner = attention.getBatches();
  for (unsigned loop : first.batch) {
    inner /= first.getSize(loop);
    base = base + s0.floorDiv(inner) % first.getSize(loop) * form.factors[loop];
  }

  Margin margin{form.factors[first.columns.front()], base, base, base};
  inner = attention.getQueries();
  for (unsigned loop : first.rows) {
    int64_t extent = first.getSize(loop), factor = form.factors[loop];
    bool wraps = loop != first.rows.front();
    inner /= extent;
    auto getIndex = [&](AffineExpr row) {
      AffineExpr index = (s1 * tiling.queries + row).floorDiv(inner);
      return wraps ? index % extent : index;
    };
    AffineExpr zero = rewriter.getAffineConstantExpr(0);
    std::array ends = {getIndex(zero), getIndex(zero + tiling.queries - 1)};
    if (wraps && inner * extent % tiling.queries != 0)
      ends = {zero, zero + extent - 1};
    margin.rest = margin.rest + getIndex(d0) * factor;
    margin.least = margin.least + ends[factor < 0] * factor;
    margin.greatest = margin.greatest + ends[factor >= 0] * factor;
  }
  margins.push_back(margin);
}

/// Takes the mask out of the logits, and the scale if nothing else is left.
void AttentionBuilder::simplifyLogits() {
  const AttentionProduct &first = attention.scores;
  GenericOp &logits = attention.logits;
  Block &body = *logits.getBody();
  AffineMap toResult = getMap(first.op->getOpOperand(2));
  rewriter.setInsertionPointToStart(&body);
  for (auto &[comparison, outcome, margin] : findMaskTests(logits)) {
    LinearForm form{SmallVector<int64_t>(toResult.getNumDims()),
                    margin.constant};
    for (auto [dim, factor] : llvm::enumerate(margin.factors))
      form.factors[toResult.getDimPosition(dim)] = factor;
    addMargin(form);
    if (!comparison)
      continue;
    rewriter.replaceUsesWithIf(
        comparison,
        arith::ConstantOp::create(rewriter, loc, rewriter.getBoolAttr(outcome)),
        [&](OpOperand &use) { return logits->isAncestor(use.getOwner()); });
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
  if (double value = factor.convertToDouble();
      score && score.getOwner() == &body &&
      logits.getMatchingOpOperand(score)->get() == first.op->getResult(0) &&
      value >= kLeastScale && value <= 1) {
    scale = value;
    logits = nullptr;
  } else {
    logits = normalize(rewriter, logits);
  }
}

/// Returns the first block of keys that this workgroup takes, and their number.
std::pair<Value, Value> AttentionBuilder::findBlocks(int64_t blocksPerWay) {
  int64_t blocks = divideCeilSigned(attention.getKeys(), tiling.keys);
  AffineExpr zero = rewriter.getAffineConstantExpr(0);
  // The greatest start is found as the least of their negatives.
  SmallVector<AffineExpr> starts = {-s2 * blocksPerWay};
  SmallVector<AffineExpr> ends = {(s2 + 1) * blocksPerWay, zero + blocks};
  for (auto [perKey, rest, least, greatest] : margins) {
    if (perKey > 0)
      starts.push_back(-(-greatest).ceilDiv(perKey).floorDiv(tiling.keys));
    if (perKey < 0)
      ends.push_back(greatest.floorDiv(-perKey * tiling.keys) + 1);
  }
  SmallVector<Value> position = {batch, queries.number, way};
  Value start = createIndex(-s0, createIndex(starts, position));
  if (starts.size() == 1 && ends.size() == 2 && blocks % blocksPerWay == 0)
    return {start, createIndex(zero + blocksPerWay, {})};
  Value excess =
      createIndex({s0 - s1, zero}, {start, createIndex(ends, position)});
  return {start, createIndex({-s0, zero + blocksPerWay}, excess)};
}

/// Hides what the mask hides, and what lies beyond the last key. Most blocks
/// have neither, and skip that.
Value AttentionBuilder::applyMask(Value logits, Value block) {
  SmallVector<Margin> all = margins;
  if (attention.getKeys() % tiling.keys != 0) {
    AffineExpr last = rewriter.getAffineConstantExpr(attention.getKeys() - 1);
    all.push_back({-1, last, last, last});
  }
  if (all.empty())
    return logits;
  SmallVector<Value> position = {batch, queries.number, block};
  auto leastMargins = llvm::map_to_vector(all, [&](const Margin &margin) {
    int64_t column = margin.perKey < 0 ? tiling.keys - 1 : 0;
    return margin.least + (s2 * tiling.keys + column) * margin.perKey;
  });
  Value least = createIndex(leastMargins, position);
  Value isVisible =
      arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::sge, least,
                            arith::ConstantIndexOp::create(rewriter, loc, 0));
  auto branch = scf::IfOp::create(rewriter, loc, logits.getType(), isVisible,
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard restore(rewriter);
  rewriter.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(rewriter, loc, logits);

  // A negative margin reads outside of a tensor that is true throughout.
  rewriter.setInsertionPointToStart(branch.elseBlock());
  Value inside = createSplat(rewriter, loc,
                             {rewriter.getAffineConstantExpr(4 * kMaxMargin)},
                             rewriter.getBoolAttr(true));
  Value outside =
      arith::ConstantOp::create(rewriter, loc, rewriter.getBoolAttr(false));
  for (const Margin &margin : all)
    logits = createMap(
        createRead(rewriter, loc, inside, {tiling.queries, tiling.keys},
                   margin.rest + (s2 * tiling.keys + d1) * margin.perKey,
                   position, outside),
        logits, [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
          return arith::SelectOp::create(b, pair[0], pair[1],
                                         createFloat(b, -INFINITY));
        });
  scf::YieldOp::create(rewriter, loc, logits);
  return branch.getResult(0);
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

static Value invert(ImplicitLocOpBuilder &b, Value sum) {
  return arith::DivFOp::create(b, createFloat(b, 1), sum);
}

void AttentionBuilder::storeResult() {
  const AttentionProduct &second = attention.product;
  Value inverses = createMap({}, tiled.loop.getResult(1),
                             [](ImplicitLocOpBuilder &b, ValueRange sum) {
                               return invert(b, sum[0]);
                             });
  Value init = readTile(second, second.op->getOpOperand(2),
                        {second.rows, second.columns}, {queries, values});
  Value result = createMap(
      {inverses, init}, tiled.loop.getResult(2),
      [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        return arith::AddFOp::create(
            b, elements[1], arith::MulFOp::create(b, elements[2], elements[0]));
      });
  WriteOp::create(
      rewriter, loc, result, kernel.getBuffers()[0],
      AffineMap::get(2, 3,
                     {s0, d0 + s1 * tiling.queries, d1 + s2 * tiling.values},
                     rewriter.getContext()),
      ValueRange{batch, queries.number, values.number});
}

/// Stores what the loop carries, as ways x batches x queries x either the
/// values or their tiles.
void AttentionBuilder::storeParts() {
  for (auto [part, buffer] :
       llvm::zip(tiled.loop.getResults(), kernel.getBuffers())) {
    size_t rank = getShape(part).size();
    WriteOp::create(rewriter, loc, part, buffer,
                    AffineMap::get(rank, 4,
                                   {rewriter.getAffineSymbolExpr(3), s0,
                                    d0 + s1 * tiling.queries,
                                    rank == 2 ? d1 + s2 * tiling.values : s2},
                                   rewriter.getContext()),
                    ValueRange{batch, queries.number, values.number, way});
  }
}

Value AttentionBuilder::mergeParts(int64_t ways) {
  const AttentionProduct &second = attention.product;
  OpOperand &init = second.op->getOpOperand(2);
  Value start = viewAsMatrices(second, init.get(), getMap(init),
                               {second.rows, second.columns});
  SmallVector<Value> parts;
  for (OpResult result : kernel.getResults())
    for (int64_t number : llvm::seq(ways))
      parts.push_back(createRead(
          rewriter, loc, result, getShape(start),
          {rewriter.getAffineConstantExpr(number), d0, d1,
           result.getResultNumber() == 2 ? d2 : d2.floorDiv(tiling.values)}));

  return createMap(
      parts, start, [&](ImplicitLocOpBuilder &b, ValueRange all) -> Value {
        ValueRange maxima = all.take_front(ways);
        Value maximum = maxima.front();
        for (Value other : maxima.drop_front())
          maximum = arith::MaxNumFOp::create(b, maximum, other);
        auto decays = llvm::map_to_vector(
            maxima, [&](Value own) { return createExp(b, own, maximum); });
        auto addUp = [&](ValueRange terms) {
          Value sum = createFloat(b, -0.0);
          for (auto [term, decay] : llvm::zip(terms, decays))
            sum = b.createOrFold<arith::AddFOp>(
                arith::MulFOp::create(b, term, decay), sum);
          return sum;
        };
        Value inverse = invert(b, addUp(all.drop_front(ways)));
        Value total = addUp(all.drop_front(2 * ways));
        return arith::AddFOp::create(b, all.back(),
                                     arith::MulFOp::create(b, total, inverse));
      });
}

/// Views batches x queries x values in the shape of the original result.
Value AttentionBuilder::viewAsOriginal(Value result) {
  const AttentionProduct &second = attention.product;
  OpOperand &init = second.op->getOpOperand(2);
  AffineMap map = getMap(init);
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
