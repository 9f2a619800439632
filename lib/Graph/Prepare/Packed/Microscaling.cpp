//===- Microscaling.cpp - Factors in the MX formats -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No format is known by name. The formula of a factor must be a code times a
// scale that is sure to be a power of two: one that is built from its bits, as
// by `ldexp`, or 2 to a whole number.
//
//===----------------------------------------------------------------------===//

#include "Microscaling.h"

#include "Prepare/Rewrite.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;
using namespace autosched;
using enum Term::Kind;

static constexpr int64_t kBias = 127, kGreatestByte = 255;

template <typename... Ops>
static bool is(const Term *term) {
  return term->kind == Term::Kind::Op && isa<Ops...>(term->op);
}

/// An f16 lacks the range of the scales, so a rounding to it would be meant.
static bool hasFullRange(Type type) { return type.isF32() || type.isBF16(); }

static const Term *stripCasts(const Term *term) {
  while (is<arith::ExtFOp, arith::TruncFOp>(term) && hasFullRange(term->type))
    term = term->operands[0];
  return term;
}

static std::optional<int64_t> getWholeConstant(const Term *term) {
  if (std::optional<APInt> integer = term->getInteger())
    return integer->isSignedIntN(16) ? std::optional(integer->getSExtValue())
                                     : std::nullopt;
  auto real = dyn_cast_if_present<FloatAttr>(term->attribute);
  if (!real || !real.getValue().isInteger() ||
      std::abs(real.getValueAsDouble()) > kGreatestByte)
    return std::nullopt;
  return int64_t(real.getValueAsDouble());
}

/// Whether the float `term` has no fraction.
static bool isWhole(const Term *term, int depthLeft = 8) {
  if (getWholeConstant(term) ||
      is<arith::SIToFPOp, arith::UIToFPOp, math::FloorOp, math::CeilOp,
         math::RoundOp, math::RoundEvenOp, math::TruncOp>(term))
    return true;
  return depthLeft > 0 &&
         is<arith::AddFOp, arith::SubFOp, arith::NegFOp, arith::ExtFOp,
            arith::TruncFOp, arith::MinimumFOp, arith::MaximumFOp>(term) &&
         llvm::all_of(term->operands, [&](const Term *operand) {
           return isWhole(operand, depthLeft - 1);
         });
}

/// Returns the exponent's field of a float whose `bits` have no others, unless
/// it is denormal, or else null.
static const Term *findExponentField(const Term *bits, FloatType type) {
  int64_t fraction = type.getFPMantissaWidth() - 1;
  const Term *normal = is<arith::SelectOp>(bits) ? bits->operands[1] : bits;
  if (!is<arith::ShLIOp>(normal) ||
      getWholeConstant(normal->operands[1]) != fraction)
    return nullptr;
  const Term *field = normal->operands[0];
  if (field->range->smax().sgt(kGreatestByte))
    return nullptr;
  if (normal == bits)
    return field->range->smin().isNegative() ? nullptr : field;
  const Term *test = bits->operands[0];
  bool isPositive = is<arith::CmpIOp>(test) &&
                    cast<arith::CmpIOp>(test->op).getPredicate() ==
                        arith::CmpIPredicate::sgt &&
                    test->operands[0] == field &&
                    getWholeConstant(test->operands[1]) == 0;
  return isPositive && bits->operands[2]->range->umax().isIntN(fraction)
             ? field
             : nullptr;
}

bool MxFactor::matchScale(const Term *scale) {
  scale = stripCasts(scale);
  bias = 0;
  exponent = nullptr;
  if (is<arith::BitcastOp>(scale) && scale->operands[0]->range) {
    if (isa<Float8E8M0FNUType>(scale->type))
      exponent = scale->operands[0];
    else if (hasFullRange(scale->type))
      exponent =
          findExponentField(scale->operands[0], cast<FloatType>(scale->type));
  } else if (hasFullRange(scale->type) &&
             (is<math::Exp2Op>(scale) ||
              (is<math::PowFOp>(scale) &&
               getWholeConstant(scale->operands[0]) == 2)) &&
             isWhole(scale->operands.back())) {
    exponent = scale->operands.back();
    bias = kBias;
  }
  return exponent != nullptr;
}

std::optional<MxFactor> MxFactor::match(Value tensor) {
  Cuts cuts;
  for (Size size : getSizes(tensor))
    cuts.push_back({size.getTuned()});
  if (cuts.empty() || cuts.back().front() % kBlock != 0 ||
      !hasFullRange(getElementTypeOrSelf(tensor)))
    return std::nullopt;
  cuts.back() = {cuts.back().front() / kBlock, kBlock / 2, 2};
  std::optional<Formula> formula = deriveFormula(tensor, cuts);
  const Term *product = formula ? stripCasts(formula->element) : nullptr;
  if (!product || !is<arith::MulFOp>(product) || !hasFullRange(product->type))
    return std::nullopt;

  MxFactor factor;
  factor.tensor = tensor;
  factor.formula = std::move(*formula);
  ArrayRef<Size> loops = factor.formula.pool->getLoops();
  for (unsigned side : {0, 1}) {
    const Term *scale = product->operands[1 - side];
    factor.code = stripCasts(product->operands[side]);
    int last = scale->loops.find_last();
    if ((factor.hasFourBits() ||
         isa<Float8E4M3FNType, Float8E5M2Type>(factor.code->type)) &&
        countElements(loops.drop_front(last + 1)).getTuned() % kBlock == 0 &&
        factor.matchScale(scale))
      return factor;
  }
  return std::nullopt;
}

Value MxFactor::create(OpBuilder &builder, int64_t count,
                       function_ref<Value(MapBuilder &)> compute) const {
  ArrayRef<Size> loops = formula.pool->getLoops();
  for (int64_t dropped = 1; dropped < count; loops = loops.drop_back())
    dropped *= loops.back().getTuned();
  MapBuilder map(tensor.getLoc(), loops);
  Shape shape = getSizes(tensor);
  shape.back() = shape.back().getTuned() / count;
  return reshapeTo(builder, tensor.getLoc(), map.finish(builder, compute(map)),
                   shape);
}

static AffineExpr getOffset(AffineMap indices, ArrayRef<Size> shape) {
  AffineExpr offset = getAffineConstantExpr(0, indices.getContext());
  for (auto [index, size] : llvm::zip_equal(indices.getResults(), shape))
    offset = offset * size.getTuned() + index;
  return offset;
}

Value MxFactor::create(OpBuilder &builder, int64_t count,
                       const Term *term) const {
  Shape shape = getSizes(tensor);
  shape.back() = shape.back().getTuned() / count;
  if (term->kind == Read &&
      countElements(term->tensor) == countElements(shape)) {
    ArrayRef<Size> loops = formula.pool->getLoops();
    AffineExpr own =
        getOffset(builder.getMultiDimIdentityMap(loops.size()), loops);
    AffineExpr distance =
        getOffset(term->getMap(), getSizes(term->tensor)) * count - own;
    std::optional<IndexRange> range =
        findRange(simplifyAffineExpr(distance, loops.size(), 0), loops);
    if (range && range->max == 0 && range->min == 1 - count)
      return reshapeTo(builder, tensor.getLoc(), term->tensor, shape);
  }
  return create(builder, count,
                [&](MapBuilder &map) { return emit(map, term); });
}

Value MxFactor::emit(MapBuilder &map, const Term *term, int64_t place) const {
  MLIRContext *context = tensor.getContext();
  SmallVector<AffineExpr> indices(map.getIdentity().getResults());
  indices.resize(formula.pool->getLoops().size(),
                 getAffineConstantExpr(place, context));
  return TermEmitter(map, tensor.getLoc(),
                     AffineMap::get(map.getLoops().size(), 0, indices, context))
      .emit(term);
}

namespace {
/// Folds integer terms of one byte that is read, and of the last loop.
struct Folder {
  /// Returns null if `term` depends on more.
  const Term *fold(const Term *term);

  TermPool &pool;
  const Term *&byte;
  int64_t value, place;
  DenseMap<const Term *, const Term *> known{};
};
} // namespace

const Term *Folder::fold(const Term *term) {
  if (auto found = known.find(term); found != known.end())
    return found->second;
  if (!term->range)
    return nullptr;
  size_t last = pool.getLoops().size() - 1;
  auto getInteger = [&](int64_t number) {
    return pool.getConstant(IntegerAttr::get(
        term->type,
        APInt(64, number).trunc(term->range->umin().getBitWidth())));
  };
  if (term->kind == Constant)
    return term;
  if (term->kind == Read && term->type.isInteger(8) && !term->loops[last] &&
      (!byte || byte == term)) {
    byte = term;
    return getInteger(value);
  }
  if (term->kind == Index || term->kind == Choice) {
    llvm::SmallBitVector used = getUnusedDimsBitVector(term->getMap()).flip();
    if (used.find_first() != int(last))
      return nullptr;
    int64_t index =
        term->getMap().compose(SmallVector(last + 1, place)).front();
    return term->kind == Index ? getInteger(index)
                               : fold(term->operands[index]);
  }
  if (term->kind != Term::Kind::Op || term->tensor)
    return nullptr;
  Term copy = *term;
  for (const Term *&operand : copy.operands)
    if (operand = fold(operand); !operand)
      return known[term] = nullptr;
  return known[term] = pool.get(std::move(copy));
}

/// Tries all bytes, since there are many ways to take one apart.
const Term *MxFactor::findPairs() const {
  const Term *byte = nullptr;
  for (int64_t value = 0; value <= kGreatestByte; ++value)
    for (int64_t place : {0, 1}) {
      const Term *bits =
          Folder{*formula.pool, byte, value, place}.fold(code->operands[0]);
      if (!bits || getWholeConstant(bits) != (value >> 4 * place & 15))
        return nullptr;
    }
  return byte;
}

Value MxFactor::createCodes(OpBuilder &builder) const {
  if (!hasFourBits())
    return create(builder, 1, code);
  if (const Term *byte = findPairs())
    return create(builder, 2, byte);
  return create(builder, 2, [&](MapBuilder &map) -> Value {
    std::array<Value, 2> halves;
    for (auto [place, half] : llvm::enumerate(halves))
      half = castInteger(map.getBody(),
                         emit(map, code->operands[0], int64_t(place)),
                         builder.getI8Type());
    ImplicitLocOpBuilder b(tensor.getLoc(), map.getBody());
    Value four = arith::ConstantIntOp::create(b, 4, 8);
    return arith::OrIOp::create(b, halves[0],
                                arith::ShLIOp::create(b, halves[1], four));
  });
}

/// Returns the unsigned byte that `exponent` plus `bias` is, or null.
static const Term *findByte(const Term *exponent, int64_t bias) {
  while (is<arith::AddIOp, arith::SubIOp, arith::AddFOp, arith::SubFOp>(
             exponent) &&
         exponent->type.getIntOrFloatBitWidth() >= 32) {
    std::optional<int64_t> term = getWholeConstant(exponent->operands[1]);
    if (!term)
      return nullptr;
    bias += is<arith::AddIOp, arith::AddFOp>(exponent) ? *term : -*term;
    exponent = exponent->operands[0];
  }
  if (is<arith::ExtUIOp, arith::UIToFPOp>(exponent))
    exponent = exponent->operands[0];
  return bias == 0 && exponent->type.isInteger(8) ? exponent : nullptr;
}

Value MxFactor::createScales(OpBuilder &builder) const {
  if (const Term *byte = findByte(exponent, bias))
    return create(builder, kBlock, byte);
  return create(builder, kBlock, [&](MapBuilder &map) -> Value {
    Value number = emit(map, exponent);
    ImplicitLocOpBuilder b(tensor.getLoc(), map.getBody());
    auto getReal = [&](int64_t value) -> Value {
      return arith::ConstantOp::create(b, b.getF32FloatAttr(float(value)));
    };
    number = convertScalarToDtype(b, b.getLoc(), number, b.getF32Type(),
                                  /*isUnsignedCast=*/false);
    number = arith::AddFOp::create(b, number, getReal(bias));
    // The greatest byte is NaN.
    number = arith::MinNumFOp::create(b, number, getReal(kGreatestByte));
    number = arith::MaxNumFOp::create(b, number, getReal(0));
    number = arith::FPToUIOp::create(b, b.getI32Type(), number);
    return arith::TruncIOp::create(b, b.getI8Type(), number);
  });
}
