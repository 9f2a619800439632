//===- Gathers.cpp - Turns regular gathers into indexing maps -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Rewrite.h"
#include "Shapes.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

/// The integers of a body that are functions of its loops.
using Indices = DenseMap<Value, AffineExpr>;

static std::optional<int64_t> getConstant(AffineExpr index,
                                          ArrayRef<Size> loops) {
  IndexRange range = *findRange(index, loops);
  if (range.min != range.max || !range.min.isStatic())
    return std::nullopt;
  return range.min.getTuned();
}

static AffineExpr combine(Operation *op, AffineExpr lhs, AffineExpr rhs,
                          ArrayRef<Size> loops) {
  if (isa<arith::AddIOp>(op))
    return lhs + rhs;
  if (isa<arith::SubIOp>(op))
    return lhs - rhs;
  if (isa<arith::MulIOp>(op) && getConstant(lhs, loops))
    std::swap(lhs, rhs);
  std::optional<int64_t> factor = getConstant(rhs, loops);
  if (isa<arith::MulIOp>(op) && factor)
    return lhs * *factor;
  if (!factor || *factor <= 0 || !findRange(lhs, loops)->min.isNeverNegative())
    return {};
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    return lhs.floorDiv(*factor);
  return isa<arith::RemSIOp, arith::RemUIOp>(op) ? lhs % *factor : AffineExpr();
}

/// Returns null unless `value` is affine and fits 32 bits, in which case no op
/// on it wraps. A dynamic one must fit as tuned, and have 64 bits.
static AffineExpr evaluate(Value value, const Indices &known,
                           ArrayRef<Size> loops) {
  MLIRContext *context = value.getContext();
  Operation *op = value.getDefiningOp();
  bool isWide = value.getType().isIndex() || value.getType().isInteger(64);
  if (!op || !(isWide || value.getType().isInteger(32)))
    return {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getConstantIntValue(operand) ? evaluate(operand, known, loops)
                                        : known.lookup(operand);
  });
  if (llvm::is_contained(operands, AffineExpr()))
    return {};

  AffineExpr index;
  if (std::optional<int64_t> number = getConstantIntValue(value))
    index = getAffineConstantExpr(*number, context);
  else if (auto loop = dyn_cast<linalg::IndexOp>(op))
    index = getAffineDimExpr(loop.getDim(), context);
  else if (isa<arith::IndexCastOp>(op))
    index = operands[0];
  else if (operands.size() == 2)
    index = combine(op, operands[0], operands[1], loops);
  auto fits = [&](Size bound) {
    return llvm::isInt<32>(bound.getTuned()) && (isWide || bound.isStatic());
  };
  std::optional<IndexRange> range =
      index ? findRange(index, loops) : std::nullopt;
  return range && fits(range->min) && fits(range->max) ? index : AffineExpr();
}

/// Returns the size that `value` is, perhaps as an i64 and less a constant.
static std::optional<Size> evaluateSize(Value value) {
  Operation *op = value.getDefiningOp();
  if (isDynamicSize(value))
    return matchSize(value);
  if (!op || !(value.getType().isIndex() || value.getType().isInteger(64)))
    return std::nullopt;
  if (isa<arith::IndexCastOp>(op))
    return evaluateSize(op->getOperand(0));
  if (!isa<arith::SubIOp>(op))
    return std::nullopt;
  std::optional<int64_t> less = getConstantIntValue(op->getOperand(1));
  if (!less || !llvm::isInt<32>(*less))
    return std::nullopt;
  std::optional<Size> size = evaluateSize(op->getOperand(0));
  return size ? std::optional(*size - *less) : std::nullopt;
}

static std::optional<IndexRange> findBounds(Value value, const Indices &known,
                                            ArrayRef<Size> loops) {
  if (AffineExpr index = evaluate(value, known, loops))
    return findRange(index, loops);
  if (std::optional<Size> size = evaluateSize(value))
    return IndexRange{*size, *size};
  return std::nullopt;
}

static bool isAtMost(IndexRange lhs, IndexRange rhs, int64_t gap = 0) {
  return (rhs.min - lhs.max - gap).isNeverNegative();
}

static bool alwaysHolds(arith::CmpIPredicate predicate, IndexRange lhs,
                        IndexRange rhs) {
  using enum arith::CmpIPredicate;
  auto isOneOf = [&](auto... others) { return ((predicate == others) || ...); };
  if (predicate == eq)
    return isAtMost(lhs, rhs) && isAtMost(rhs, lhs);
  if (predicate == ne)
    return isAtMost(lhs, rhs, 1) || isAtMost(rhs, lhs, 1);
  if (isOneOf(sgt, sge, ugt, uge))
    std::swap(lhs, rhs);
  return (isOneOf(slt, sle, sgt, sge) || lhs.min.isNeverNegative()) &&
         isAtMost(lhs, rhs, isOneOf(slt, sgt, ult, ugt));
}

/// Returns what `op` gives if the bounds on its operands decide that, as for
/// the wrapping, the check and the clamp of an index that is always inside.
static Value decide(Operation *op, const Indices &known, ArrayRef<Size> loops) {
  if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    std::optional<int64_t> holds = getConstantIntValue(choice.getCondition());
    return holds ? op->getOperand(*holds ? 1 : 2) : nullptr;
  }
  if (!isa<arith::CmpIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return nullptr;
  std::optional<IndexRange> lhs = findBounds(op->getOperand(0), known, loops),
                            rhs = findBounds(op->getOperand(1), known, loops);
  if (!lhs || !rhs)
    return nullptr;
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  if (!comparison)
    return isAtMost(*lhs, *rhs) || isAtMost(*rhs, *lhs)
               ? op->getOperand(isAtMost(*lhs, *rhs) == isa<arith::MaxSIOp>(op))
               : nullptr;
  arith::CmpIPredicate predicate = comparison.getPredicate();
  bool holds = alwaysHolds(predicate, *lhs, *rhs);
  if (!holds && !alwaysHolds(arith::invertPredicate(predicate), *lhs, *rhs))
    return nullptr;
  OpBuilder builder(op);
  return arith::ConstantOp::create(builder, op->getLoc(),
                                   builder.getBoolAttr(holds));
}

/// Returns the map of `gather`, or null if it has none that linalg allows.
static AffineMap getMap(tensor::ExtractOp gather, const Indices &known,
                        ArrayRef<Size> loops) {
  SmallVector<AffineExpr> results;
  for (auto [value, size] :
       llvm::zip_equal(gather.getIndices(), getSizes(gather.getTensor()))) {
    AffineExpr index = evaluate(value, known, loops);
    if (!index)
      return {};
    auto [min, max] = *findRange(index, loops);
    auto loop = dyn_cast<AffineDimExpr>(index);
    if (!min.isNeverNegative() || !(size - 1 - max).isNeverNegative() ||
        (loop && loops[loop.getPosition()] != size))
      return {};
    results.push_back(index);
  }
  return AffineMap::get(loops.size(), 0, results, gather.getContext());
}

void autosched::simplifyGathers(func::FuncOp function) {
  function.walk([](linalg::GenericOp op) {
    if (op.getBody()->getOps<tensor::ExtractOp>().empty())
      return;
    Shape loops = getLoopSizes(op);
    Indices known;
    for (Operation &nested : llvm::make_early_inc_range(*op.getBody())) {
      auto gather = dyn_cast<tensor::ExtractOp>(nested);
      if (AffineMap map = gather ? getMap(gather, known, loops) : AffineMap()) {
        gather.replaceAllUsesWith(appendInput(op, gather.getTensor(), map));
        gather.erase();
      } else if (Value decided = decide(&nested, known, loops)) {
        nested.getResult(0).replaceAllUsesWith(decided);
        nested.erase();
      } else if (isa<cf::AssertOp>(nested) &&
                 matchPattern(nested.getOperand(0), m_One())) {
        nested.erase();
      } else if (nested.getNumResults() == 1) {
        AffineExpr index = evaluate(nested.getResult(0), known, loops);
        known[nested.getResult(0)] = index;
      }
    }
  });
}
