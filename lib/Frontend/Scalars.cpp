//===- Scalars.cpp - The nn dialect's functions, on one element -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scalars.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace {
/// The op that computes a function for each kind of element, if one does.
struct Row {
  Function function;
  StringRef onFloats, onComplex = {}, onSigned = {}, onUnsigned = onSigned;
};
} // namespace

static constexpr Row kRows[] = {
    {Function::Abs, "math.absf", "complex.abs", "math.absi", ""},
    {Function::Acos, "math.acos"},
    {Function::Acosh, "math.acosh"},
    {Function::Add, "arith.addf", "complex.add", "arith.addi"},
    {Function::And, "", "", "arith.andi"},
    {Function::Asin, "math.asin"},
    {Function::Asinh, "math.asinh"},
    {Function::Atan, "math.atan"},
    {Function::Atan2, "math.atan2"},
    {Function::Atanh, "math.atanh"},
    {Function::Ceil, "math.ceil"},
    {Function::Complex, "complex.create"},
    {Function::Conj, "", "complex.conj"},
    {Function::Copysign, "math.copysign"},
    {Function::Cos, "math.cos", "complex.cos"},
    {Function::Cosh, "math.cosh"},
    {Function::Div, "arith.divf", "complex.div"},
    {Function::Eq, "", "complex.eq"},
    {Function::Erf, "math.erf"},
    {Function::Erfc, "math.erfc"},
    {Function::Exp, "math.exp", "complex.exp"},
    {Function::Exp2, "math.exp2"},
    {Function::Expm1, "math.expm1", "complex.expm1"},
    {Function::Floor, "math.floor"},
    {Function::Imag, "", "complex.im"},
    {Function::Log, "math.log", "complex.log"},
    {Function::Log10, "math.log10"},
    {Function::Log1p, "math.log1p", "complex.log1p"},
    {Function::Log2, "math.log2"},
    {Function::Max, "arith.maximumf", "", "arith.maxsi", "arith.maxui"},
    {Function::Min, "arith.minimumf", "", "arith.minsi", "arith.minui"},
    {Function::Mul, "arith.mulf", "complex.mul", "arith.muli"},
    {Function::Ne, "", "complex.neq"},
    {Function::Neg, "arith.negf", "complex.neg"},
    {Function::Or, "", "", "arith.ori"},
    {Function::Pow, "math.powf", "complex.pow", "math.ipowi", ""},
    {Function::Real, "", "complex.re"},
    {Function::Rem, "arith.remf"},
    {Function::Round, "math.roundeven"},
    {Function::Rsqrt, "math.rsqrt", "complex.rsqrt"},
    {Function::Sin, "math.sin", "complex.sin"},
    {Function::Sinh, "math.sinh"},
    {Function::Sqrt, "math.sqrt", "complex.sqrt"},
    {Function::Sub, "arith.subf", "complex.sub", "arith.subi"},
    {Function::Tan, "math.tan", "complex.tan"},
    {Function::Tanh, "math.tanh", "complex.tanh"},
    {Function::Trunc, "math.trunc"},
    {Function::Xor, "", "", "arith.xori"},
};

Type nn::getSignless(Type type) {
  if (auto tensor = dyn_cast<RankedTensorType>(type))
    return tensor.clone(getSignless(tensor.getElementType()));
  return isa<IntegerType>(type)
             ? IntegerType::get(type.getContext(), type.getIntOrFloatBitWidth())
             : type;
}

bool nn::isUnsigned(Type element) {
  return element.isUnsignedInteger() || element.isInteger(1);
}

bool nn::isWidening(Type from, Type to) {
  if (!from.isIntOrFloat() || !to.isIntOrFloat() ||
      from.getIntOrFloatBitWidth() >= to.getIntOrFloatBitWidth())
    return false;
  return isa<FloatType>(from)
             ? to.isF32() || to.isF64()
             : isa<IntegerType>(to) && (isUnsigned(from) || !isUnsigned(to));
}

static Value createInteger(ImplicitLocOpBuilder &b, const APInt &value) {
  return arith::ConstantOp::create(
      b, b.getIntegerAttr(b.getIntegerType(value.getBitWidth()), value));
}

Value nn::createNumber(ImplicitLocOpBuilder &b, Type type, double number) {
  if (auto complex = dyn_cast<ComplexType>(type)) {
    Type part = complex.getElementType();
    return complex::ConstantOp::create(
        b, type,
        b.getArrayAttr({b.getFloatAttr(part, number), b.getZeroAttr(part)}));
  }
  if (isa<FloatType>(type))
    return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
  return createInteger(b, APInt(64, int64_t(number), /*isSigned=*/true)
                              .sextOrTrunc(type.getIntOrFloatBitWidth()));
}

Value nn::createSplatElement(ImplicitLocOpBuilder &b, SplatElementsAttr splat) {
  auto value = splat.getSplatValue<Attribute>();
  if (auto parts = dyn_cast<ArrayAttr>(value))
    return complex::ConstantOp::create(b, splat.getElementType(), parts);
  if (auto integer = dyn_cast<IntegerAttr>(value))
    return createInteger(b, integer.getValue());
  return arith::ConstantOp::create(b, cast<TypedAttr>(value));
}

Value nn::createNeutral(ImplicitLocOpBuilder &b, Function function, Type type) {
  bool isMax = function == Function::Max || function == Function::Logaddexp;
  if (!isMax && function != Function::Min)
    return createNumber(b, type, function == Function::Mul ? 1 : 0);
  if (!type.isInteger())
    return createNumber(b, type, isMax ? -INFINITY : INFINITY);
  unsigned width = type.getIntOrFloatBitWidth();
  APInt least = isUnsigned(type) ? APInt::getMinValue(width)
                                 : APInt::getSignedMinValue(width);
  return createInteger(b, isMax ? least : ~least);
}

static Value convertInteger(ImplicitLocOpBuilder &b, Element element,
                            Type type) {
  Value value = element.value;
  bool isNatural = isUnsigned(element.type);
  if (isa<FloatType>(type))
    return isNatural ? b.createOrFold<arith::UIToFPOp>(type, value)
                     : b.createOrFold<arith::SIToFPOp>(type, value);
  type = getSignless(type);
  if (type == value.getType())
    return value;
  if (type.getIntOrFloatBitWidth() < element.type.getIntOrFloatBitWidth())
    return b.createOrFold<arith::TruncIOp>(type, value);
  return isNatural ? b.createOrFold<arith::ExtUIOp>(type, value)
                   : b.createOrFold<arith::ExtSIOp>(type, value);
}

static Value convertFloat(ImplicitLocOpBuilder &b, Value value, Type type) {
  unsigned from = value.getType().getIntOrFloatBitWidth();
  unsigned to = type.getIntOrFloatBitWidth();
  if (type.isUnsignedInteger(64))
    return arith::FPToUIOp::create(b, b.getI64Type(), value);
  if (type.isInteger()) {
    // A wider integer holds what is beyond the range, which then wraps.
    Type wide =
        b.getIntegerType(to == 64 || type.isUnsignedInteger(32) ? 64 : 32);
    return convertInteger(b, {arith::FPToSIOp::create(b, wide, value), wide},
                          type);
  }
  if (from < to)
    return b.createOrFold<arith::ExtFOp>(type, value);
  if (from == to)
    value = b.createOrFold<arith::ExtFOp>(b.getF32Type(), value);
  return b.createOrFold<arith::TruncFOp>(type, value);
}

Value nn::convert(ImplicitLocOpBuilder &b, Element element, Type type) {
  if (element.type == type)
    return element.value;
  if (type.isInteger(1))
    return apply(b, Function::Ne,
                 {element, {createNumber(b, element.type, 0), element.type}},
                 type);
  auto from = dyn_cast<ComplexType>(element.type);
  Element real = element;
  if (from)
    real = {complex::ReOp::create(b, element.value), from.getElementType()};
  if (auto to = dyn_cast<ComplexType>(type)) {
    Type part = to.getElementType();
    Value imaginary =
        from ? convert(b, {complex::ImOp::create(b, element.value), real.type},
                       part)
             : createNumber(b, part, 0);
    return complex::CreateOp::create(b, type, convert(b, real, part),
                                     imaginary);
  }
  if (from)
    return convert(b, real, type);
  return element.type.isInteger() ? convertInteger(b, element, type)
                                  : convertFloat(b, element.value, type);
}

static Value compare(ImplicitLocOpBuilder &b, Function function, Element x,
                     Value y) {
  auto choose = [&](auto equal, auto unequal, auto less, auto atMost) {
    return function == Function::Eq   ? equal
           : function == Function::Ne ? unequal
           : function == Function::Lt ? less
                                      : atMost;
  };
  if (isa<FloatType>(x.type))
    return arith::CmpFOp::create(b,
                                 choose(CmpFPredicate::OEQ, CmpFPredicate::UNE,
                                        CmpFPredicate::OLT, CmpFPredicate::OLE),
                                 x.value, y);
  bool isNatural = isUnsigned(x.type);
  return b.createOrFold<arith::CmpIOp>(
      choose(CmpIPredicate::eq, CmpIPredicate::ne,
             isNatural ? CmpIPredicate::ult : CmpIPredicate::slt,
             isNatural ? CmpIPredicate::ule : CmpIPredicate::sle),
      x.value, y);
}

/// arith leaves a divisor of 0 undefined, and the least integer over -1.
static Value divide(ImplicitLocOpBuilder &b, bool givesRemainder, Element x,
                    Value divisor) {
  Value zero = createNumber(b, x.type, 0), one = createNumber(b, x.type, 1);
  Value isDivisor = compare(b, Function::Ne, {divisor, x.type}, zero);
  if (!matchPattern(isDivisor, m_One()))
    cf::AssertOp::create(b, isDivisor, "an integer is divided by zero");
  divisor = b.createOrFold<arith::SelectOp>(isDivisor, divisor, one);
  if (isUnsigned(x.type))
    return givesRemainder ? b.createOrFold<arith::RemUIOp>(x.value, divisor)
                          : b.createOrFold<arith::DivUIOp>(x.value, divisor);
  Value negates =
      compare(b, Function::Eq, {divisor, x.type}, createNumber(b, x.type, -1));
  divisor = b.createOrFold<arith::SelectOp>(negates, one, divisor);
  if (givesRemainder)
    return b.createOrFold<arith::RemSIOp>(x.value, divisor);
  return b.createOrFold<arith::SelectOp>(
      negates, arith::SubIOp::create(b, zero, x.value),
      b.createOrFold<arith::DivSIOp>(x.value, divisor));
}

static Value shift(ImplicitLocOpBuilder &b, bool left, Element x,
                   Value amount) {
  Value most = createNumber(b, x.type, x.type.getIntOrFloatBitWidth() - 1);
  Value limited = b.createOrFold<arith::MinUIOp>(amount, most);
  if (!left && !isUnsigned(x.type))
    return arith::ShRSIOp::create(b, x.value, limited);
  return b.createOrFold<arith::SelectOp>(
      b.createOrFold<arith::CmpIOp>(CmpIPredicate::ule, amount, most),
      left ? b.createOrFold<arith::ShLIOp>(x.value, limited)
           : b.createOrFold<arith::ShRUIOp>(x.value, limited),
      createNumber(b, x.type, 0));
}

/// The functions of integers that no single op computes.
static Value applyToIntegers(ImplicitLocOpBuilder &b, Function function,
                             Element x, Element y) {
  switch (function) {
  case Function::Abs:
    return x.value;
  case Function::Neg:
    return arith::SubIOp::create(b, createNumber(b, x.type, 0), x.value);
  case Function::Div:
  case Function::Rem:
    return divide(b, function == Function::Rem, x, y.value);
  case Function::Shl:
  case Function::Shr:
    return shift(b, function == Function::Shl, x, y.value);
  case Function::Pow: {
    Type wide = b.getI64Type();
    Value power =
        math::IPowIOp::create(b, convert(b, x, wide), convert(b, y, wide));
    return convertInteger(b, {power, wide}, x.type);
  }
  default:
    return nullptr;
  }
}

static Value addExponentials(ImplicitLocOpBuilder &b, Value x, Value y) {
  Value high = arith::MaximumFOp::create(b, x, y);
  Value low = arith::MinimumFOp::create(b, x, y);
  // Equal infinities have no difference.
  Value gap = arith::SelectOp::create(
      b, arith::CmpFOp::create(b, CmpFPredicate::OEQ, x, y),
      createNumber(b, x.getType(), 0), arith::SubFOp::create(b, low, high));
  return arith::AddFOp::create(
      b, high, math::Log1pOp::create(b, math::ExpOp::create(b, gap)));
}

Value nn::apply(ImplicitLocOpBuilder &b, Function function,
                ArrayRef<Element> operands, Type result) {
  auto values = llvm::map_to_vector(operands, std::mem_fn(&Element::value));
  Element x = operands.front(), y = operands.back();
  if (function == Function::Cast)
    return convert(b, x, result);
  if (function == Function::Bitcast)
    return b.createOrFold<arith::BitcastOp>(getSignless(result), x.value);
  if (function == Function::Select)
    return b.createOrFold<arith::SelectOp>(values[0], values[1], values[2]);
  if (function == Function::Logaddexp && isa<FloatType>(x.type))
    return addExponentials(b, x.value, y.value);
  if (x.type.isIntOrFloat() &&
      llvm::is_contained(
          {Function::Eq, Function::Ne, Function::Lt, Function::Le}, function))
    return compare(b, function, x, y.value);

  StringRef name;
  for (const Row &row : kRows)
    if (row.function == function)
      name = isa<FloatType>(x.type)     ? row.onFloats
             : isa<ComplexType>(x.type) ? row.onComplex
             : isUnsigned(x.type)       ? row.onUnsigned
                                        : row.onSigned;
  if (name.empty())
    return x.type.isInteger() ? applyToIntegers(b, function, x, y) : nullptr;
  return b
      .OpBuilder::create(b.getLoc(), b.getStringAttr(name), values,
                         getSignless(result))
      ->getResult(0);
}
