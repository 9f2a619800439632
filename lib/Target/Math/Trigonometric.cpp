//===- Trigonometric.cpp - sin, cos, tan and their inverses ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace autosched {

/// pi / 2 as a sum.
static constexpr std::array<double, 3> kHalfPi = {
    0x1.921fb54442d18p+0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110};

/// The bits of 2 / pi; the point is after the first word.
static constexpr uint64_t kTwoOverPi[] = {
    0x0000000000000000, 0xA2F9836E4E441529, 0xFC2757D1F534DDC0,
    0xDB6295993C439041, 0xFE5163ABDEBBC561, 0xB7246E3A424DD2E0,
    0x06492EEA09D1921C, 0xFE1DEB1CB129A73E, 0xE88235F52EBB4484,
    0xE99C7026B45F7E41, 0x3991D639835339F4, 0x9C845F8BBDF9283B,
    0x1FF897FFDE05980F, 0xEF2F118B5A0A6D1F, 0x6D367ECF27CB09B7,
    0x4F463F669E5FEA2D, 0x7527BAC7EBE5F17B, 0x3D0739F78A5292EA,
    0x6BFB5FB11F8D5D08, 0x56033046FC7B6BAB};

/// Returns `words` words of the table as one integer, from bit `first` on,
/// which is at most `lastFirst`. Selects keep the table out of memory.
static Scalar readTwoOverPi(Scalar first, int lastFirst, int words) {
  ImplicitLocOpBuilder &builder = first.getBuilder();
  auto getConstant = [&](int index) {
    return first.create<arith::ConstantOp>(
        builder.getI64IntegerAttr(static_cast<int64_t>(kTwoOverPi[index])));
  };
  auto getWord = [&](int offset) {
    Scalar word = getConstant(offset);
    for (int index = 1; index <= lastFirst / 64; ++index)
      word = select(first >= 64 * index, getConstant(index + offset), word);
    return word;
  };
  Scalar shift = (first & 63).zeroExtendTo(64), word = getWord(0), window = 0;
  for (int i = 0; i < words; ++i) {
    Scalar next = getWord(i + 1);
    // Two steps, because a shift by 64 is undefined.
    Scalar part = word << shift |
                  shiftRightUnsigned(shiftRightUnsigned(next, 1), 63 - shift);
    window = window | part.zeroExtendTo(64 * words) << 64 * (words - 1 - i);
    word = next;
  }
  return window;
}

/// Payne and Hanek's reduction: with a = mantissa * 2^exponent, the bits of
/// 2 / pi before a window add only whole turns, and those after it too little.
static Scalars reduceLarge(Scalar a) {
  ImplicitLocOpBuilder &builder = a.getBuilder();
  int mantissaBits = a.getMantissaBits(), words = a.byType(2, 3);
  int width = 64 * words;
  double leadingOne = std::ldexp(1, mantissaBits);
  Scalar bits = a.getBits();
  Scalar mantissa = (bits & (leadingOne - 1)) | leadingOne;
  Scalar exponent = (bits >> mantissaBits).convertTo(builder.getI32Type()) -
                    (a.getBias() + mantissaBits);
  Scalar window =
      readTwoOverPi(exponent + 62, a.getBias() - mantissaBits + 62, words);

  // The top two bits count quarter turns. Reading the rest as signed rounds to
  // the nearest, and pieces of 31 bits convert exactly.
  Scalar turns = mantissa.zeroExtendTo(width) * window, rest = turns << 2;
  auto getTop = [&](Scalar wide, int low) {
    return (wide >> (width - low)).convertTo(builder.getI32Type());
  };
  Scalar fraction = getTop(rest, 31).convertTo(builder.getF64Type()) * 0x1p-31;
  for (int low = 62; low <= a.byType(93, 124); low += 31)
    fraction = fraction +
               (getTop(rest, low) & INT32_MAX).convertTo(builder.getF64Type()) *
                   std::ldexp(1, -low);
  return {(fraction * kHalfPi[0]).convertTo(a.getType()),
          (getTop(turns, 3) + 1) >> 1};
}

namespace {
/// |x| as a number of quarter turns and a remainder within pi / 4.
struct Angle {
  explicit Angle(Scalar x) {
    Scalar a = abs(x);
    double large = x.byType(0x1p16, 0x1p30);
    Scalar k = select(a < large, a * (1 / kHalfPi[0]), 0);
    k = k.create<math::RoundEvenOp>(k.getValue());
    Scalar r = select(a < kInfinity, a, kNan);
    for (double part : splitConstant(x, kHalfPi))
      r = fma(k, -part, r);
    Scalars reduced = replaceIf((a >= large) & (a < kInfinity),
                                {r, k.convertTo(x.getBuilder().getI32Type())},
                                [&] { return reduceLarge(a); });
    r = reduced[0];
    quarters = reduced[1];

    Scalar z = r * r;
    Scalar odd = sumSeries(z, x.byType(4, 8), [](int n) {
      return -alternate(n) / factorial(2 * n + 3);
    });
    sine = multiplyAdd(r * z, odd, r);
    cosine = sumSeries(z, x.byType(6, 9),
                       [](int n) { return alternate(n) / factorial(2 * n); });
  }

  /// sin(|x| + extra * pi / 2).
  Scalar getSine(int extra) const {
    Scalar turned = quarters + extra;
    Scalar value = select(equal(turned & 1, 0), sine, cosine);
    return select(equal(turned & 2, 0), value, -value);
  }

  Scalar quarters = 0, sine = 0, cosine = 0;
};
} // namespace

static Scalar negateIf(Scalar condition, Scalar x) {
  return select(condition, -x, x);
}

Scalar sin(Scalar x) { return negateIf(hasSignBit(x), Angle(x).getSine(0)); }

Scalar cos(Scalar x) { return Angle(x).getSine(1); }

Scalar tan(Scalar x) {
  Angle angle(x);
  return negateIf(hasSignBit(x), angle.getSine(0) / angle.getSine(1));
}

Scalar atan2(Scalar y, Scalar x) {
  Scalar rise = abs(y), run = abs(x), isSteep = rise > run;
  Scalar t = select(isSteep, run, rise) / select(isSteep, rise, run);
  // Two zeros and two infinities have an angle, but no quotient.
  t = select(equal(rise, run), select(equal(rise, 0), 0, x.like(1)), t);

  // atan t = pi / 4 + atan((t - 1) / (t + 1)) keeps the series short.
  Scalar isShifted = t > 0.5;
  Scalar u = select(isShifted, (t - 1) / (t + 1), t), z = u * u;
  Scalar rest = sumSeries(z, x.byType(10, 24),
                          [](int n) { return -alternate(n) / (2 * n + 3); });
  Scalar angle = multiplyAdd(u * z, rest, u);
  std::array<double, 3> halfPi = splitConstant(x, kHalfPi);
  angle = select(isShifted, (angle + halfPi[1] / 2) + halfPi[0] / 2, angle);
  angle = select(isSteep, (halfPi[1] - angle) + halfPi[0], angle);
  angle = select(hasSignBit(x), (2 * halfPi[1] - angle) + 2 * halfPi[0], angle);
  return copySign(angle, y);
}

Scalar atan(Scalar x) { return atan2(x, x.like(1)); }
Scalar asin(Scalar x) { return atan2(x, sqrt((1 - x) * (1 + x))); }
Scalar acos(Scalar x) { return atan2(sqrt((1 - x) * (1 + x)), x); }

} // namespace autosched
