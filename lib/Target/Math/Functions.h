//===- Functions.h - The math library of kernels --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Upstream's polynomial approximations are for f32 alone and reduce arguments
// too coarsely for large ones, and the backends have instructions for few
// functions. These serve f32 and f64 on both vendors, and follow C on NaN,
// infinities and signed zeros. Unless a table is given, a polynomial is the
// Taylor series, cut where its terms fall below the rounding error.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TARGET_MATH_FUNCTIONS_H
#define AUTOSCHED_LIB_TARGET_MATH_FUNCTIONS_H

#include "Scalar.h"

namespace autosched {

constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
constexpr double alternate(int n) { return n % 2 ? -1 : 1; }

/// ln 2 as a sum.
inline constexpr std::array<double, 3> kLn2 = {0x1.62e42fefa39efp-1,
                                               0x1.abc9e3b39803fp-56};

/// e^(x + tail), where `tail` is within the rounding error of `x`.
Scalar expOfSum(Scalar x, Scalar tail);

/// A positive, finite number as `mantissa * 2^exponent`, both floats, with a
/// mantissa between sqrt(1/2) and sqrt(2).
struct Decomposed {
  Scalar mantissa, exponent;
};
Decomposed decompose(Scalar x);

/// Returns `logarithm` if `x` is positive and finite, else what C's `log` does.
Scalar handleLogEdges(Scalar x, Scalar logarithm);

Scalar exp(Scalar x);
Scalar exp2(Scalar x);
Scalar expm1(Scalar x);
Scalar log(Scalar x);
Scalar log2(Scalar x);
Scalar log10(Scalar x);
Scalar log1p(Scalar x);
Scalar sinh(Scalar x);
Scalar cosh(Scalar x);
Scalar tanh(Scalar x);
Scalar asinh(Scalar x);
Scalar acosh(Scalar x);
Scalar atanh(Scalar x);
Scalar erf(Scalar x);
Scalar erfc(Scalar x);

Scalar sin(Scalar x);
Scalar cos(Scalar x);
Scalar tan(Scalar x);
Scalar asin(Scalar x);
Scalar acos(Scalar x);
Scalar atan(Scalar x);
Scalar atan2(Scalar y, Scalar x);

Scalar pow(Scalar x, Scalar y);
Scalar powOfInteger(Scalar x, Scalar n);
Scalar integerPow(Scalar x, Scalar n);
Scalar cbrt(Scalar x);
Scalar fmod(Scalar x, Scalar y);

/// Whether `type` is an 8-bit float with a sign, which the next two convert.
bool isByteFloat(mlir::Type type);
Scalar extendByteFloat(Scalar x);
/// Rounds an f32 or f64 to nearest even; overflow gives infinity if `type` has
/// one, else NaN.
Scalar truncateToByteFloat(Scalar x, mlir::FloatType type);

} // namespace autosched

#endif // AUTOSCHED_LIB_TARGET_MATH_FUNCTIONS_H
