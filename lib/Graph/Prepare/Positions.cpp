//===- Positions.cpp - Tensors that indices alone make constant -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Language models ask in every call whether their positions, which are a range,
// hold several sequences. With fixed sizes such work runs once. With dynamic
// ones it would take launches, and its answer would be loaded by every
// attention.
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

namespace {

/// A size plus multiples of the loops. A truth value is 0 or 1.
struct Linear {
  Size size;
  SmallVector<int64_t, 4> factors;
};
using Known = std::optional<Linear>;
using Position = SmallVector<Linear, 4>;

/// Evaluates integers throughout a box, a part of the `whole` range of the
/// loops.
class Evaluator {
public:
  Evaluator(ArrayRef<IndexRange> box, ArrayRef<IndexRange> whole)
      : box(box), whole(whole) {}

  Known getElement(Value tensor);

  /// If there is no result, perhaps a loop and the index in it at which a
  /// comparison changes.
  std::optional<std::pair<unsigned, int64_t>> cut;

private:
  Linear get(Size size) const {
    return {size, SmallVector<int64_t, 4>(box.size(), 0)};
  }
  Known getNumber(IntegerAttr number) const;
  std::optional<bool> isNatural(const Linear &value);
  std::optional<bool> compare(arith::CmpIPredicate predicate, Linear lhs,
                              Linear rhs);
  Known apply(AffineExpr expr, const Position &loops) const;
  Known read(Value tensor, AffineMap map, const Position &loops);
  Known getElement(Value tensor, Position at);
  Known getPadded(tensor::PadOp pad, Position at);
  Known evaluate(Value scalar, GenericOp op, const Position &loops);

  ArrayRef<IndexRange> box, whole;
  /// The values that may still be visited.
  int64_t budget = 256;
};

} // namespace

/// Returns `lhs + rhs * times`, unless that is large enough to risk wrapping.
static Known add(Known lhs, const Known &rhs, int64_t times = 1) {
  if (!lhs || !rhs || !llvm::isInt<16>(times))
    return std::nullopt;
  lhs->size = lhs->size + rhs->size * times;
  for (auto [factor, other] : llvm::zip_equal(lhs->factors, rhs->factors))
    if (!llvm::isInt<16>(factor += other * times))
      return std::nullopt;
  return llvm::isInt<32>(lhs->size.getTuned()) ? lhs : std::nullopt;
}

Known Evaluator::getNumber(IntegerAttr number) const {
  if (number.getType().isInteger(1))
    return get(!number.getValue().isZero());
  return add(get(0), get(number.getValue().getSExtValue()));
}

std::optional<bool> Evaluator::isNatural(const Linear &value) {
  // A box that is cut may end before or after a dynamic extent.
  for (ArrayRef<IndexRange> ends : {box, whole}) {
    Size least = value.size, greatest = value.size;
    for (auto [factor, own, end] : llvm::zip_equal(value.factors, box, ends)) {
      least = least + (factor > 0 ? own.min : end.max) * factor;
      greatest = greatest + (factor > 0 ? end.max : own.min) * factor;
    }
    if (least.isNeverNegative() || (-1 - greatest).isNeverNegative())
      return least.isNeverNegative();
  }
  const int64_t *factor =
      llvm::find_if(value.factors, [](int64_t each) { return each != 0; });
  if (llvm::count(value.factors, 0) + 1 == std::ssize(box) &&
      std::abs(*factor) == 1 && value.size.isStatic())
    cut = {factor - value.factors.begin(),
           *factor > 0 ? -value.size.getTuned() : value.size.getTuned() + 1};
  return std::nullopt;
}

std::optional<bool> Evaluator::compare(arith::CmpIPredicate predicate,
                                       Linear lhs, Linear rhs) {
  using enum arith::CmpIPredicate;
  auto isOneOf = [&](auto... others) { return ((predicate == others) || ...); };
  if (isOneOf(ne, sge, sle, uge, ule)) {
    std::optional<bool> opposite =
        compare(arith::invertPredicate(predicate), lhs, rhs);
    return opposite ? std::optional(!*opposite) : std::nullopt;
  }
  if (isOneOf(sgt, ugt))
    std::swap(lhs, rhs);
  if (isOneOf(ult, ugt)) {
    std::optional<bool> left = isNatural(lhs), right = isNatural(rhs);
    if (!left || !right || left != right)
      return left && right ? left : std::nullopt;
  }
  Known gap = add(add(rhs, lhs, -1), get(-1));
  std::optional<bool> isLess = gap ? isNatural(*gap) : std::nullopt;
  if (predicate != eq || !isLess)
    return isLess;
  return *isLess ? false : compare(sle, lhs, rhs);
}

Known Evaluator::apply(AffineExpr expr, const Position &loops) const {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return add(get(0), get(constant.getValue()));
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return loops[dim.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::Add)
    return add(apply(binary.getLHS(), loops), apply(binary.getRHS(), loops));
  auto times = dyn_cast<AffineConstantExpr>(binary.getRHS());
  return expr.getKind() == AffineExprKind::Mul && times
             ? add(get(0), apply(binary.getLHS(), loops), times.getValue())
             : std::nullopt;
}

Known Evaluator::read(Value tensor, AffineMap map, const Position &loops) {
  if (!map || !isa<TensorType>(tensor.getType()))
    return std::nullopt;
  Position at;
  for (AffineExpr expr : map.getResults()) {
    Known index = apply(expr, loops);
    if (!index)
      return std::nullopt;
    at.push_back(*index);
  }
  return getElement(tensor, at);
}

Known Evaluator::getPadded(tensor::PadOp pad, Position at) {
  for (auto [index, low, extent] :
       llvm::zip_equal(at, pad.getMixedLowPad(), getSizes(pad.getSource()))) {
    index.size = index.size - *matchSize(low);
    std::optional<bool> isInside =
        compare(arith::CmpIPredicate::ult, index, get(extent));
    if (!isInside)
      return std::nullopt;
    if (!*isInside)
      return evaluate(pad.getConstantPaddingValue(), nullptr, {});
  }
  return getElement(pad.getSource(), at);
}

Known Evaluator::getElement(Value tensor, Position at) {
  Operation *op = tensor.getDefiningOp();
  if (--budget < 0 || !op)
    return std::nullopt;
  if (GenericOp map = asElementwise(op))
    return evaluate(map.getBody()->getTerminator()->getOperand(0), map, at);
  if (auto splat = dyn_cast_if_present<IntegerAttr>(getSplatValue(tensor)))
    return getNumber(splat);
  if (!isView(op))
    return std::nullopt;
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return getPadded(pad, at);
  Value source = op->getOperand(0);
  auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
  if (!slice)
    return read(
        source,
        getReshapeMap(getSizes(tensor), getSizes(source), op->getContext()),
        at);
  if (!slice.hasUnitStride() || slice.getDroppedDims().any())
    return std::nullopt;
  for (auto [index, offset] : llvm::zip_equal(at, slice.getMixedOffsets()))
    index.size = index.size + *matchSize(offset);
  return getElement(source, at);
}

Known Evaluator::getElement(Value tensor) {
  Position loops(box.size(), get(0));
  for (auto [loop, index] : llvm::enumerate(loops))
    index.factors[loop] = 1;
  return getElement(tensor, loops);
}

/// `scalar` is in the body of `op`, if that is not null, or else outside.
Known Evaluator::evaluate(Value scalar, GenericOp op, const Position &loops) {
  Type type = scalar.getType();
  bool isTruth = type.isInteger(1);
  if (--budget < 0 || !(isTruth || type.isIndex() || type.isInteger(64)))
    return std::nullopt;
  if (IntegerAttr number; matchPattern(scalar, m_Constant(&number)))
    return getNumber(number);
  if (isDynamicSize(scalar))
    return get(*matchSize(scalar));
  if (!op || scalar.getParentBlock() != op.getBody())
    return std::nullopt;
  if (auto argument = dyn_cast<BlockArgument>(scalar)) {
    OpOperand *input = op.getMatchingOpOperand(argument);
    return read(input->get(), op.getMatchingIndexingMap(input), loops);
  }

  Operation *nested = scalar.getDefiningOp();
  auto operand = [&](unsigned number) {
    return evaluate(nested->getOperand(number), op, loops);
  };
  if (auto index = dyn_cast<linalg::IndexOp>(nested))
    return loops[index.getDim()];
  if (isa<arith::SelectOp>(nested)) {
    Known holds = operand(0);
    return holds ? operand(holds->size == 0 ? 2 : 1) : std::nullopt;
  }
  // Truth values are not numbers.
  if (llvm::any_of(nested->getOperandTypes(),
                   [](Type each) { return each.isInteger(1); }))
    return std::nullopt;
  if (isa<arith::IndexCastOp>(nested) && !isTruth)
    return operand(0);
  if (isa<arith::AddIOp, arith::SubIOp>(nested))
    return add(operand(0), operand(1), isa<arith::AddIOp>(nested) ? 1 : -1);
  auto test = dyn_cast<arith::CmpIOp>(nested);
  Known lhs = test ? operand(0) : std::nullopt,
        rhs = lhs ? operand(1) : std::nullopt;
  std::optional<bool> holds =
      rhs ? compare(test.getPredicate(), *lhs, *rhs) : std::nullopt;
  return holds ? Known(get(*holds)) : std::nullopt;
}

/// Returns the outcome of the test `op`, if it has the same everywhere.
static TypedAttr findOutcome(GenericOp op) {
  constexpr size_t kMaxBoxes = 16;
  SmallVector<SmallVector<IndexRange>> boxes(1);
  for (Size extent : getLoopSizes(op))
    boxes.front().push_back({0, extent - 1});
  std::optional<Size> outcome;
  for (size_t next = 0; next < boxes.size(); ++next) {
    SmallVector<IndexRange> box = boxes[next];
    Evaluator evaluator(box, boxes.front());
    if (Known holds = evaluator.getElement(op.getResult(0))) {
      if (outcome.value_or(holds->size) != holds->size)
        return nullptr;
      outcome = holds->size;
      continue;
    }
    if (!evaluator.cut || boxes.size() > kMaxBoxes)
      return nullptr;
    auto [loop, index] = *evaluator.cut;
    boxes.emplace_back(box)[loop].max = index - 1;
    boxes.emplace_back(box)[loop].min = index;
  }
  return Builder(op).getBoolAttr(outcome != 0);
}

/// Returns what `op` gives, if the constants that are `known` decide that.
static Attribute foldScalar(Operation &op, DenseMap<Value, Attribute> &known) {
  auto lookUp = [&](Value value) {
    Attribute constant = known.lookup(value);
    return constant || matchPattern(value, m_Constant(&constant)) ? constant
                                                                  : nullptr;
  };
  if (auto gather = dyn_cast<tensor::ExtractOp>(op))
    return getSplatValue(gather.getTensor());
  auto operands = llvm::map_to_vector(op.getOperands(), lookUp);
  if (isa<linalg::YieldOp>(op))
    return operands.front();
  if (isa<arith::SelectOp>(op) && operands[1] == operands[2])
    return operands[1];
  SmallVector<OpFoldResult> results;
  if (llvm::is_contained(operands, nullptr) || op.getNumRegions() > 0 ||
      failed(op.fold(operands, results)) || results.size() != 1)
    return nullptr;
  auto value = dyn_cast<Value>(results.front());
  return value ? lookUp(value) : cast<Attribute>(results.front());
}

/// Returns the one integer that `op` makes of the splats that it reads, if any.
static TypedAttr findUniformResult(Operation *op) {
  if (isa<tensor::PadOp, tensor::ExtractSliceOp>(op) && isView(op)) {
    TypedAttr splat = getSplatValue(op->getOperand(0));
    Attribute padding = splat;
    if (auto pad = dyn_cast<tensor::PadOp>(op))
      matchPattern(pad.getConstantPaddingValue(), m_Constant(&padding));
    return padding == splat ? dyn_cast_if_present<IntegerAttr>(splat) : nullptr;
  }
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured || isa<linalg::FillOp>(op) || op->getNumResults() != 1 ||
      !isMemoryEffectFree(op) ||
      !getElementTypeOrSelf(op->getResult(0)).isInteger())
    return nullptr;
  DenseMap<Value, Attribute> known;
  for (OpOperand *operand : structured.getOpOperandsMatchingBBargs())
    known[structured.getMatchingBlockArgument(operand)] =
        getSplatValue(operand->get());
  Attribute last;
  for (Operation &nested : *structured.getBlock())
    if ((last = foldScalar(nested, known)) && nested.getNumResults() == 1)
      known[nested.getResult(0)] = last;
  // Any other op must leave its initial value as it is, in each iteration.
  if (!asElementwise(op) && last != getSplatValue(structured.getDpsInits()[0]))
    return nullptr;
  return dyn_cast_if_present<IntegerAttr>(last);
}

void autosched::foldPositions(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    GenericOp map = asElementwise(op);
    TypedAttr element = findUniformResult(op);
    if (!element && map && getElementTypeOrSelf(map.getResult(0)).isInteger(1))
      element = findOutcome(map);
    if (element) {
      explain("fusion", op, "is ", element, " at every position");
      replaceAndPrune(rewriter, op,
                      createFill(rewriter, op->getLoc(), element,
                                 getSizes(op->getResult(0))));
    } else if (map && llvm::any_of(map.getInputs(), getSplatValue)) {
      rewriteElementwise(rewriter, map, map.getIndexingMapsArray().back());
    }
  });
}
