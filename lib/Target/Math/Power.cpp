//===- Power.cpp - Powers, roots and remainders ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Functions.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace autosched {
namespace {
/// An unevaluated sum, which has about twice the precision of its type.
struct Wide {
  Scalar high, low;

  static Wide fromConstant(Scalar like, std::array<double, 3> sum) {
    sum = splitConstant(like, sum);
    return {like.like(sum[0]), like.like(sum[1])};
  }

  /// This must be zero or larger than `other`.
  Wide operator+(const Wide &other) const {
    Scalar sum = high + other.high;
    return {sum, ((high - sum) + other.high) + (low + other.low)};
  }

  Wide operator*(const Wide &other) const {
    Scalar product = high * other.high;
    Scalar lost = fma(high, other.high, -product);
    return {product,
            multiplyAdd(high, other.low, multiplyAdd(low, other.high, lost))};
  }
};
} // namespace

/// `pow` multiplies the error of the logarithm by up to the exponent range, so
/// it sums the series of 2 atanh((m - 1) / (m + 1)) with extra precision.
static Wide wideLog(Scalar x) {
  auto [m, exponent] = decompose(x);
  Scalar zero = x.like(0), f = m - 1, divisor = m + 1;
  Scalar quotient = f / divisor;
  Scalar remainder =
      fma(-quotient, divisor, f) - quotient * (m - (divisor - 1));
  Wide s = {quotient, remainder / divisor}, z = s * s;
  Scalar rest = z.high * sumSeries(z.high, x.byType(5, 11),
                                   [](int n) { return 2.0 / (2 * n + 5); });
  Wide twoThirds = Wide::fromConstant(x, {2.0 / 3, 0x1.5555555555555p-55});
  Wide series = Wide{x.like(2), zero} + z * (twoThirds + Wide{rest, zero});
  return Wide{exponent, zero} * Wide::fromConstant(x, kLn2) + s * series;
}

/// |x|^y.
static Scalar powOfMagnitude(Scalar x, Scalar y) {
  Scalar a = abs(x);
  Wide logarithm = wideLog(a);
  logarithm.high = handleLogEdges(a, logarithm.high);
  Wide product = logarithm * Wide{y, y.like(0)};
  return select(equal(y, 0) | (equal(a, 1) & (equal(y, y) | (x > 0))), 1,
                expOfSum(product.high, product.low));
}

/// Multiplies out the small constant exponents that networks use.
static std::optional<Scalar> powOfSmallConstant(Scalar x, double y) {
  if (y == 0)
    return x.like(1);
  if (y == 1)
    return x;
  if (y == -1)
    return 1 / x;
  if (y == 2)
    return x * x;
  if (y == 3)
    return x * x * x;
  // Unlike sqrt, pow gives +0 for -0 and +inf for -inf.
  if (y == 0.5)
    return select(equal(x, -kInfinity), kInfinity, abs(sqrt(x)));
  return std::nullopt;
}

static Scalar isInteger(Scalar x) {
  return equal(x.create<math::TruncOp>(x.getValue()), x);
}

Scalar pow(Scalar x, Scalar y) {
  APFloat constant(0.0);
  if (matchPattern(y.getValue(), m_ConstantFloat(&constant)))
    if (std::optional<Scalar> result =
            powOfSmallConstant(x, constant.convertToDouble()))
      return *result;
  Scalar magnitude = powOfMagnitude(x, y);
  Scalar forOdd = copySign(magnitude, x);
  Scalar forFraction = select((x < 0) & (x > -kInfinity), kNan, magnitude);
  return select(isInteger(y), select(isInteger(y * 0.5), magnitude, forOdd),
                forFraction);
}

Scalar powOfInteger(Scalar x, Scalar n) {
  APInt constant;
  if (matchPattern(n.getValue(), m_ConstantInt(&constant)))
    if (std::optional<Scalar> result =
            powOfSmallConstant(x, constant.signedRoundToDouble()))
      return *result;
  // A large `n` loses its parity as a float.
  Scalar magnitude = powOfMagnitude(x, n.convertTo(x.getType()));
  Scalar isOdd = n.convertTo(x.getBuilder().getI1Type());
  return select(isOdd, copySign(magnitude, x), magnitude);
}

Scalar integerPow(Scalar x, Scalar n) {
  // For a negative `n` only 1 and -1 leave anything, and its parity decides.
  Scalar isNegative = n < 0;
  Scalar power = repeatWhile(
      {x.like(1), x, select(isNegative, n & 1, n)},
      [](const Scalars &state) { return notEqual(state[2], 0); },
      [](const Scalars &state) -> Scalars {
        Scalar product = state[0], square = state[1], bits = state[2];
        return {select(equal(bits & 1, 0), product, product * square),
                square * square, shiftRightUnsigned(bits, 1)};
      })[0];
  return select(isNegative & notEqual(x, 1) & notEqual(x, -1), 0, power);
}

Scalar cbrt(Scalar x) {
  Scalar a = abs(x), guess = exp(log(a) * (1.0 / 3));
  Scalar root = guess - (guess - a / (guess * guess)) * (1.0 / 3);
  return select((a > 0) & (a < kInfinity), copySign(root, x), x);
}

/// Long division in binary, in which every subtraction is exact.
Scalar fmod(Scalar x, Scalar y) {
  Scalar isDefined = (abs(x) < kInfinity) & (abs(y) > 0);
  Scalar dividend = select(isDefined, abs(x), kNan), divisor = abs(y);
  Scalar largest = repeatWhile(
      {divisor}, [&](const Scalars &state) { return state[0] * 2 <= dividend; },
      [](const Scalars &state) -> Scalars { return {state[0] * 2}; })[0];
  Scalar remainder = repeatWhile(
      {dividend, largest},
      [&](const Scalars &state) { return state[0] >= divisor; },
      [](const Scalars &state) -> Scalars {
        Scalar rest = state[0], multiple = state[1];
        return {select(rest >= multiple, rest - multiple, rest),
                multiple * 0.5};
      })[0];
  return copySign(remainder, x);
}

} // namespace autosched
