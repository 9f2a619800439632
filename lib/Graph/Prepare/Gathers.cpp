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
#include "mlir/Interfaces/Utils/InferIntRangeCommon.h"

using namespace mlir;
using namespace autosched;

namespace {
/// An integer as a function of the loops, with bounds on it.
struct Index {
  AffineExpr expr;
  int64_t min = 0, max = 0;
};

using Indices = DenseMap<Value, Index>;
} // namespace

static Index combine(Operation *op, Index lhs, Index rhs) {
  if (isa<arith::MulIOp>(op) && lhs.min == lhs.max)
    std::swap(lhs, rhs);
  int64_t factor = rhs.min;
  bool isConstant = factor == rhs.max;
  bool isDivisible = isConstant && factor > 0 && lhs.min >= 0;
  if (isa<arith::AddIOp>(op))
    return {lhs.expr + rhs.expr, lhs.min + rhs.min, lhs.max + rhs.max};
  if (isa<arith::SubIOp>(op))
    return {lhs.expr - rhs.expr, lhs.min - rhs.max, lhs.max - rhs.min};
  if (isa<arith::MulIOp>(op) && isConstant)
    return {lhs.expr * factor, std::min(lhs.min * factor, lhs.max * factor),
            std::max(lhs.min * factor, lhs.max * factor)};
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op) &&
      isDivisible)
    return {lhs.expr.floorDiv(factor), lhs.min / factor, lhs.max / factor};
  if (isa<arith::RemSIOp, arith::RemUIOp>(op) && isDivisible)
    return {lhs.expr % factor, 0, factor - 1};
  return {};
}

/// Returns a null expression unless `value` is affine and fits 32 bits, in
/// which case no op on it wraps.
static Index evaluate(Value value, const Indices &known, Shape loops) {
  MLIRContext *context = value.getContext();
  Operation *op = value.getDefiningOp();
  if (!op || !(value.getType().isIndex() || value.getType().isInteger(32) ||
               value.getType().isInteger(64)))
    return {};
  auto operands = llvm::map_to_vector(op->getOperands(), [&](Value operand) {
    return getConstantIntValue(operand) ? evaluate(operand, known, loops)
                                        : known.lookup(operand);
  });
  if (llvm::any_of(operands, [](const Index &index) { return !index.expr; }))
    return {};

  Index result;
  if (std::optional<int64_t> number = getConstantIntValue(value))
    result = {getAffineConstantExpr(*number, context), *number, *number};
  else if (auto loop = dyn_cast<linalg::IndexOp>(op))
    result = {getAffineDimExpr(loop.getDim(), context), 0,
              loops[loop.getDim()] - 1};
  else if (isa<arith::IndexCastOp>(op))
    result = operands[0];
  else if (operands.size() == 2)
    result = combine(op, operands[0], operands[1]);
  return llvm::isInt<32>(result.min) && llvm::isInt<32>(result.max) ? result
                                                                    : Index();
}

/// Returns what `op` gives if the bounds on its operands decide that, as for
/// the wrapping, the check and the clamp of an index that is always inside.
static Value decide(Operation *op, const Indices &known, Shape loops) {
  if (auto choice = dyn_cast<arith::SelectOp>(op)) {
    std::optional<int64_t> holds = getConstantIntValue(choice.getCondition());
    return holds ? op->getOperand(*holds ? 1 : 2) : nullptr;
  }
  if (!isa<arith::CmpIOp, arith::MinSIOp, arith::MaxSIOp>(op))
    return nullptr;
  Index lhs = evaluate(op->getOperand(0), known, loops);
  Index rhs = evaluate(op->getOperand(1), known, loops);
  if (!lhs.expr || !rhs.expr)
    return nullptr;
  auto comparison = dyn_cast<arith::CmpIOp>(op);
  if (!comparison)
    return lhs.max <= rhs.min || rhs.max <= lhs.min
               ? op->getOperand((lhs.max <= rhs.min) == isa<arith::MaxSIOp>(op))
               : nullptr;
  auto getRange = [](const Index &index) {
    return ConstantIntRanges::fromSigned(APInt(64, index.min),
                                         APInt(64, index.max));
  };
  std::optional<bool> holds = intrange::evaluatePred(
      static_cast<intrange::CmpPredicate>(comparison.getPredicate()),
      getRange(lhs), getRange(rhs));
  if (!holds)
    return nullptr;
  OpBuilder builder(op);
  return arith::ConstantOp::create(builder, op->getLoc(),
                                   builder.getBoolAttr(*holds));
}

/// Returns the map of `gather`, or null if it has none that linalg allows.
static AffineMap getMap(tensor::ExtractOp gather, const Indices &known,
                        Shape loops) {
  SmallVector<AffineExpr> results;
  for (auto [value, size] :
       llvm::zip_equal(gather.getIndices(), getShape(gather.getTensor()))) {
    Index index = evaluate(value, known, loops);
    if (!index.expr || index.min < 0 || index.max >= size)
      return {};
    auto loop = dyn_cast<AffineDimExpr>(index.expr);
    if (loop && loops[loop.getPosition()] != size)
      return {};
    results.push_back(index.expr);
  }
  return AffineMap::get(loops.size(), 0, results, gather.getContext());
}

void autosched::simplifyGathers(func::FuncOp function) {
  function.walk([](linalg::GenericOp op) {
    if (op.getBody()->getOps<tensor::ExtractOp>().empty())
      return;
    SmallVector<int64_t> loops = op.getStaticLoopRanges();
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
        Index index = evaluate(nested.getResult(0), known, loops);
        known[nested.getResult(0)] = index;
      }
    }
  });
}
