//===- NarrowFloats.cpp - Casts of 8-bit floats, on their bits ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"

#include <cmath>

using namespace mlir;

namespace autosched {
namespace {
/// How a type encodes its numbers. The codes have the sign bit clear, except
/// for a NaN that takes the place of -0.
struct Encoding {
  explicit Encoding(FloatType type) {
    const llvm::fltSemantics &semantics = type.getFloatSemantics();
    auto getCode = [](const APFloat &value) {
      return static_cast<int>(value.bitcastToAPInt().getZExtValue());
    };
    mantissaBits = static_cast<int>(type.getFPMantissaWidth()) - 1;
    bias = 1 - APFloat::semanticsMinExponent(semantics);
    largest = getCode(APFloat::getLargest(semantics));
    nan = getCode(APFloat::getNaN(semantics));
    overflow = APFloat::semanticsHasInf(semantics) ? largest + 1 : nan;
  }

  bool hasNegativeZero() const { return nan != kSign; }

  static constexpr int kSign = 0x80;
  int mantissaBits, bias, largest, nan, overflow;
};
} // namespace

bool isByteFloat(Type type) {
  auto real = dyn_cast<FloatType>(type);
  return real && real.getWidth() == 8 &&
         APFloat::semanticsHasSignedRepr(real.getFloatSemantics());
}

Scalar extendByteFloat(Scalar x) {
  constexpr int kMantissaBits = 23, kBias = 127;
  Encoding from(cast<FloatType>(x.getType()));
  Type f32 = x.getBuilder().getF32Type();
  Scalar code = x.getBits().zeroExtendTo(32);
  Scalar magnitude = code & (Encoding::kSign - 1);

  Scalar normal = ((magnitude << (kMantissaBits - from.mantissaBits)) +
                   ((kBias - from.bias) << kMantissaBits))
                      .bitcastTo(f32);
  Scalar denormal = magnitude.convertTo(f32) *
                    std::ldexp(1, 1 - from.bias - from.mantissaBits);
  Scalar value = select(magnitude < (1 << from.mantissaBits), denormal, normal);
  value = select(from.hasNegativeZero() ? magnitude > from.largest
                                        : equal(code, from.nan),
                 kNan, value);
  if (from.overflow != from.nan)
    value = select(equal(magnitude, from.overflow), kInfinity, value);
  return select(code >= Encoding::kSign, -value, value);
}

Scalar truncateToByteFloat(Scalar x, FloatType type) {
  Encoding to(type);
  int dropped = x.getMantissaBits() - to.mantissaBits;
  Scalar a = abs(x), bits = a.getBits();

  Scalar rounded =
      bits + (std::ldexp(1, dropped - 1) - 1) + (bits >> dropped & 1);
  Scalar normal =
      (rounded >> dropped) - ((x.getBias() - to.bias) << to.mantissaBits);
  // The last bit of `shift` is worth one denormal, so adding it rounds.
  Scalar shift = x.like(std::ldexp(1, 1 - to.bias + dropped));
  Scalar denormal = (a + shift).getBits() - shift.getBits();

  Scalar code = select(a < std::ldexp(1, 1 - to.bias), denormal, normal);
  code = select(notEqual(x, x), to.nan,
                select(code > to.largest, to.overflow, code));
  Scalar isNegative = hasSignBit(x);
  if (!to.hasNegativeZero())
    isNegative = isNegative & notEqual(code, 0);
  return select(isNegative, code | Encoding::kSign, code)
      .convertTo(x.getBuilder().getI8Type())
      .bitcastTo(type);
}

} // namespace autosched
