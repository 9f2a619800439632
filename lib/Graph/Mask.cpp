//===- Mask.cpp - Elements that a comparison of indices hides -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Mask.h"

#include "Classify.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

namespace {

using Form = std::optional<LinearForm>;

/// A scalar in the body of the matched op, or of one that it reads.
struct Term {
  Operation *getOp() const { return value.getDefiningOp(); }
  Term getOperand(unsigned number) const {
    return {getOp()->getOperand(number), loops, isOwn};
  }

  Value value;
  /// The indices of its own op, by those of the matched one.
  SmallVector<Form> loops;
  bool isOwn = false;
};

class MaskMatcher {
public:
  MaskMatcher(linalg::GenericOp op, Hidden hidden);

  SmallVector<MaskTest> tests;

private:
  /// If `term` is an element of another op's result, moves it to that op's
  /// body. Returns the op that defines it, or null.
  Operation *resolve(Term &term);
  void followElement(Term element);
  /// The element is hidden unless `condition` is `outcome`.
  void followCondition(Term condition, bool outcome);
  Form createForm(int64_t constant) const;
  Form match(Term term);
  Form matchLoaded(Value value) const;
  Form match(AffineExpr expr, ArrayRef<Form> dims) const;
  /// `lhs` + `factor` * `rhs`, unless that may be beyond `kMaxMargin`.
  Form add(Form lhs, const Form &rhs, int64_t factor) const;
  bool mayBeNegative(const LinearForm &form) const;

  Hidden hidden;
  SmallVector<int64_t> extents;
  /// A value that is used twice is followed twice.
  int64_t stepsLeft = 1000;
};

} // namespace

Form MaskMatcher::createForm(int64_t constant) const {
  if (constant < -kMaxMargin || constant > kMaxMargin)
    return std::nullopt;
  return LinearForm{SmallVector<int64_t>(extents.size()), constant};
}

Form MaskMatcher::add(Form lhs, const Form &rhs, int64_t factor) const {
  if (!lhs || !rhs || !createForm(factor) || (lhs->loaded && rhs->loaded))
    return std::nullopt;
  if (rhs->loaded) {
    lhs->loaded = rhs->loaded;
    lhs->loaded->factor *= factor;
  }
  lhs->constant += factor * rhs->constant;
  double reach = std::abs(double(lhs->constant));
  if (lhs->loaded)
    reach += std::abs(double(lhs->loaded->factor)) * double(lhs->loaded->limit);
  for (auto [sum, term, extent] :
       llvm::zip(lhs->factors, rhs->factors, extents))
    reach += std::abs(double(sum += factor * term)) * double(extent);
  return reach <= kMaxMargin ? lhs : std::nullopt;
}

bool MaskMatcher::mayBeNegative(const LinearForm &form) const {
  int64_t least = form.constant;
  for (auto [factor, extent] : llvm::zip(form.factors, extents))
    least += std::min<int64_t>(factor, 0) * (extent - 1);
  return least < 0 || (form.loaded && form.loaded->factor < 0);
}

Operation *MaskMatcher::resolve(Term &term) {
  while (--stepsLeft > 0) {
    auto argument = dyn_cast<BlockArgument>(term.value);
    if (!argument)
      return term.getOp();
    auto op = dyn_cast<linalg::GenericOp>(argument.getOwner()->getParentOp());
    if (!op)
      break;
    OpOperand *input = op.getMatchingOpOperand(argument);
    Value source = stripReshapes(input->get());
    linalg::GenericOp producer = asElementwise(source.getDefiningOp());
    if (!producer)
      break;
    AffineMap reshape = getReshapeMap(getSizes(input->get()), getSizes(source),
                                      op.getContext());
    if (!reshape)
      break;
    AffineMap map = simplifyMap(
        reshape.compose(op.getMatchingIndexingMap(input)), getLoopSizes(op));
    term = {producer.getBody()->getTerminator()->getOperand(0),
            llvm::map_to_vector(map.getResults(), [&](AffineExpr index) {
              return match(index, term.loops);
            })};
  }
  return nullptr;
}

Form MaskMatcher::match(AffineExpr expr, ArrayRef<Form> dims) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return createForm(constant.getValue());
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return dims[dim.getPosition()];
  auto binary = dyn_cast<AffineBinaryOpExpr>(expr);
  if (!binary)
    return std::nullopt;
  Form lhs = match(binary.getLHS(), dims);
  if (expr.getKind() == AffineExprKind::Add)
    return add(lhs, match(binary.getRHS(), dims), 1);
  auto factor = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (factor && expr.getKind() == AffineExprKind::Mul)
    return add(createForm(0), lhs, factor.getValue());
  return std::nullopt;
}

Form MaskMatcher::matchLoaded(Value value) const {
  auto upper = value.getDefiningOp<arith::MinSIOp>();
  auto lower = upper ? upper.getLhs().getDefiningOp<arith::MaxSIOp>() : nullptr;
  if (!lower || !matchPattern(lower.getRhs(), m_Zero()) ||
      !(value.getType().isInteger(32) || value.getType().isInteger(64)))
    return std::nullopt;
  auto element = dyn_cast<BlockArgument>(lower.getLhs());
  int64_t most = getConstantIntValue(upper.getRhs()).value_or(-1);
  if (!element || element.getOwner() != upper->getBlock() || most < 0 ||
      most >= kMaxMargin)
    return std::nullopt;
  Form form = createForm(0);
  form->loaded = {element.getArgNumber(), most + 1, 1};
  return form;
}

Form MaskMatcher::match(Term term) {
  Operation *op = resolve(term);
  // Narrower integers could wrap around.
  if (Type type = term.value.getType();
      !op || (!type.isIndex() && type.getIntOrFloatBitWidth() < 32))
    return std::nullopt;
  if (std::optional<int64_t> constant = getConstantIntValue(term.value))
    return createForm(*constant);
  if (isa<arith::MinSIOp>(op) && term.isOwn &&
      hidden == Hidden::NegativeInfinity)
    return matchLoaded(term.value);
  if (auto index = dyn_cast<linalg::IndexOp>(op))
    return term.loops[index.getDim()];
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return match(term.getOperand(0));
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return add(match(term.getOperand(0)), match(term.getOperand(1)),
               isa<arith::AddIOp>(op) ? 1 : -1);
  if (auto product = dyn_cast<arith::MulIOp>(op))
    if (std::optional<int64_t> factor = getConstantIntValue(product.getRhs()))
      return add(createForm(0), match(term.getOperand(0)), *factor);
  if (auto apply = dyn_cast<affine::AffineApplyOp>(op))
    return match(apply.getMap().getResult(0),
                 llvm::map_to_vector(llvm::seq(op->getNumOperands()),
                                     [&](unsigned number) {
                                       return match(term.getOperand(number));
                                     }));
  return std::nullopt;
}

void MaskMatcher::followCondition(Term condition, bool outcome) {
  using enum arith::CmpIPredicate;
  Operation *op = resolve(condition);
  if (outcome ? isa_and_present<arith::AndIOp>(op)
              : isa_and_present<arith::OrIOp>(op))
    for (unsigned number : {0, 1})
      followCondition(condition.getOperand(number), outcome);
  if (isa_and_present<arith::XOrIOp>(op) &&
      matchPattern(op->getOperand(1), m_One()))
    followCondition(condition.getOperand(0), !outcome);

  auto comparison = dyn_cast_if_present<arith::CmpIOp>(op);
  if (!comparison)
    return;
  arith::CmpIPredicate holds = comparison.getPredicate();
  if (!outcome)
    holds = arith::invertPredicate(holds);
  auto isOneOf = [&](auto... others) { return ((holds == others) || ...); };
  Form greater = match(condition.getOperand(0)),
       less = match(condition.getOperand(1));
  if (!greater || !less || isOneOf(eq, ne) ||
      (isOneOf(ult, ule, ugt, uge) &&
       (mayBeNegative(*greater) || mayBeNegative(*less))))
    return;
  if (isOneOf(slt, sle, ult, ule))
    std::swap(greater, less);
  Form margin = add(add(greater, less, -1), createForm(1),
                    isOneOf(slt, sgt, ult, ugt) ? -1 : 0);
  if (!margin)
    return;
  MaskTest test{condition.isOwn ? condition.value : nullptr, outcome, *margin};
  auto *same = llvm::find_if(
      tests, [&](const MaskTest &other) { return other.margin == *margin; });
  if (same == tests.end())
    tests.push_back(test);
  else if (condition.isOwn)
    *same = test;
}

/// Whether `op` gives the hidden value, or NaN, if an operand has it.
static bool keepsHidden(Operation *op, Hidden hidden) {
  if (isa<arith::ExtFOp, arith::TruncFOp>(op))
    return true;
  if (hidden == Hidden::Zero)
    return isa<arith::MulFOp, arith::MulIOp>(op);
  APFloat factor(0.0);
  return isa<arith::AddFOp>(op) ||
         (isa<arith::MulFOp>(op) &&
          matchPattern(op->getOperand(1), m_ConstantFloat(&factor)) &&
          !factor.isNegative());
}

static bool isHidden(Value value, Hidden hidden) {
  if (hidden == Hidden::NegativeInfinity)
    return matchPattern(value, m_NegInfFloat());
  return matchPattern(value, m_AnyZeroFloat()) || matchPattern(value, m_Zero());
}

void MaskMatcher::followElement(Term element) {
  Operation *op = resolve(element);
  if (op && keepsHidden(op, hidden)) {
    for (unsigned number : llvm::seq(op->getNumOperands()))
      followElement(element.getOperand(number));
  } else if (isa_and_present<arith::SelectOp>(op)) {
    for (bool outcome : {true, false})
      if (isHidden(op->getOperand(outcome ? 2 : 1), hidden)) {
        followCondition(element.getOperand(0), outcome);
        followElement(element.getOperand(outcome ? 1 : 2));
      }
  }
}

static SmallVector<int64_t> getLoopBounds(linalg::GenericOp op) {
  return llvm::map_to_vector(getLoopSizes(op), [](Size extent) {
    return extent.isStatic() ? extent.getTuned() : kMaxMaskedExtent;
  });
}

MaskMatcher::MaskMatcher(linalg::GenericOp op, Hidden hidden)
    : hidden(hidden), extents(getLoopBounds(op)) {
  Term element{
      op.getBody()->getTerminator()->getOperand(0), {}, /*isOwn=*/true};
  for (size_t loop : llvm::seq(extents.size())) {
    Form index = createForm(0);
    index->factors[loop] = extents[loop] > 1;
    element.loops.push_back(add(createForm(0), index, 1));
  }
  followElement(element);
}

SmallVector<MaskTest> autosched::findMaskTests(linalg::GenericOp op,
                                               Hidden hidden) {
  return MaskMatcher(op, hidden).tests;
}
