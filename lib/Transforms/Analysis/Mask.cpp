//===- Mask.cpp - Logits that a comparison of indices hides ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Mask.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

namespace {

class MaskMatcher {
public:
  explicit MaskMatcher(linalg::GenericOp op)
      : extents(op.getStaticLoopRanges()) {}

  void followLogit(Value value);

  SmallVector<MaskTest> tests;

private:
  using Form = std::optional<LinearForm>;

  /// The logit is hidden unless `condition` is `outcome`.
  void followCondition(Value condition, bool outcome);
  Form createForm(int64_t constant) const;
  Form match(Value value) const;
  Form match(AffineExpr expr, ValueRange dims, ValueRange symbols) const;
  /// `lhs` + `factor` * `rhs`, unless that may be beyond `kMaxMargin`.
  Form add(Form lhs, const Form &rhs, int64_t factor) const;
  bool mayBeNegative(const LinearForm &form) const;

  SmallVector<int64_t> extents;
};

} // namespace

MaskMatcher::Form MaskMatcher::createForm(int64_t constant) const {
  if (constant < -kMaxMargin || constant > kMaxMargin)
    return std::nullopt;
  return LinearForm{SmallVector<int64_t>(extents.size()), constant};
}

MaskMatcher::Form MaskMatcher::add(Form lhs, const Form &rhs,
                                   int64_t factor) const {
  if (!lhs || !rhs || !createForm(factor))
    return std::nullopt;
  lhs->constant += factor * rhs->constant;
  double reach = std::abs(double(lhs->constant));
  for (auto [sum, term, extent] :
       llvm::zip(lhs->factors, rhs->factors, extents))
    reach += std::abs(double(sum += factor * term)) * double(extent);
  return reach <= kMaxMargin ? lhs : std::nullopt;
}

bool MaskMatcher::mayBeNegative(const LinearForm &form) const {
  int64_t least = form.constant;
  for (auto [factor, extent] : llvm::zip(form.factors, extents))
    least += std::min<int64_t>(factor, 0) * (extent - 1);
  return least < 0;
}

MaskMatcher::Form MaskMatcher::match(AffineExpr expr, ValueRange dims,
                                     ValueRange symbols) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return createForm(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return match(dims[dim.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return match(symbols[symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Form lhs = match(binary.getLHS(), dims, symbols);
  if (expr.getKind() == AffineExprKind::Add)
    return add(lhs, match(binary.getRHS(), dims, symbols), 1);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (factor && expr.getKind() == AffineExprKind::Mul)
    return add(createForm(0), lhs, factor.getValue());
  return std::nullopt;
}

MaskMatcher::Form MaskMatcher::match(Value value) const {
  // Narrower integers could wrap around.
  if (!value.getType().isIndex() &&
      value.getType().getIntOrFloatBitWidth() < 32)
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(value))
    return createForm(*constant);
  Operation *op = value.getDefiningOp();
  if (auto index = dyn_cast_if_present<linalg::IndexOp>(op)) {
    Form form = createForm(0);
    form->factors[index.getDim()] = 1;
    return add(createForm(0), form, 1);
  }
  if (isa_and_present<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return match(op->getOperand(0));
  if (isa_and_present<arith::AddIOp, arith::SubIOp>(op))
    return add(match(op->getOperand(0)), match(op->getOperand(1)),
               isa<arith::AddIOp>(op) ? 1 : -1);
  if (auto product = dyn_cast_if_present<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(product.getRhs()))
      return add(createForm(0), match(product.getLhs()), *factor);
  if (auto apply = dyn_cast_if_present<affine::AffineApplyOp>(op))
    return match(apply.getMap().getResult(0), apply.getDimOperands(),
                 apply.getSymbolOperands());
  return std::nullopt;
}

void MaskMatcher::followCondition(Value condition, bool outcome) {
  using enum arith::CmpIPredicate;
  Operation *op = condition.getDefiningOp();
  if (outcome ? isa_and_present<arith::AndIOp>(op)
              : isa_and_present<arith::OrIOp>(op))
    for (Value operand : op->getOperands())
      followCondition(operand, outcome);
  if (isa_and_present<arith::XOrIOp>(op) &&
      matchPattern(op->getOperand(1), m_One()))
    followCondition(op->getOperand(0), !outcome);

  auto comparison = dyn_cast_if_present<arith::CmpIOp>(op);
  if (!comparison)
    return;
  arith::CmpIPredicate holds = comparison.getPredicate();
  if (!outcome)
    holds = arith::invertPredicate(holds);
  auto isOneOf = [&](auto... others) { return ((holds == others) || ...); };
  Form greater = match(comparison.getLhs()), less = match(comparison.getRhs());
  if (!greater || !less || isOneOf(eq, ne) ||
      (isOneOf(ult, ule, ugt, uge) &&
       (mayBeNegative(*greater) || mayBeNegative(*less))))
    return;
  if (isOneOf(slt, sle, ult, ule))
    std::swap(greater, less);
  if (Form margin = add(add(greater, less, -1), createForm(1),
                        isOneOf(slt, sgt, ult, ugt) ? -1 : 0))
    tests.push_back({condition, outcome, *margin});
}

void MaskMatcher::followLogit(Value value) {
  Operation *op = value.getDefiningOp();
  APFloat factor(0.0);
  if (isa_and_present<arith::ExtFOp, arith::TruncFOp, arith::AddFOp>(op)) {
    for (Value operand : op->getOperands())
      followLogit(operand);
  } else if (isa_and_present<arith::MulFOp>(op) &&
             matchPattern(op->getOperand(1), m_ConstantFloat(&factor)) &&
             !factor.isNegative()) {
    followLogit(op->getOperand(0));
  } else if (auto select = dyn_cast_if_present<arith::SelectOp>(op)) {
    for (bool outcome : {true, false})
      if (matchPattern(select.getOperand(outcome ? 2 : 1), m_NegInfFloat())) {
        followCondition(select.getCondition(), outcome);
        followLogit(select.getOperand(outcome ? 1 : 2));
      }
  }
}

SmallVector<MaskTest> autosched::findMaskTests(linalg::GenericOp op) {
  MaskMatcher matcher(op);
  matcher.followLogit(op.getBody()->getTerminator()->getOperand(0));
  return matcher.tests;
}
