//===- GatherChecks.cpp - Asserts that gathers stay inside ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A check costs a kernel its status word, and the host a look at that word. So
// none is added for an index that the code around it computes, clamps or
// asserts to be inside.
//
//===----------------------------------------------------------------------===//

#include "Rewrite.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Interfaces/InferIntRangeInterface.h"

using namespace mlir;
using namespace autosched;
using arith::CmpIPredicate;

namespace {

/// `low < high`, or `low <= high`.
struct Fact {
  Value low, high;
  bool isStrict, isUnsigned;
};

/// Proves that an index is within an extent, at one place in the code.
class BoundsProver {
public:
  BoundsProver(Operation *place, AffineExpr extent, SizeAnalysis &sizes);

  bool isInside(Value index);

private:
  void assume(Value condition, bool holds);
  /// Returns what `ask` says of the side of `choice` that `holds` selects.
  template <typename Question>
  auto askOfSide(arith::SelectOp choice, bool holds, Question ask) {
    size_t known = facts.size();
    assume(choice.getCondition(), holds);
    auto answer = ask(holds ? choice.getTrueValue() : choice.getFalseValue());
    facts.truncate(known);
    return answer;
  }

  ConstantIntRanges getRange(Value value);
  ConstantIntRanges getDefinedRange(Value value);
  /// Whether `value` is less than a dynamic extent.
  bool isBelow(Value value);
  static bool isAtLeast(AffineExpr first, AffineExpr second) {
    return first && second && isNeverNegative(simplifySize(first - second));
  }

  AffineExpr extent;
  SizeAnalysis &sizes;
  SmallVector<Fact> facts;
  /// Being asked about; their facts would lead in a circle.
  DenseSet<Value> open;
  /// The values that may still be visited, since choices multiply the paths.
  int64_t budget = 4096;
};

} // namespace

static unsigned getWidth(Value value) {
  return ConstantIntRanges::getStorageBitwidth(value.getType());
}

/// Looks through the casts that keep a signed value.
static Value stripCasts(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp>(op) &&
      getWidth(op->getOperand(0)) <= getWidth(value))
    return stripCasts(op->getOperand(0));
  return value;
}

/// Returns the numbers from `min` to `max` that `value`'s type has.
static ConstantIntRanges between(Value value, int64_t min, int64_t max) {
  unsigned width = getWidth(value);
  auto fit = [&](int64_t bound) {
    APInt wide(64, bound);
    return width < 64 ? wide.truncSSat(width) : wide.sext(width);
  };
  return ConstantIntRanges::fromSigned(fit(min), fit(max));
}

static AffineExpr getLoopExtent(linalg::IndexOp index, SizeAnalysis &sizes) {
  Value operand;
  unsigned dim = 0;
  if (failed(
          index->getParentOfType<linalg::LinalgOp>()
              .mapIterationSpaceDimToOperandDim(index.getDim(), operand, dim)))
    return {};
  return sizes.getExtents(operand)[dim];
}

BoundsProver::BoundsProver(Operation *place, AffineExpr extent,
                           SizeAnalysis &sizes)
    : extent(extent), sizes(sizes) {
  for (Operation *op = place; !isa<func::FuncOp>(op); op = op->getParentOp()) {
    for (Operation *before = op; (before = before->getPrevNode());)
      if (auto assertion = dyn_cast<cf::AssertOp>(before))
        assume(assertion.getArg(), true);
    if (auto branch = dyn_cast<scf::IfOp>(op->getParentOp()))
      assume(branch.getCondition(), op->getBlock() == branch.thenBlock());
    if (auto loop = dyn_cast<scf::ForOp>(op->getParentOp());
        loop && !loop.getUnsignedCmp()) {
      Value counter = loop.getInductionVar();
      facts.push_back({loop.getLowerBound(), counter, false, false});
      facts.push_back({counter, loop.getUpperBound(), true, false});
    }
  }
}

void BoundsProver::assume(Value condition, bool holds) {
  Operation *op = condition.getDefiningOp();
  if (!op || --budget < 0)
    return;
  if (holds ? isa<arith::AndIOp>(op) : isa<arith::OrIOp>(op))
    for (Value part : op->getOperands())
      assume(part, holds);
  if (isa<arith::XOrIOp>(op) && getConstantIntValue(op->getOperand(1)) == -1)
    assume(op->getOperand(0), !holds);
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  if (!comparison)
    return;
  CmpIPredicate predicate =
      holds ? comparison.getPredicate()
            : arith::invertPredicate(comparison.getPredicate());
  auto isOneOf = [&](auto... predicates) {
    return ((predicate == predicates) || ...);
  };
  using enum CmpIPredicate;
  Fact fact{comparison.getLhs(), comparison.getRhs(),
            isOneOf(slt, ult, sgt, ugt), isOneOf(ult, ule, ugt, uge)};
  if (isOneOf(sgt, sge, ugt, uge))
    std::swap(fact.low, fact.high);
  if (!isOneOf(eq, ne) && getWidth(fact.low) <= 64)
    facts.push_back(fact);
}

ConstantIntRanges BoundsProver::getDefinedRange(Value value) {
  Operation *op = value.getDefiningOp();
  // A clamp's upper bound counts as inside, though the tensor might be empty.
  if (!isa<AffineConstantExpr>(extent) &&
      isAtLeast(sizes.getSize(value), extent - 1) &&
      !getConstantIntValue(value))
    return between(value, 0, INT64_MAX);
  if (isa_and_present<tensor::DimOp>(op) ||
      (isDynamicSize(value) && matchSize(value)->isNeverNegative()))
    return between(value, 0, INT64_MAX);
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op)) {
    auto count =
        dyn_cast_if_present<AffineConstantExpr>(getLoopExtent(index, sizes));
    return between(value, 0,
                   (count ? count.getValue() : kMaxDynamicElements) - 1);
  }
  auto ask = [&](Value side) { return getRange(side); };
  if (auto choice = dyn_cast_if_present<arith::SelectOp>(op))
    return askOfSide(choice, true, ask)
        .rangeUnion(askOfSide(choice, false, ask));

  ConstantIntRanges range = ConstantIntRanges::maxRange(getWidth(value));
  auto inference = dyn_cast_if_present<InferIntRangeInterface>(op);
  if (inference &&
      llvm::all_of(op->getOperandTypes(), std::mem_fn(&Type::isIntOrIndex)))
    inference.inferResultRanges(
        llvm::map_to_vector(op->getOperands(), ask),
        [&](Value result, const ConstantIntRanges &inferred) {
          if (result == value)
            range = inferred;
        });
  return range;
}

ConstantIntRanges BoundsProver::getRange(Value value) {
  if (--budget < 0 || getWidth(value) > 64)
    return ConstantIntRanges::maxRange(getWidth(value));
  ConstantIntRanges range = getDefinedRange(value);
  Value source = stripCasts(value);
  if (!open.insert(source).second)
    return range;
  int64_t min = range.smin().getSExtValue(), max = range.smax().getSExtValue();
  for (Fact fact : SmallVector<Fact>(facts)) {
    if (stripCasts(fact.low) == source) {
      ConstantIntRanges high = getRange(fact.high);
      if (fact.isUnsigned && high.smin().isNegative())
        continue;
      min = fact.isUnsigned ? std::max<int64_t>(min, 0) : min;
      max = std::min(
          max,
          high.smax().sext(64).ssub_sat({64, fact.isStrict}).getSExtValue());
    } else if (stripCasts(fact.high) == source && !fact.isUnsigned) {
      min = std::max(min, getRange(fact.low)
                              .smin()
                              .sext(64)
                              .sadd_sat({64, fact.isStrict})
                              .getSExtValue());
    }
  }
  open.erase(source);
  return min <= max ? range.intersection(between(value, min, max)) : range;
}

bool BoundsProver::isBelow(Value value) {
  value = stripCasts(value);
  if (--budget < 0)
    return false;
  // A clamp's lower bound counts as inside.
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return *constant <= 0;
  if (isAtLeast(extent - 1, sizes.getSize(value)))
    return true;
  auto isNatural = [&](Value side) {
    return getRange(side).smin().isNonNegative();
  };
  for (Fact fact : SmallVector<Fact>(facts))
    if (stripCasts(fact.low) == value &&
        (!fact.isUnsigned || isNatural(fact.high)) &&
        isAtLeast(extent - 1 + fact.isStrict,
                  sizes.getSize(stripCasts(fact.high))))
      return true;

  Operation *op = value.getDefiningOp();
  auto ask = [&](Value side) { return isBelow(side); };
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op))
    return isAtLeast(extent, getLoopExtent(index, sizes));
  if (auto choice = dyn_cast_if_present<arith::SelectOp>(op))
    return askOfSide(choice, true, ask) && askOfSide(choice, false, ask);
  if (isa_and_present<arith::MaxSIOp>(op))
    return llvm::all_of(op->getOperands(), ask);
  return isa_and_present<arith::MinSIOp, arith::MinUIOp>(op) &&
         llvm::any_of(op->getOperands(), [&](Value side) {
           return ask(side) && (isa<arith::MinSIOp>(op) || isNatural(side));
         });
}

bool BoundsProver::isInside(Value index) {
  ConstantIntRanges range = getRange(index);
  if (auto size = dyn_cast<AffineConstantExpr>(extent))
    return range.umax().ult(size.getValue());
  return range.smin().isNonNegative() && !getConstantIntValue(index) &&
         isBelow(index);
}

static void checkAccess(Operation *access, Value tensor, ValueRange indices,
                        SizeAnalysis &sizes) {
  Location loc = access->getLoc();
  auto around = access->getParentOfType<linalg::LinalgOp>();
  OpBuilder builder(access), outside(around ? around.getOperation() : access);
  auto createExtent = [&](int64_t dim) -> Value {
    // A body may not work on a whole tensor.
    if (!around)
      return builder.createOrFold<tensor::DimOp>(loc, tensor, dim);
    return getValueOrCreateConstantIndexOp(
        outside, loc, createIndex(outside, loc, getSizes(tensor)[dim]));
  };
  for (auto [dim, index, extent] :
       llvm::enumerate(indices, sizes.getExtents(tensor)))
    if (!BoundsProver(access, extent, sizes).isInside(index))
      assertInside(builder, loc, access->getName().getStringRef(), index,
                   createExtent(dim));
}

/// Whether `assertion` asks that an index be within a constant, and it must be.
static bool isNeedless(cf::AssertOp assertion, SizeAnalysis &sizes) {
  auto test = assertion.getArg().getDefiningOp<arith::CmpIOp>();
  if (!test || test.getPredicate() != CmpIPredicate::ult ||
      !test.getRhs().getType().isIndex())
    return false;
  std::optional<int64_t> extent = getConstantIntValue(test.getRhs());
  return extent > 0 &&
         BoundsProver(assertion,
                      getAffineConstantExpr(*extent, test.getContext()), sizes)
             .isInside(test.getLhs());
}

void autosched::checkGathers(func::FuncOp function) {
  SizeAnalysis sizes(function);
  function.walk([&](Operation *op) {
    if (auto gather = dyn_cast<tensor::ExtractOp>(op))
      checkAccess(op, gather.getTensor(), gather.getIndices(), sizes);
    else if (auto store = dyn_cast<tensor::InsertOp>(op))
      checkAccess(op, store.getDest(), store.getIndices(), sizes);
    else if (isa<cf::AssertOp>(op) && isNeedless(cast<cf::AssertOp>(op), sizes))
      op->erase();
  });
}
