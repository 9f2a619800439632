//===- Attention.cpp - Recognises attention by its structure --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// The match follows one element of the last product's input backwards through
// bodies, and so does not depend on how the softmax is cut into ops.
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Attention.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// A workgroup holds whole queries and keys.
static constexpr int64_t kMaxDepth = 512;

static Size multiplyLoops(LinalgOp op, ArrayRef<unsigned> loops) {
  Shape extents = getLoopSizes(op);
  return countElements(
      llvm::map_to_vector(loops, [&](unsigned loop) { return extents[loop]; }));
}

int64_t AttentionProduct::getSize(ArrayRef<unsigned> loops) const {
  return multiplyLoops(op, loops).getTuned();
}

static Type findNarrowType(ArrayRef<Operation *> parts) {
  Type narrow;
  for (Operation *part : parts)
    part->walk([&](arith::TruncFOp rounding) {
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

static bool isLogits(GenericOp op, Value scores) {
  return isPlainProduct(scores.getDefiningOp<LinalgOp>()) &&
         llvm::all_of(scores.getUses(), [&](OpOperand &use) {
           return use.getOwner() == op && op.isDpsInput(&use) &&
                  op.getMatchingIndexingMap(&use).isIdentity();
         });
}

/// Returns the product that `op` alone reads, element for element, or null.
static LinalgOp findScores(GenericOp op) {
  for (Value input : op.getInputs())
    if (isLogits(op, input))
      return input.getDefiningOp<LinalgOp>();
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
  if (!producer || findScores(producer))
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

/// Returns the loops, longer than 1, that index `operand`, in its order.
static SmallVector<unsigned, 4> getLoops(OpOperand &operand) {
  auto op = cast<LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  SmallVector<unsigned, 4> loops;
  for (auto [dim, size] : llvm::enumerate(getSizes(operand.get())))
    if (size != 1)
      loops.push_back(map.getDimPosition(dim));
  return loops;
}

static bool indexes(unsigned loop, OpOperand &operand) {
  return llvm::is_contained(getLoops(operand), loop);
}

/// Sorts the loops of the first product. Until `shareRows`, all rows count as
/// batches.
static std::optional<AttentionProduct> matchScores(LinalgOp op, Size keys) {
  AttentionProduct scores{.op = op, .batch = getLoops(op->getOpOperand(2))};
  if (scores.batch.empty())
    return std::nullopt;
  scores.columns = {scores.batch.pop_back_val()};
  scores.lhs = indexes(scores.columns[0], op->getOpOperand(0));
  for (auto [loop, extent] : llvm::enumerate(getLoopSizes(op)))
    if (extent != 1 && !indexes(loop, op->getOpOperand(2)))
      scores.depth.push_back(loop);
  if (multiplyLoops(op, scores.columns) != keys ||
      indexes(scores.columns[0], scores.getLhs()))
    return std::nullopt;
  return scores;
}

/// The same for the second product, whose input `lhs` has the weights.
static std::optional<AttentionProduct> matchProduct(LinalgOp op, unsigned lhs) {
  AttentionProduct product{
      .op = op, .lhs = lhs, .batch = getLoops(op->getOpOperand(lhs))};
  if (product.batch.empty())
    return std::nullopt;
  product.depth = {product.batch.pop_back_val()};
  OpOperand &result = op->getOpOperand(2);
  for (unsigned loop : getLoops(result))
    if (!indexes(loop, product.getLhs()))
      product.columns.push_back(loop);
  for (auto [loop, extent] : llvm::enumerate(getLoopSizes(op)))
    if (extent != 1 && indexes(loop, result) == (loop == product.depth[0]))
      return std::nullopt;
  return product;
}

/// Makes rows of the most trailing batch loops that share keys and values.
static void shareRows(AttentionProduct &first, AttentionProduct &second) {
  auto listShared = [](const AttentionProduct &product) {
    Shape sizes = {1};
    for (unsigned loop : llvm::reverse(product.batch)) {
      if (indexes(loop, product.getRhs()))
        break;
      sizes.push_back(sizes.back() * multiplyLoops(product.op, loop));
    }
    return sizes;
  };
  Shape sizes = listShared(first);
  while (!llvm::is_contained(listShared(second), sizes.back()))
    sizes.pop_back();
  for (AttentionProduct *product : {&first, &second})
    while (multiplyLoops(product->op, product->rows) != sizes.back())
      product->rows.insert(product->rows.begin(),
                           product->batch.pop_back_val());
}

static bool isUsedOnlyWithin(Operation *op, const Attention &attention) {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return &use == &attention.product.getLhs() ||
           attention.parts.contains(user) ||
           (isReshape(user) && isUsedOnlyWithin(user, attention));
  });
}

static std::optional<Attention> matchAttention(LinalgOp op, unsigned lhs) {
  Attention attention;
  attention.weights =
      asElementwise(stripReshapes(op->getOperand(lhs)).getDefiningOp());
  std::optional<AttentionProduct> product = matchProduct(op, lhs);
  if (!attention.weights || !product)
    return std::nullopt;
  attention.product = *product;
  Size keys = multiplyLoops(op, product->depth);
  std::optional<Softmax> softmax = matchSoftmax(attention.weights.getResult(0));
  if (!softmax || softmax->length != keys.getExpr(op.getContext()) ||
      (keys.isStatic() && keys.getTuned() < kMinRowLength))
    return std::nullopt;
  attention.parts = softmax->parts;
  attention.narrowType = softmax->narrowType;

  Value logits = softmax->logits;
  attention.logits = asElementwise(logits.getDefiningOp());
  LinalgOp first = attention.logits ? findScores(attention.logits)
                                    : logits.getDefiningOp<LinalgOp>();
  std::optional<AttentionProduct> scores =
      isPlainProduct(first) ? matchScores(first, keys) : std::nullopt;
  if (!scores)
    return std::nullopt;
  attention.scores = *scores;
  attention.parts.insert(first);
  if (!multiplyLoops(first, scores->depth).isStatic() ||
      attention.getDepth() > kMaxDepth ||
      !multiplyLoops(op, product->columns).isStatic() ||
      !llvm::all_of(attention.parts, [&](Operation *part) {
        return part->getBlock() == op->getBlock() &&
               isUsedOnlyWithin(part, attention);
      }))
    return std::nullopt;
  shareRows(attention.scores, attention.product);
  return attention;
}

std::optional<Attention> autosched::matchAttention(LinalgOp op) {
  if (!isPlainProduct(op))
    return std::nullopt;
  std::optional<Attention> attention = ::matchAttention(op, 0);
  return attention ? attention : ::matchAttention(op, 1);
}
