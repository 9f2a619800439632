//===- Scalar.h - Builds scalar arithmetic from C++ expressions -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TARGET_MATH_SCALAR_H
#define AUTOSCHED_LIB_TARGET_MATH_SCALAR_H

#include "mlir/IR/Builders.h"

namespace autosched {

/// A float or integer value, whose operators create the arith op for its type.
/// Integers count as signed. Nothing is fused or reordered unless it says so.
class Scalar {
public:
  Scalar(mlir::ImplicitLocOpBuilder &builder, mlir::Value value)
      : builder(&builder), value(value) {}

  /// A literal, which takes the type of the value that it is combined with.
  Scalar(double literal) : literal(literal) {}

  mlir::Value getValue() const { return value; }
  mlir::Type getType() const { return value.getType(); }
  mlir::ImplicitLocOpBuilder &getBuilder() const { return *builder; }

  /// Returns `other`, as a constant of this type if it is a literal.
  Scalar like(Scalar other) const;
  Scalar wrap(mlir::Value other) const { return {*builder, other}; }

  template <typename Op, typename... Arguments>
  Scalar create(Arguments... arguments) const {
    return wrap(Op::create(*builder, arguments...));
  }

  /// Converts the number. A float that becomes an integer must fit.
  Scalar convertTo(mlir::Type type) const;
  Scalar bitcastTo(mlir::Type type) const;
  Scalar zeroExtendTo(unsigned width) const;
  Scalar getBits() const;

  /// Of a float's type: the stored mantissa bits, and the exponent bias.
  int getMantissaBits() const;
  int getBias() const;
  template <typename T>
  T byType(T forF32, T forF64) const {
    return getType().isF32() ? forF32 : forF64;
  }

private:
  mlir::ImplicitLocOpBuilder *builder = nullptr;
  mlir::Value value;
  double literal = 0;
};

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

Scalar operator-(Scalar x);
Scalar operator+(Scalar x, Scalar y);
Scalar operator-(Scalar x, Scalar y);
Scalar operator*(Scalar x, Scalar y);
Scalar operator/(Scalar x, Scalar y);
Scalar operator&(Scalar x, Scalar y);
Scalar operator|(Scalar x, Scalar y);
Scalar operator<<(Scalar x, Scalar y);
Scalar operator>>(Scalar x, Scalar y);
Scalar shiftRightUnsigned(Scalar x, Scalar y);

/// As in C, a NaN makes all but `notEqual` false.
Scalar operator<(Scalar x, Scalar y);
Scalar operator<=(Scalar x, Scalar y);
Scalar equal(Scalar x, Scalar y);
Scalar notEqual(Scalar x, Scalar y);
inline Scalar operator>(Scalar x, Scalar y) { return y < x; }
inline Scalar operator>=(Scalar x, Scalar y) { return y <= x; }

Scalar select(Scalar condition, Scalar x, Scalar y);
Scalar abs(Scalar x);
Scalar sqrt(Scalar x);
Scalar copySign(Scalar magnitude, Scalar sign);
Scalar hasSignBit(Scalar x);
/// Keeps a NaN.
Scalar clamp(Scalar x, double least, double most);

/// `x * y + z` with one rounding.
Scalar fma(Scalar x, Scalar y, Scalar z);
/// `x * y + z` in whichever way is faster; gfx803 has a slow `fma`.
Scalar multiplyAdd(Scalar x, Scalar y, Scalar z);

/// The sum of `coefficient(n) * x^n` for `n` below `terms`.
Scalar sumSeries(Scalar x, int terms,
                 llvm::function_ref<double(int)> coefficient);

/// Splits a constant, given as a sum, into parts that the type of `x` holds.
std::array<double, 3> splitConstant(Scalar x, std::array<double, 3> sum);

using Scalars = llvm::SmallVector<Scalar, 3>;

/// An `scf.if` that replaces `usual` if `condition` holds.
Scalars replaceIf(Scalar condition, const Scalars &usual,
                  llvm::function_ref<Scalars()> replacement);

/// An `scf.while`.
Scalars repeatWhile(const Scalars &initial,
                    llvm::function_ref<Scalar(const Scalars &)> condition,
                    llvm::function_ref<Scalars(const Scalars &)> step);

} // namespace autosched

#endif // AUTOSCHED_LIB_TARGET_MATH_SCALAR_H
