//===- Masks.cpp - Finds the blocks that a mask hides ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builder.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using llvm::divideCeilSigned;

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
