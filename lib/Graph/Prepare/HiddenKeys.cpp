//===- HiddenKeys.cpp - Finds the keys that a mask of data hides ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The mask of a cache follows from a position that is data, or is data itself,
// so no comparison of indices tells which keys it hides. One small reduction
// counts those that no query sees, at the front and at the back, for all
// layers. The logits compare with these counts, which then bound the loop over
// the keys.
//
// An additive mask may also hide with the lowest finite number. Such a key has
// no weight if its query sees another, so nothing is skipped if one sees none.
//
// Counts of 0 hide nothing, so a search times the whole cache.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "ProductChain.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// Up to so many keys take one block anyway.
static constexpr int64_t kMaxKeysUnbounded = 128;

namespace {
/// A scalar of the logits that the scores do not change. A key is hidden unless
/// it is `outcome`, or, if it is a float, where it is -inf.
struct Condition {
  Value value;
  bool outcome = true;
};

class Bounder {
public:
  Bounder(const ProductChain &chain, Invariance &invariance)
      : scores(chain.first), logits(chain.epilogue), invariance(invariance),
        extents(getLoopSizes(logits)), loops(extents.size()) {}

  bool run();

private:
  bool isScore(Value scalar) const;
  void findConditions(Value element);
  bool isData(Value scalar) const;
  /// Sets `loops`, if a finite mask may hide the unfilled part of a cache.
  bool findFiniteMask(ArrayRef<unsigned> queryLoops);
  /// Returns whether the logit at `iteration` is ordinary if its score is.
  Value computeIsOrdinary(MapBuilder &map, AffineMap iteration) const;
  /// Returns the least of `counts` for each index of the first `kept` loops.
  Value foldLeast(OpBuilder &builder, Value counts, size_t kept) const;
  /// Returns, for each end and batch, how many keys are hidden there.
  Value countHidden(OpBuilder &builder, ArrayRef<unsigned> batch);
  void addTests(Value counts, ArrayRef<unsigned> batch);

  const ChainedProduct &scores;
  GenericOp logits;
  Invariance &invariance;
  Shape extents;
  SmallVector<Condition> conditions;
  /// Scalars that may hide a key without making its logit -inf.
  SmallVector<Value> finiteMasks;
  /// Those that the conditions depend on.
  llvm::SmallBitVector loops;
  unsigned key = 0;
  /// The keys count as this many, of which a dynamic length hides the last.
  int64_t span = 0;
};
} // namespace

/// Whether `value` is a sum with a term that a selection makes -inf.
static bool selectsInfinity(Value value, int depthLeft = 8) {
  Operation *op = value.getDefiningOp();
  if (depthLeft == 0)
    return false;
  if (!op) {
    auto owner = cast<GenericOp>(value.getParentBlock()->getParentOp());
    Value input = owner.getMatchingOpOperand(cast<BlockArgument>(value))->get();
    GenericOp producer = asElementwise(stripReshapes(input).getDefiningOp());
    return producer &&
           selectsInfinity(producer.getBody()->getTerminator()->getOperand(0),
                           depthLeft - 1);
  }
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return isa<arith::SelectOp>(op)
               ? matchPattern(operand, m_NegInfFloat())
               : isa<arith::AddFOp, arith::ExtFOp, arith::TruncFOp>(op) &&
                     selectsInfinity(operand, depthLeft - 1);
  });
}

bool Bounder::isScore(Value scalar) const {
  GenericOp op = logits;
  return llvm::any_of(findSources(op, scalar).inputs, [&](OpOperand *input) {
    return input->get().getDefiningOp() == scores.op;
  });
}

void Bounder::findConditions(Value element) {
  Operation *op = element.getDefiningOp();
  if (!isScore(element)) {
    if (selectsInfinity(element))
      conditions.push_back({element});
    else
      finiteMasks.push_back(element);
  } else if (isa_and_present<arith::AddFOp, arith::ExtFOp, arith::TruncFOp>(
                 op)) {
    for (Value operand : SetVector<Value>(llvm::from_range, op->getOperands()))
      findConditions(operand);
  } else if (isa_and_present<arith::SelectOp>(op) &&
             !isScore(op->getOperand(0))) {
    for (bool outcome : {true, false})
      if (matchPattern(op->getOperand(outcome ? 2 : 1), m_NegInfFloat())) {
        conditions.push_back({op->getOperand(0), outcome});
        findConditions(op->getOperand(outcome ? 1 : 2));
      } else if (matchPattern(op->getOperand(outcome ? 2 : 1), m_Constant())) {
        finiteMasks.push_back(op->getOperand(0));
      }
  }
}

bool Bounder::isData(Value scalar) const {
  ScalarSources sources = findSources(logits, scalar);
  return sources.loops[key] &&
         llvm::any_of(sources.inputs, [&](OpOperand *input) {
           return !invariance.isInvariant(input->get());
         });
}

bool Bounder::findFiniteMask(ArrayRef<unsigned> queryLoops) {
  if (llvm::none_of(finiteMasks, [&](Value mask) { return isData(mask); }))
    return false;
  // Whether a query sees a key depends on all but the score.
  for (Value part : logits.getRegionInputArgs())
    if (!isScore(part))
      loops |= findSources(logits, part).loops;
  for (auto index : logits.getOps<linalg::IndexOp>())
    loops.set(index.getDim());
  int64_t queries = 1, sharers = 1;
  for (auto [loop, extent] : llvm::enumerate(extents))
    if (!loops[loop])
      sharers *= extent.getTuned();
    else if (llvm::is_contained(queryLoops, loop))
      queries *= extent.getTuned();
  // A cache has more keys than queries, and one mask for all heads.
  return queries < extents[key].getTuned() && sharers > 1;
}

Value Bounder::computeIsOrdinary(MapBuilder &map, AffineMap iteration) const {
  // The lowest f32 and bf16 are below it, and the lowest f16 is within the
  // reach of real logits.
  constexpr float kLeastOrdinary = -0x1p126F;
  ImplicitLocOpBuilder b(logits->getLoc(), map.getBody());
  GenericOp op = logits;
  Value logit =
      map.compute(op, iteration, [&](OpOperand &input, AffineMap) -> Value {
        Value element = op.getMatchingBlockArgument(&input);
        if (!isScore(element))
          return nullptr;
        return arith::ConstantOp::create(b, b.getZeroAttr(element.getType()));
      });
  logit = convertScalarToDtype(b, b.getLoc(), logit, b.getF32Type(),
                               /*isUnsignedCast=*/false);
  return arith::CmpFOp::create(
      b, arith::CmpFPredicate::UGT, logit,
      arith::ConstantOp::create(b, b.getF32FloatAttr(kLeastOrdinary)));
}

Value Bounder::foldLeast(OpBuilder &builder, Value counts, size_t kept) const {
  Location loc = counts.getLoc();
  Shape shape = getSizes(counts);
  if (kept == shape.size())
    return counts;
  Value init =
      createFill(builder, loc, builder.getI32IntegerAttr(int32_t(span)),
                 ArrayRef(shape).take_front(kept));
  SmallVector iterators(kept, utils::IteratorType::parallel);
  iterators.resize(shape.size(), utils::IteratorType::reduction);
  AffineMap identity = builder.getMultiDimIdentityMap(shape.size());
  return GenericOp::create(builder, loc, init.getType(), counts, init,
                           {identity, identity.getMajorSubMap(kept)}, iterators,
                           [&](OpBuilder &body, Location, ValueRange pair) {
                             Value least = arith::MinSIOp::create(
                                 body, loc, pair[1], pair[0]);
                             linalg::YieldOp::create(body, loc, least);
                           })
      .getResult(0);
}

Value Bounder::countHidden(OpBuilder &builder, ArrayRef<unsigned> batch) {
  Location loc = logits.getLoc();
  SmallVector<unsigned> order(batch);
  for (unsigned loop : loops.set_bits())
    if (!llvm::is_contained(batch, loop))
      order.push_back(loop);
  if (conditions.empty()) {
    llvm::erase(order, key);
    order.push_back(key);
  }
  Shape shape = {2};
  SmallVector<AffineExpr> iteration(extents.size(),
                                    builder.getAffineConstantExpr(0));
  for (unsigned loop : order) {
    iteration[loop] = builder.getAffineDimExpr(shape.size());
    shape.push_back(extents[loop]);
  }

  MapBuilder map(loc, shape);
  ImplicitLocOpBuilder b(loc, map.getBody());
  auto getNumber = [&](int64_t number) -> Value {
    return arith::ConstantIntOp::create(b, number, 32);
  };
  auto getIndex = [&](AffineExpr expr) -> Value {
    return b.createOrFold<arith::IndexCastOp>(b.getI32Type(),
                                              map.getIndex(expr));
  };
  Value isFront =
      arith::CmpIOp::create(b, arith::CmpIPredicate::eq,
                            getIndex(b.getAffineDimExpr(0)), getNumber(0));
  Value before = getIndex(iteration[key]);
  Value after = arith::SubIOp::create(b, getNumber(span - 1), before);
  Value count = arith::SelectOp::create(b, isFront, before, after);
  Value all = getNumber(span);
  for (auto [value, outcome] : conditions) {
    Value holds = map.compute(
        logits, AffineMap::get(shape.size(), 0, iteration, b.getContext()),
        /*supplier=*/nullptr, value);
    if (Type type = holds.getType(); isa<FloatType>(type))
      holds = arith::CmpFOp::create(
          b, arith::CmpFPredicate::UNE, holds,
          arith::ConstantOp::create(b, b.getFloatAttr(type, -INFINITY)));
    count = arith::SelectOp::create(b, holds, outcome ? count : all,
                                    outcome ? all : count);
  }
  if (conditions.empty()) {
    Value isOrdinary = computeIsOrdinary(
        map, AffineMap::get(shape.size(), 0, iteration, b.getContext()));
    count = arith::SelectOp::create(b, isOrdinary, count, all);
  }
  Value counts = map.finish(builder, count);
  // Else some layers would share constants with earlier ops, and look unlike.
  auto op = counts.getDefiningOp<GenericOp>();
  for (arith::ConstantOp constant :
       llvm::make_early_inc_range(op.getBody()->getOps<arith::ConstantOp>()))
    constant->moveBefore(op);

  if (conditions.empty()) {
    counts = foldLeast(builder, counts, shape.size() - 1);
    Value zero = arith::ConstantIntOp::create(builder, loc, 0, 32);
    Value limit = arith::ConstantIntOp::create(builder, loc, span, 32);
    counts =
        createMap(builder, loc, counts, createEmptyLike(builder, loc, counts),
                  [&](ImplicitLocOpBuilder &body, ValueRange own) -> Value {
                    Value seesAny = arith::CmpIOp::create(
                        body, arith::CmpIPredicate::ne, own[0], limit);
                    return arith::SelectOp::create(body, seesAny, own[0], zero);
                  });
  }
  return foldLeast(builder, counts, 1 + batch.size());
}

void Bounder::addTests(Value counts, ArrayRef<unsigned> batch) {
  OpOperand &logit = logits.getBody()->getTerminator()->getOpOperand(0);
  ImplicitLocOpBuilder b(logits.getLoc(), logit.getOwner());
  Value before = linalg::IndexOp::create(b, key);
  Value after = arith::SubIOp::create(
      b, arith::ConstantIndexOp::create(b, span - 1), before);
  for (auto [end, distance] : llvm::enumerate(std::array{before, after})) {
    SmallVector<AffineExpr> place = {b.getAffineConstantExpr(int64_t(end))};
    for (unsigned loop : batch)
      place.push_back(b.getAffineDimExpr(loop));
    Value count =
        appendInput(logits, counts,
                    AffineMap::get(extents.size(), 0, place, b.getContext()));
    // The task cannot see that it is in range anyway.
    count = arith::MaxSIOp::create(b, count,
                                   arith::ConstantIntOp::create(b, 0, 32));
    count = arith::MinSIOp::create(b, count,
                                   arith::ConstantIntOp::create(b, span, 32));
    Value isSeen = arith::CmpIOp::create(
        b, arith::CmpIPredicate::sge, distance,
        arith::IndexCastOp::create(b, b.getIndexType(), count));
    Value never = arith::ConstantOp::create(
        b, b.getFloatAttr(logit.get().getType(), -INFINITY));
    logit.set(arith::SelectOp::create(b, isSeen, logit.get(), never));
  }
}

bool Bounder::run() {
  linalg::LinalgOp product = scores.op;
  AffineMap toLogits = product.getIndexingMapsArray().back();
  auto getLoop = [&](unsigned own) {
    return *toLogits.getResultPosition(
        getAffineDimExpr(own, logits.getContext()));
  };
  key = getLoop(scores.columns.front());
  span = extents[key].isStatic() ? extents[key].getTuned() : kMaxMaskedExtent;
  if (extents[key].getTuned() <= kMaxKeysUnbounded || span > kMaxMaskedExtent)
    return false;

  findConditions(logits.getBody()->getTerminator()->getOperand(0));
  // Indices alone bound the loop by themselves.
  llvm::erase_if(conditions, [&](const Condition &condition) {
    return !isData(condition.value);
  });
  for (const Condition &condition : conditions)
    loops |= findSources(logits, condition.value).loops;
  if (conditions.empty() &&
      !findFiniteMask(llvm::map_to_vector(scores.rows, getLoop)))
    return false;

  explain("fusion", logits, "skips the keys that are hidden at either end");
  // A workgroup has one index of these.
  SmallVector<unsigned> batch;
  for (unsigned own : scores.batch)
    if (loops[getLoop(own)] &&
        product.getMatchingIndexingMap(&scores.getRhs()).isFunctionOfDim(own))
      batch.push_back(getLoop(own));
  OpBuilder builder(logits);
  addTests(countHidden(builder, batch), batch);
  return true;
}

bool autosched::countHiddenKeys(func::FuncOp function) {
  Invariance invariance(function);
  bool hasChanged = false;
  for (const ProductChain &chain : findMaskedChains(function))
    hasChanged |= Bounder(chain, invariance).run();
  return hasChanged;
}
