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
#include "Unpacking.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using enum Term::Kind;

/// These keep the work for one tensor small.
static constexpr int64_t kMaxTensors = 128, kMaxTerms = 8192, kMaxCases = 64,
                         kMaxAttempts = 48;
/// A gather at indices that are data is followed if its table is so much
/// smaller than its result. Any other loads too much element by element.
static constexpr int64_t kLeastTableReuse = 8;

static bool isStatic(Value value) {
  auto type = dyn_cast<RankedTensorType>(value.getType());
  return type && type.hasStaticShape() && isPlainTensor(value);
}

/// Whether `tensor` follows from its indices alone.
static bool isGenerated(Value tensor) {
  for (int64_t depth = 0; depth < kMaxTensors; ++depth) {
    linalg::GenericOp op = asElementwise(stripReshapes(tensor).getDefiningOp());
    if (!op || op.getNumDpsInputs() != 1)
      return op && op.getNumDpsInputs() == 0;
    tensor = op.getInputs().front();
  }
  return false;
}

static bool canFollow(GenericOp op) {
  if (op.getNumResults() != 1 || !op.isAllParallelLoops() ||
      !op.getIndexingMapsArray().back().isIdentity() || isUnpacking(op) ||
      !llvm::all_of(op->getOperands(), isStatic))
    return false;
  int64_t elements = countElements(op.getResult(0)).getTuned();
  return llvm::all_of(op.getBody()->getOperations(), [&](Operation &nested) {
    ValueRange scalars = nested.getOperands();
    if (auto extract = dyn_cast<tensor::ExtractOp>(nested)) {
      scalars = extract.getIndices();
      Value table = extract.getTensor();
      if (!isStatic(table) ||
          (kLeastTableReuse * countElements(table).getTuned() > elements &&
           !llvm::all_of(op.getInputs(), isGenerated)))
        return false;
    } else if (!isa<cf::AssertOp, linalg::YieldOp>(nested) &&
               (!isPure(&nested) || nested.getNumRegions() > 0 ||
                nested.getNumResults() != 1)) {
      return false;
    }
    return llvm::all_of(scalars, [&](Value scalar) {
      return scalar.getParentBlock() == op.getBody() ||
             scalar.getDefiningOp<arith::ConstantOp>();
    });
  });
}

/// Whether a formula reads through the op behind `tensor`.
static bool isFollowed(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto generic = dyn_cast_if_present<GenericOp>(op))
    return canFollow(generic);
  if (!isView(op) || op->getNumOperands() != 1 || !isStatic(op->getOperand(0)))
    return false;
  return isReshape(op) ||
         getSizes(tensor).size() == getSizes(op->getOperand(0)).size();
}

std::optional<SmallVector<Value>> autosched::findSources(Value tensor) {
  SetVector<Value> seen;
  seen.insert(tensor);
  SmallVector<Value> sources;
  for (size_t next = 0; next < seen.size(); ++next) {
    Value value = seen[next];
    if (next == kMaxTensors)
      return std::nullopt;
    if (getSplatValue(value) || value.getDefiningOp<tensor::EmptyOp>())
      continue;
    if (!isFollowed(value)) {
      sources.push_back(value);
      continue;
    }
    for (Value used : getUsedValues(value.getDefiningOp()))
      if (isa<TensorType>(used.getType()))
        seen.insert(used);
  }
  return sources;
}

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

/// Returns what `expr` gains from the first step of `loop`, and its value
/// before that.
static std::pair<int64_t, int64_t> getSlope(AffineExpr expr, unsigned loop,
                                            unsigned rank) {
  AffineMap map = AffineMap::get(rank, 0, expr);
  SmallVector<int64_t> point(rank);
  int64_t origin = map.compose(point).front();
  point[loop] = 1;
  return {map.compose(point).front() - origin, origin};
}

namespace {
/// What a derivation asks for: to cut `inner` iterations off a loop, or if that
/// is 1, to take each of its values apart.
struct Request {
  unsigned loop;
  int64_t inner;
};

class Derivation {
public:
  Derivation(Formula &formula, ArrayRef<unsigned> choices)
      : cuts(formula.cuts), pool(*formula.pool), loops(pool.getLoops()),
        choices(choices) {}

  /// `at` has the value of each loop. Those from `choices[next]` on are open.
  const Term *deriveCases(Value tensor, SmallVector<AffineExpr> at,
                          size_t next);

  std::optional<Request> request;

private:
  using Point = ArrayRef<AffineExpr>;

  const Term *read(Value tensor, Point point);
  const Term *readAtIndices(Value tensor, ArrayRef<const Term *> indices);
  const Term *follow(Value tensor, Point point);
  const Term *followPad(tensor::PadOp pad, Point point);
  const Term *followBody(GenericOp op, Point point);
  const Term *apply(Operation *op, ArrayRef<const Term *> operands);
  const Term *applyToIndices(Operation *op, ArrayRef<const Term *> operands);
  const Term *getIndex(AffineExpr expr, Type type);

  AffineExpr simplify(AffineExpr expr);
  void askToDecide(AffineExpr index, int64_t boundary);
  void askToDecide(const Term *condition);

  const Cuts &cuts;
  TermPool &pool;
  ArrayRef<Size> loops;
  ArrayRef<unsigned> choices;
  DenseMap<std::pair<Value, Attribute>, const Term *> elements;
};
} // namespace

AffineExpr Derivation::simplify(AffineExpr expr) {
  expr = simplifyMap(AffineMap::get(loops.size(), 0, expr), loops).getResult(0);
  expr.walk([&](AffineExpr part) {
    auto division = dyn_cast<AffineBinaryOpExpr>(part);
    if (request || (part.getKind() != AffineExprKind::Mod &&
                    part.getKind() != AffineExprKind::FloorDiv))
      return;
    int64_t divisor = cast<AffineConstantExpr>(division.getRHS()).getValue();
    for (auto [loop, extent] : llvm::enumerate(loops)) {
      int64_t slope = getSlope(division.getLHS(), loop, loops.size()).first;
      int64_t inner = divisor / std::gcd(slope, divisor);
      if (inner > 1 && extent.getTuned() > inner &&
          extent.getTuned() % inner == 0)
        request = {unsigned(loop), inner};
    }
  });
  return expr;
}

/// Asks for what may tell on which side of `boundary` an index lies.
void Derivation::askToDecide(AffineExpr index, int64_t boundary) {
  unsigned steepest = 0;
  int64_t slope = 0, origin = 0, cases = 1;
  for (unsigned loop : llvm::seq<unsigned>(loops.size()))
    if (auto found = getSlope(index, loop, loops.size());
        std::abs(found.first) > slope) {
      std::tie(slope, origin) = std::pair(std::abs(found.first), found.second);
      steepest = loop;
    }
  if (request || slope == 0)
    return;
  for (unsigned loop : choices)
    cases *= loops[loop].getTuned();
  int64_t extent = loops[steepest].getTuned();
  int64_t inner = std::gcd((boundary - origin) / slope, extent);
  if (inner == extent)
    inner = 1;
  if (cases * extent / inner <= kMaxCases)
    request = {steepest, inner};
}

void Derivation::askToDecide(const Term *condition) {
  if (!isa_and_present<arith::CmpIOp>(condition->op)) {
    for (const Term *operand : condition->operands)
      if (operand->type.isInteger(1))
        askToDecide(operand);
    return;
  }
  for (unsigned side : {0, 1})
    if (std::optional<APInt> bound = condition->operands[!side]->getInteger();
        bound && condition->operands[side]->kind == Index) {
      AffineExpr index = condition->operands[side]->getMap().getResult(0);
      // Compared as unsigned, the sign decides too.
      bool isNegative = condition->operands[side]->range->smin().isNegative();
      askToDecide(index, isNegative ? 0 : bound->getSExtValue());
    }
}

/// Returns null unless all values of `expr` fit in `type`.
const Term *Derivation::getIndex(AffineExpr expr, Type type) {
  expr = simplify(expr);
  unsigned bits = std::min(ConstantIntRanges::getStorageBitwidth(type), 32U);
  std::optional<IndexRange> range = findRange(expr, loops);
  if (!range || !llvm::isIntN(bits, range->min.getTuned()) ||
      !llvm::isIntN(bits, range->max.getTuned()))
    return nullptr;
  return pool.get({Index, type, pool.getMap(expr)});
}

const Term *Derivation::applyToIndices(Operation *op,
                                       ArrayRef<const Term *> operands) {
  Type type = op->getResult(0).getType();
  SmallVector<AffineExpr> exprs;
  std::optional<int64_t> last;
  for (const Term *operand : operands) {
    std::optional<APInt> value = operand->getInteger();
    if (operand->kind != Index && (!value || !value->isSignedIntN(32)))
      return nullptr;
    last = value ? std::optional(value->getSExtValue()) : std::nullopt;
    exprs.push_back(last ? getAffineConstantExpr(*last, op->getContext())
                         : operand->getMap().getResult(0));
  }
  if (auto map = dyn_cast<affine::AffineApplyOp>(op))
    return map.getMap().getNumSymbols() > 0
               ? nullptr
               : getIndex(map.getMap().getResult(0).replaceDims(exprs), type);
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return getIndex(exprs[0], type);
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return getIndex(exprs[0] + exprs[1] * (isa<arith::SubIOp>(op) ? -1 : 1),
                    type);
  if (isa<arith::MulIOp>(op) && (last || operands[0]->kind == Constant))
    return getIndex(exprs[0] * exprs[1], type);
  if (exprs.size() != 2 || last.value_or(0) <= 0 ||
      operands[0]->range->smin().isNegative())
    return nullptr;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    return getIndex(exprs[0].floorDiv(*last), type);
  return isa<arith::RemSIOp, arith::RemUIOp>(op)
             ? getIndex(exprs[0] % *last, type)
             : nullptr;
}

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
    askToDecide(operands[0]);
  }
  // This is how an index is clamped.
  if (isa<arith::MinSIOp, arith::MaxSIOp>(op))
    for (unsigned side : {0, 1})
      if (operands[side]->range->smax().sle(operands[!side]->range->smin()))
        return operands[isa<arith::MinSIOp>(op) ? side : !side];
  if (const Term *index = applyToIndices(op, operands))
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
      askToDecide(shifted, min < 0 ? 0 : size);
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
      point, [&](AffineExpr index) { return simplify(index); }));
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
    if (request)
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
    if (!derivation.request)
      return formula;
    auto [loop, inner] = *derivation.request;
    if (inner == 1) {
      choices.push_back(loop);
      continue;
    }
    cut(formula.cuts, *derivation.request);
    for (unsigned &choice : choices)
      choice += choice > loop;
  }
  return std::nullopt;
}

void autosched::eraseFollowedOps(RewriterBase &rewriter,
                                 ArrayRef<Value> tensors) {
  SetVector<Value> unused(tensors.begin(), tensors.end());
  while (!unused.empty()) {
    Value value = unused.pop_back_val();
    if (!value.use_empty() || !isStatic(value) || !isFollowed(value))
      continue;
    unused.insert_range(getUsedValues(value.getDefiningOp()));
    rewriter.eraseOp(value.getDefiningOp());
  }
}
