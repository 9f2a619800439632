//===- Division.cpp - The steps of correctly rounded division -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A division scales its operands away from overflow and underflow
// (`v_div_scale`), refines a reciprocal, undoes the scaling in its last
// multiply-add (`v_div_fmas`) and patches the special cases (`v_div_fixup`).
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>

namespace autosched::emulator {

/// The power of two by which operands are scaled.
template <typename T>
constexpr int scaleExponent = sizeof(T) == 4 ? 64 : 128;

template <typename T>
static int getBiasedExponent(T value) {
  using Layout = FloatLayout<T>;
  return (std::bit_cast<BitsOf<T>>(value) & Layout::exponent) >>
         Layout::fractionWidth;
}

/// Scales `value`, which is one of the operands. The flag tells that only one
/// of them is scaled, so that the quotient has to be scaled back.
template <typename T>
static Flagged<T> scale(T value, T denominator, T numerator) {
  if (numerator == 0 || denominator == 0)
    return {std::numeric_limits<T>::quiet_NaN(), false};
  constexpr T smallest = std::numeric_limits<T>::min();
  constexpr int hugeExponent = sizeof(T) == 4 ? 96 : 768;
  auto up = [&] { return std::ldexp(value, scaleExponent<T>); };
  auto down = [&] { return std::ldexp(value, -scaleExponent<T>); };
  bool hasTinyReciprocal = std::abs(denominator) > 1 / smallest;
  bool hasTinyQuotient = std::abs(numerator) / smallest < std::abs(denominator);

  if (getBiasedExponent(numerator) - getBiasedExponent(denominator) >=
      hugeExponent)
    return {value == denominator ? up() : value, true};
  if (getBiasedExponent(denominator) == 0)
    return {up(), false};
  if (hasTinyReciprocal && hasTinyQuotient)
    return {value == denominator ? down() : value, true};
  if (hasTinyReciprocal)
    return {down(), false};
  if (hasTinyQuotient)
    return {value == numerator ? up() : value, true};
  if (getBiasedExponent(numerator) <= (sizeof(T) == 4 ? 23 : 53))
    return {up(), false};
  return {value, false};
}

/// Returns (a * b + c) * 2^exponent, rounded once even if that is a denormal.
template <typename T>
static T fuseAndScale(T a, T b, T c, int exponent) {
  using llvm::APFloat;
  constexpr auto nearest = APFloat::rmNearestTiesToEven;
  auto convert = [&](APFloat value, const llvm::fltSemantics &semantics) {
    bool losesInfo;
    value.convert(semantics, nearest, &losesInfo);
    return value;
  };
  auto widen = [&](T value) {
    return convert(APFloat(value), APFloat::IEEEquad());
  };
  APFloat result = widen(a);
  result.fusedMultiplyAdd(widen(b), widen(c), nearest);
  return convert(scalbn(result, exponent, nearest), APFloat(a).getSemantics())
      .convertToDouble();
}

template <typename T>
static T finish(T a, T b, T c, bool isScaled) {
  if (!isScaled)
    return std::fma(a, b, c);
  return fuseAndScale(a, b, c,
                      std::abs(c) >= 2 ? scaleExponent<T> : -scaleExponent<T>);
}

template <typename T>
static T fixUp(T approximation, T denominatorValue, T numeratorValue) {
  double quotient = approximation, denominator = denominatorValue,
         numerator = numeratorValue;
  auto isOrdinary = [](double x) { return std::isfinite(x) && x != 0; };
  if (!isOrdinary(numerator) || !isOrdinary(denominator))
    return numerator / denominator;
  double sign = std::signbit(numerator) != std::signbit(denominator) ? -1 : 1;
  constexpr int underflowExponent = sizeof(T) == 8 ? -1075 : -150;
  if (getBiasedExponent(numeratorValue) - getBiasedExponent(denominatorValue) <
      underflowExponent)
    return sign * 0;
  return sign * (std::isfinite(quotient) ? std::abs(quotient) : INFINITY);
}

template <typename T>
static void addSteps(OpcodeTable &table, const llvm::Twine &type) {
  table.add("v_div_scale" + type,
            serial([](T a, T b, T c) { return scale(a, b, c); }));
  table.add("v_div_fmas" + type,
            serial([](Raw<T> a, Raw<T> b, Raw<T> c, bool isScaled) {
              return finish(a.value, b.value, c.value, isScaled);
            }).with(ReadsVcc));
  table.add("v_div_fixup" + type,
            serial([](T a, T b, T c) { return fixUp(a, b, c); }));
}

void addDivisionOpcodes(OpcodeTable &table) {
  addSteps<float>(table, "_f32");
  addSteps<double>(table, "_f64");
  VectorOpcode fixUpHalf =
      serial([](Half a, Half b, Half c) { return fixUp(a, b, c); });
  table.add(
      "v_div_fixup_f16",
      fixUpHalf.with(table.family.keepsOtherHalf ? SelectsHalves : Plain));
  table.add("v_div_fixup_legacy_f16", fixUpHalf);
}

} // namespace autosched::emulator
