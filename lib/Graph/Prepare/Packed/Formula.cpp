//===- Formula.cpp - A tensor as one expression of stored ones ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A derivation that meets a division which another cut would resolve, or a
// choice that one loop decides, asks for that and starts again. For the loops
// that decide choices, each value is derived apart, and the results unified.
//
//===----------------------------------------------------------------------===//

#include "Formula.h"

#include "Elementwise.h"
#include "Indexing.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using enum Term::Kind;

/// These keep the work for one tensor small.
static constexpr int64_t kMaxTerms = 8192, kMaxAttempts = 48;

static bool isTableOfE2M1(Value table) {
  DenseFPElementsAttr values;
  if (!matchPattern(table, m_Constant(&values)) ||
      values.getType().getShape() != ArrayRef<int64_t>{16} ||
      values.getElementType().getIntOrFloatBitWidth() < 16)
    return false;
  for (auto [code, value] : llvm::enumerate(values.getValues<APFloat>())) {
    APFloat expected(APFloat::Float4E2M1FN(), APInt(4, code));
    bool losesInfo = false;
    expected.convert(value.getSemantics(), APFloat::rmNearestTiesToEven,
                     &losesInfo);
    // The sign of a zero weight changes no sum.
    if (expected != value)
      return false;
  }
  return true;
}

namespace {
class Derivation {
public:
  Derivation(Formula &formula, ArrayRef<unsigned> choices)
      : indexing(*formula.pool, choices), cuts(formula.cuts),
        pool(*formula.pool), loops(pool.getLoops()), choices(choices) {}

  /// `at` has the value of each loop. Those from `choices[next]` on are open.
  const Term *deriveCases(Value tensor, SmallVector<AffineExpr> at,
                          size_t next);

  Indexing indexing;

private:
  using Point = ArrayRef<AffineExpr>;

  const Term *read(Value tensor, Point point);
  const Term *readAtIndices(Value tensor, ArrayRef<const Term *> indices);
  const Term *follow(Value tensor, Point point);
  const Term *followPad(tensor::PadOp pad, Point point);
  const Term *followBody(GenericOp op, Point point);
  const Term *apply(Operation *op, ArrayRef<const Term *> operands);

  const Cuts &cuts;
  TermPool &pool;
  ArrayRef<Size> loops;
  ArrayRef<unsigned> choices;
  DenseMap<std::pair<Value, Attribute>, const Term *> elements;
};
} // namespace

/// Returns null unless the `indices` are affine, and inside `tensor`.
const Term *Derivation::readAtIndices(Value tensor,
                                      ArrayRef<const Term *> indices) {
  SmallVector<AffineExpr> point;
  for (auto [index, size] : llvm::zip_equal(indices, getSizes(tensor))) {
    if ((index->kind != Index && index->kind != Constant) ||
        index->range->umax().uge(size.getTuned()))
      return nullptr;
    point.push_back(
        index->kind == Index
            ? index->getMap().getResult(0)
            : getAffineConstantExpr(index->range->umax().getSExtValue(),
                                    tensor.getContext()));
  }
  return read(tensor, point);
}

const Term *Derivation::apply(Operation *op, ArrayRef<const Term *> operands) {
  if (isa<arith::SelectOp>(op)) {
    if (std::optional<APInt> holds = operands[0]->getInteger())
      return operands[holds->isZero() ? 2 : 1];
    indexing.askToDecide(operands[0]);
  }
  // This is how an index is clamped.
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    for (unsigned side : {0, 1})
      if (operands[side]->range->smax().sle(operands[!side]->range->smin()))
        return operands[isa<arith::MinSIOp>(op) ? side : !side];
  if (const Term *index = indexing.apply(op, operands))
    return index;
  Term term{.kind = Term::Kind::Op,
            .type = op->getResult(0).getType(),
            .op = op,
            .operands = {operands.begin(), operands.end()}};
  if (auto extract = dyn_cast<tensor::ExtractOp>(op)) {
    if (const Term *element = readAtIndices(extract.getTensor(), operands))
      return element;
    if (isTableOfE2M1(extract.getTensor()))
      return pool.get(
          {.kind = E2M1, .type = term.type, .operands = term.operands});
    term.tensor = extract.getTensor();
  }
  return pool.get(std::move(term));
}

const Term *Derivation::followBody(GenericOp op, Point point) {
  DenseMap<Value, const Term *> terms;
  auto get = [&](Value value) {
    if (auto constant = value.getDefiningOp<arith::ConstantOp>())
      return pool.getConstant(constant.getValue());
    auto argument = dyn_cast<BlockArgument>(value);
    if (!argument)
      return terms.at(value);
    OpOperand *operand = op.getMatchingOpOperand(argument);
    return read(operand->get(), op.getMatchingIndexingMap(operand)
                                    .compose(pool.getMap(point).getValue())
                                    .getResults());
  };
  // An assertion that may fail stays with the first index that is data, which
  // is what a gather's guards, or else with the result.
  SmallVector<std::pair<Operation *, const Term *>> assertions;
  auto check = [&](const Term *value) {
    for (auto [assertion, condition] : std::exchange(assertions, {}))
      value = pool.get({.kind = Checked,
                        .type = value->type,
                        .op = assertion,
                        .operands = {value, condition}});
    return value;
  };
  for (Operation &nested : op.getBody()->without_terminator()) {
    if (isa<arith::ConstantOp>(nested))
      continue;
    if (auto index = dyn_cast<linalg::IndexOp>(nested)) {
      terms[index] = pool.get(
          {Index, index.getType(), pool.getMap(point[index.getDim()])});
      continue;
    }
    bool isGather = isa<tensor::ExtractOp>(nested);
    auto operands =
        llvm::map_to_vector(nested.getOperands().drop_front(isGather), get);
    for (const Term *&operand : operands)
      if (isGather && operand->readsTensors)
        operand = check(operand);
    if (!isa<cf::AssertOp>(nested))
      terms[nested.getResult(0)] = apply(&nested, operands);
    else if (!operands[0]->getInteger().value_or(APInt(1, 0)).isOne())
      assertions.emplace_back(&nested, operands[0]);
  }
  return check(get(op.getBody()->getTerminator()->getOperand(0)));
}

/// Returns null if `point` is neither always inside nor always outside.
const Term *Derivation::followPad(tensor::PadOp pad, Point point) {
  SmallVector<AffineExpr> inside;
  bool isDecided = true;
  for (auto [index, low, size] : llvm::zip_equal(
           point, pad.getStaticLow(), pad.getSourceType().getShape())) {
    AffineExpr shifted = inside.emplace_back(index - low);
    IndexRange range = *findRange(shifted, loops);
    int64_t min = range.min.getTuned(), max = range.max.getTuned();
    if (max < 0 || min >= size)
      return pool.getConstant(pad.getConstantPaddingValue()
                                  .getDefiningOp<arith::ConstantOp>()
                                  .getValue());
    if (min < 0 || max >= size) {
      isDecided = false;
      indexing.askToDecide(shifted, min < 0 ? 0 : size);
    }
  }
  return isDecided ? read(pad.getSource(), inside) : nullptr;
}

const Term *Derivation::follow(Value tensor, Point point) {
  Operation *op = tensor.getDefiningOp();
  if (auto generic = dyn_cast<GenericOp>(op))
    return followBody(generic, point);
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return followPad(pad, point);
  Value source = op->getOperand(0);
  SmallVector<AffineExpr> indices;
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    for (auto [index, offset, stride] : llvm::zip_equal(
             point, slice.getStaticOffsets(), slice.getStaticStrides()))
      indices.push_back(index * stride + offset);
  } else {
    for (AffineExpr index : getReshapeIndices(
             getSizes(tensor), getSizes(source), tensor.getContext()))
      indices.push_back(index.replaceDims(point));
  }
  return read(source, indices);
}

const Term *Derivation::read(Value tensor, Point point) {
  if (TypedAttr splat = getSplatValue(tensor))
    return pool.getConstant(splat);
  AffineMapAttr map = pool.getMap(llvm::map_to_vector(
      point, [&](AffineExpr index) { return indexing.simplify(index); }));
  if (const Term *known = elements.lookup({tensor, map}))
    return known;
  const Term *term = nullptr;
  if (std::ssize(pool) < kMaxTerms && isFollowed(tensor))
    term = follow(tensor, map.getValue().getResults());
  if (!term)
    term = pool.get({Read, getElementTypeOrSelf(tensor), map, tensor});
  return elements[{tensor, map}] = term;
}

const Term *Derivation::deriveCases(Value tensor, SmallVector<AffineExpr> at,
                                    size_t next) {
  MLIRContext *context = tensor.getContext();
  if (next == choices.size()) {
    SmallVector<AffineExpr> point;
    ArrayRef<AffineExpr> rest = at;
    for (ArrayRef<int64_t> extents : cuts) {
      AffineExpr &index = point.emplace_back(getAffineConstantExpr(0, context));
      for (int64_t extent : extents)
        index = index * extent + rest.consume_front();
    }
    return read(tensor, point);
  }
  SmallVector<const Term *> cases;
  for (int64_t value : llvm::seq(loops[choices[next]].getTuned())) {
    at[choices[next]] = getAffineConstantExpr(value, context);
    cases.push_back(deriveCases(tensor, at, next + 1));
    if (indexing.request)
      return nullptr;
  }
  return pool.unify(choices[next], cases);
}

static void cut(Cuts &cuts, Request request) {
  size_t loop = request.loop;
  for (SmallVector<int64_t> &extents : cuts) {
    if (loop < extents.size()) {
      extents[loop] /= request.inner;
      extents.insert(extents.begin() + loop + 1, request.inner);
      return;
    }
    loop -= extents.size();
  }
}

std::optional<Formula> autosched::deriveFormula(Value tensor, Cuts cuts) {
  MLIRContext *context = tensor.getContext();
  Formula formula{std::move(cuts)};
  SmallVector<unsigned> choices;
  for (int64_t attempt = 0; attempt < kMaxAttempts; ++attempt) {
    Shape loops;
    for (ArrayRef<int64_t> extents : formula.cuts)
      llvm::append_range(loops, extents);
    formula.pool = std::make_unique<TermPool>(loops, context);
    Derivation derivation(formula, choices);
    formula.element = derivation.deriveCases(
        tensor,
        llvm::to_vector(AffineMap::getMultiDimIdentityMap(loops.size(), context)
                            .getResults()),
        0);
    if (std::ssize(*formula.pool) >= kMaxTerms)
      break;
    std::optional<Request> request = derivation.indexing.request;
    if (!request)
      return formula;
    auto [loop, inner] = *request;
    if (inner == 1) {
      choices.push_back(loop);
      continue;
    }
    cut(formula.cuts, *request);
    for (unsigned &choice : choices)
      choice += choice > loop;
  }
  return std::nullopt;
}
