//===- Softmax.cpp - Recognises a softmax by its structure ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The match follows one element of the result backwards through bodies, and so
// does not depend on how the softmax is cut into ops.
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Softmax.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "autosched/Graph/Subtasks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

Type autosched::findNarrowType(ArrayRef<Operation *> ops) {
  Type narrow;
  for (Operation *op : ops)
    op->walk([&](arith::TruncFOp rounding) {
      Type type = rounding.getType();
      if (type.isBF16() || (type.isF16() && !narrow))
        narrow = type;
    });
  return narrow;
}

bool autosched::isPlainProduct(LinalgOp op) {
  return op && op.getNumDpsInputs() == 2 && isSumOfProducts(op) &&
         llvm::all_of(op->getOperands(), isPlainTensor) &&
         getElementTypeOrSelf(op->getResult(0)).isF32() &&
         op.hasOnlyProjectedPermutations() &&
         llvm::all_of(op.getBlock()->without_terminator(), [](Operation &step) {
           return isa<arith::ExtFOp, arith::MulFOp, arith::AddFOp>(step);
         });
}

LinalgOp autosched::findProductOfEpilogue(GenericOp op) {
  for (Value input : op.getInputs())
    if (auto product = input.getDefiningOp<LinalgOp>();
        isPlainProduct(product) && readsAllInOrder(op, product))
      return product;
  return nullptr;
}

namespace {
/// What a scalar of the softmax is, casts aside: the result of an op in some
/// body, and the element of the first tensor that held it, if there are such.
/// That element lies in the same row, and the same column if it has any.
struct Term {
  Operation *step = nullptr;
  Value tensor;
};

class SoftmaxMatcher {
public:
  std::optional<Softmax> match(GenericOp weights);

private:
  Term follow(Value scalar);
  /// Returns what `tensor` folds each row of, if it does so by one of `Ops`
  /// from an initial value that `isNeutral` accepts.
  template <typename... Ops>
  Term matchReduction(Value tensor, function_ref<bool(APFloat)> isNeutral);
  Value matchExponential(Term term);
  Value matchQuotient(Term dividend, Term divisor);
  Value matchWeight(Value weight);

  llvm::SetVector<Operation *> parts;
  double leastSum = 0;
  Size rows, elements;
};
} // namespace

Term SoftmaxMatcher::follow(Value scalar) {
  while (
      isa_and_present<arith::ExtFOp, arith::TruncFOp>(scalar.getDefiningOp()))
    scalar = scalar.getDefiningOp()->getOperand(0);
  auto argument = dyn_cast<BlockArgument>(scalar);
  if (!argument)
    return {scalar.getDefiningOp()};
  auto op = dyn_cast<LinalgOp>(argument.getOwner()->getParentOp());
  OpOperand *input = op ? op.getMatchingOpOperand(argument) : nullptr;
  if (!input || !op.isDpsInput(input) ||
      countAlignedRows(op, *input) != countElements(input->get()))
    return {};
  Value tensor = stripReshapes(input->get());
  GenericOp producer = asElementwise(tensor.getDefiningOp());
  if (!producer || findProductOfEpilogue(producer))
    return {.tensor = tensor};
  parts.insert(producer);
  Term term = follow(producer.getBody()->getTerminator()->getOperand(0));
  return {term.step, term.tensor ? term.tensor : tensor};
}

template <typename... Ops>
Term SoftmaxMatcher::matchReduction(Value tensor,
                                    function_ref<bool(APFloat)> isNeutral) {
  auto op = tensor ? tensor.getDefiningOp<LinalgOp>() : nullptr;
  if (!op || op->getNumResults() != 1 || op.getNumReductionLoops() == 0 ||
      !isMemoryEffectFree(op))
    return {};
  if (rows == 0)
    rows = countElements(tensor);
  OpOperand &init = *op.getDpsInitOperand(0);
  Operation *fold = getAccumulatingOp(op);
  auto start = dyn_cast_if_present<FloatAttr>(getSplatValue(init.get()));
  if (!isa_and_present<Ops...>(fold) || !start ||
      !isNeutral(start.getValue()) ||
      countElements(getLoopSizes(op)) != elements ||
      countElements(tensor) != rows || countAlignedRows(op, init) != rows)
    return {};
  parts.insert(op);
  return follow(
      fold->getOperand(fold->getOperand(0) == op.getRegionOutputArgs()[0]));
}

/// Matches exp(x - max(x)), and returns x.
Value SoftmaxMatcher::matchExponential(Term term) {
  if (!isa_and_present<math::ExpOp>(term.step))
    return nullptr;
  Operation *difference = follow(term.step->getOperand(0)).step;
  if (!isa_and_present<arith::SubFOp>(difference))
    return nullptr;
  Value logits = follow(difference->getOperand(0)).tensor;
  // A NaN reaches the sum whether or not the maximum keeps it.
  Value maximum = follow(difference->getOperand(1)).tensor;
  auto isLeast = [](APFloat value) {
    return value.isNegInfinity() || (value.isNegative() && value.isLargest());
  };
  Term folded = matchReduction<arith::MaximumFOp>(maximum, isLeast);
  if (!folded.tensor)
    folded = matchReduction<arith::MaxNumFOp>(maximum, [&](APFloat value) {
      return value.isNaN() || isLeast(value);
    });
  return logits == folded.tensor ? logits : nullptr;
}

Value SoftmaxMatcher::matchQuotient(Term dividend, Term divisor) {
  Value logits = matchExponential(dividend);
  Term summed =
      matchReduction<arith::AddFOp>(divisor.tensor, [&](APFloat value) {
        leastSum = value.convertToDouble();
        return leastSum == 0 || (leastSum >= 0x1p-120 && leastSum <= 0x1p-60);
      });
  return logits == matchExponential(summed) ? logits : nullptr;
}

Value SoftmaxMatcher::matchWeight(Value weight) {
  Operation *last = follow(weight).step;
  if (!isa_and_present<arith::DivFOp, arith::MulFOp>(last))
    return nullptr;
  Term left = follow(last->getOperand(0)), right = follow(last->getOperand(1));
  if (isa<arith::DivFOp>(last))
    return matchQuotient(left, right);
  if (isa_and_present<arith::DivFOp>(left.step))
    std::swap(left, right);
  if (!isa_and_present<arith::DivFOp>(right.step) ||
      !matchPattern(right.step->getOperand(0), m_OneFloat()))
    return nullptr;
  return matchQuotient(left, follow(right.step->getOperand(1)));
}

std::optional<Softmax> SoftmaxMatcher::match(GenericOp weights) {
  elements = countElements(weights.getResult(0));
  parts.insert(weights);
  Value logits = matchWeight(weights.getBody()->getTerminator()->getOperand(0));
  std::optional<Size> length = elements.divide(rows);
  if (!logits || !length || countElements(logits) != elements ||
      getElementTypeOrSelf(logits).getIntOrFloatBitWidth() > 32)
    return std::nullopt;
  if (GenericOp op = asElementwise(logits.getDefiningOp()))
    parts.insert(op);
  return Softmax{logits, length->getExpr(logits.getContext()), parts, leastSum,
                 findNarrowType(parts.getArrayRef())};
}

std::optional<Softmax> autosched::matchSoftmax(Value weights) {
  if (GenericOp op = asElementwise(weights.getDefiningOp()))
    return SoftmaxMatcher().match(op);
  return std::nullopt;
}
