//===- Scalar.cpp - Builds scalar arithmetic from C++ expressions ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Scalar.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace autosched {

Scalar Scalar::like(Scalar other) const {
  if (other.value)
    return other;
  if (isa<FloatType>(getType()))
    return create<arith::ConstantOp>(
        builder->getFloatAttr(getType(), other.literal));
  return create<arith::ConstantOp>(
      builder->getIntegerAttr(getType(), static_cast<int64_t>(other.literal)));
}

Scalar Scalar::convertTo(Type type) const {
  return wrap(convertScalarToDtype(*builder, builder->getLoc(), value, type,
                                   /*isUnsignedCast=*/false));
}

Scalar Scalar::bitcastTo(Type type) const {
  return create<arith::BitcastOp>(type, value);
}

Scalar Scalar::zeroExtendTo(unsigned width) const {
  return create<arith::ExtUIOp>(builder->getIntegerType(width), value);
}

Scalar Scalar::getBits() const {
  return bitcastTo(builder->getIntegerType(getType().getIntOrFloatBitWidth()));
}

int Scalar::getMantissaBits() const {
  return static_cast<int>(cast<FloatType>(getType()).getFPMantissaWidth()) - 1;
}

int Scalar::getBias() const {
  return 1 - APFloat::semanticsMinExponent(
                 cast<FloatType>(getType()).getFloatSemantics());
}

template <typename FloatOp, typename IntegerOp = FloatOp>
static Scalar combine(Scalar x, Scalar y) {
  Scalar typed = x.getValue() ? x : y;
  Value lhs = typed.like(x).getValue(), rhs = typed.like(y).getValue();
  return isa<FloatType>(typed.getType()) ? typed.create<FloatOp>(lhs, rhs)
                                         : typed.create<IntegerOp>(lhs, rhs);
}

static Scalar compare(Scalar x, Scalar y, arith::CmpFPredicate forFloats,
                      arith::CmpIPredicate forIntegers) {
  Scalar typed = x.getValue() ? x : y;
  Value lhs = typed.like(x).getValue(), rhs = typed.like(y).getValue();
  return isa<FloatType>(typed.getType())
             ? typed.create<arith::CmpFOp>(forFloats, lhs, rhs)
             : typed.create<arith::CmpIOp>(forIntegers, lhs, rhs);
}

Scalar operator-(Scalar x) { return x.create<arith::NegFOp>(x.getValue()); }
Scalar operator+(Scalar x, Scalar y) {
  return combine<arith::AddFOp, arith::AddIOp>(x, y);
}
Scalar operator-(Scalar x, Scalar y) {
  return combine<arith::SubFOp, arith::SubIOp>(x, y);
}
Scalar operator*(Scalar x, Scalar y) {
  return combine<arith::MulFOp, arith::MulIOp>(x, y);
}
Scalar operator/(Scalar x, Scalar y) { return combine<arith::DivFOp>(x, y); }
Scalar operator&(Scalar x, Scalar y) { return combine<arith::AndIOp>(x, y); }
Scalar operator|(Scalar x, Scalar y) { return combine<arith::OrIOp>(x, y); }
Scalar operator<<(Scalar x, Scalar y) { return combine<arith::ShLIOp>(x, y); }
Scalar operator>>(Scalar x, Scalar y) { return combine<arith::ShRSIOp>(x, y); }
Scalar shiftRightUnsigned(Scalar x, Scalar y) {
  return combine<arith::ShRUIOp>(x, y);
}

Scalar operator<(Scalar x, Scalar y) {
  return compare(x, y, arith::CmpFPredicate::OLT, arith::CmpIPredicate::slt);
}
Scalar operator<=(Scalar x, Scalar y) {
  return compare(x, y, arith::CmpFPredicate::OLE, arith::CmpIPredicate::sle);
}
Scalar equal(Scalar x, Scalar y) {
  return compare(x, y, arith::CmpFPredicate::OEQ, arith::CmpIPredicate::eq);
}
Scalar notEqual(Scalar x, Scalar y) {
  return compare(x, y, arith::CmpFPredicate::UNE, arith::CmpIPredicate::ne);
}

Scalar select(Scalar condition, Scalar x, Scalar y) {
  Scalar typed = x.getValue() ? x : y;
  return typed.create<arith::SelectOp>(
      condition.getValue(), typed.like(x).getValue(), typed.like(y).getValue());
}

Scalar abs(Scalar x) { return x.create<math::AbsFOp>(x.getValue()); }
Scalar sqrt(Scalar x) { return x.create<math::SqrtOp>(x.getValue()); }
Scalar copySign(Scalar magnitude, Scalar sign) {
  return combine<math::CopySignOp>(magnitude, sign);
}
Scalar hasSignBit(Scalar x) { return x.getBits() < 0; }

Scalar clamp(Scalar x, double least, double most) {
  return select(x < least, least, select(x > most, most, x));
}

Scalar fma(Scalar x, Scalar y, Scalar z) {
  return x.create<math::FmaOp>(x.getValue(), x.like(y).getValue(),
                               x.like(z).getValue());
}

Scalar multiplyAdd(Scalar x, Scalar y, Scalar z) {
  constexpr auto kContract = arith::FastMathFlags::contract;
  Scalar product =
      x.create<arith::MulFOp>(x.getValue(), x.like(y).getValue(), kContract);
  return x.create<arith::AddFOp>(product.getValue(), x.like(z).getValue(),
                                 kContract);
}

Scalar sumSeries(Scalar x, int terms, function_ref<double(int)> coefficient) {
  Scalar sum = coefficient(terms - 1);
  for (int n = terms - 2; n >= 0; --n)
    sum = multiplyAdd(x, sum, coefficient(n));
  return sum;
}

std::array<double, 3> splitConstant(Scalar x, std::array<double, 3> sum) {
  if (!x.getType().isF32())
    return sum;
  double high = static_cast<float>(sum[0]);
  double middle = static_cast<float>(sum[0] - high);
  return {high, middle, (sum[0] - high - middle) + sum[1]};
}

static SmallVector<Value> unwrap(const Scalars &scalars) {
  return llvm::map_to_vector(scalars, [](Scalar x) { return x.getValue(); });
}

static Scalars wrap(ImplicitLocOpBuilder &builder, ValueRange values) {
  return llvm::map_to_vector<3>(values,
                                [&](Value x) { return Scalar(builder, x); });
}

Scalars replaceIf(Scalar condition, const Scalars &usual,
                  function_ref<Scalars()> replacement) {
  ImplicitLocOpBuilder &builder = condition.getBuilder();
  auto branch = scf::IfOp::create(
      builder, condition.getValue(),
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(builder, unwrap(replacement()));
      },
      [&](OpBuilder &, Location) {
        scf::YieldOp::create(builder, unwrap(usual));
      });
  return wrap(builder, branch.getResults());
}

Scalars repeatWhile(const Scalars &initial,
                    function_ref<Scalar(const Scalars &)> condition,
                    function_ref<Scalars(const Scalars &)> step) {
  ImplicitLocOpBuilder &builder = initial.front().getBuilder();
  SmallVector<Value> values = unwrap(initial);
  auto loop = scf::WhileOp::create(
      builder, ValueRange(values).getTypes(), values,
      [&](OpBuilder &, Location, ValueRange state) {
        scf::ConditionOp::create(
            builder, condition(wrap(builder, state)).getValue(), state);
      },
      [&](OpBuilder &, Location, ValueRange state) {
        scf::YieldOp::create(builder, unwrap(step(wrap(builder, state))));
      });
  return wrap(builder, loop.getResults());
}

} // namespace autosched
