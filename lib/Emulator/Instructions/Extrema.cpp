//===- Extrema.cpp - Minima and maxima of floats --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

using llvm::Twine;

namespace autosched::emulator {
namespace {
/// What becomes of an operand that is NaN.
enum class NaN : uint8_t {
  /// IEEE 754-2008 minNum: a quiet one loses, a signalling one wins.
  QuietLoses,
  /// IEEE 754-2019 minimumNumber.
  Loses,
  /// IEEE 754-2019 minimum.
  Wins,
};
} // namespace

/// `std::isnan` takes no `Half`.
template <typename T>
[[gnu::always_inline]] static inline bool isNaN(T value) {
  return __builtin_isnan(value);
}

template <bool IsMaximum, NaN Rule, typename T>
[[gnu::always_inline]] static inline T pick(T a, T b) {
  using Bits = BitsOf<T>;
  constexpr Bits quiet = FloatLayout<T>::quiet;
  Bits x = std::bit_cast<Bits>(a), y = std::bit_cast<Bits>(b);
  Bits result = (IsMaximum ? a > b : a < b) || isNaN(b) ? x : y;
  // Orders the two zeros.
  result = a == b ? (IsMaximum ? x & y : x | y) : result;
  auto wins = [](T value, Bits bits, T other) {
    return isNaN(value) &&
           (Rule == NaN::Wins ||
            (Rule == NaN::Loses ? isNaN(other) : !(bits & quiet)));
  };
  result = wins(b, y, a) ? y | quiet : result;
  result = wins(a, x, b) ? x | quiet : result;
  return std::bit_cast<T>(result);
}

template <NaN Rule, typename T>
static T median(T a, T b, T c) {
  T low = pick<false, Rule>(a, b);
  if (isNaN(a) || isNaN(b) || isNaN(c))
    return pick<false, Rule>(low, c);
  return pick<true, Rule>(low, pick<false, Rule>(pick<true, Rule>(a, b), c));
}

/// Adds the opcodes that start with one of the two extrema, called `name`.
template <bool IsMaximum, NaN Rule, typename T>
static void addExtremum(OpcodeTable &table, const Twine &name,
                        const Twine &opposite, const Twine &type) {
  VectorOpcode ofTwo =
      lanewise([](T a, T b) { return pick<IsMaximum, Rule>(a, b); });
  table.add("v_" + name + type, ofTwo);
  if constexpr (sizeof(T) < 8) {
    unsigned halves = sizeof(T) == 2 ? SelectsHalves : Plain;
    VectorOpcode ofThree = serial([](T a, T b, T c) {
      return pick<IsMaximum, Rule>(pick<IsMaximum, Rule>(a, b), c);
    });
    table.add("v_" + name + "3" + type, ofThree.with(halves));
    table.add("v_" + name + opposite + type,
              serial([](T a, T b, T c) {
                return pick<!IsMaximum, Rule>(pick<IsMaximum, Rule>(a, b), c);
              }).with(halves));
    table.add("v_pk_" + name + type, ofTwo.with(Packed));
    table.add("v_pk_" + name + "3" + type, ofThree.with(Packed));
  }
}

template <NaN Rule, typename T>
static void addRule(OpcodeTable &table, const Twine &type) {
  const char *minimum = Rule == NaN::Wins ? "minimum" : "min";
  const char *maximum = Rule == NaN::Wins ? "maximum" : "max";
  addExtremum<false, Rule, T>(table, minimum, maximum, type);
  addExtremum<true, Rule, T>(table, maximum, minimum, type);
  if constexpr (sizeof(T) < 8 && Rule != NaN::Wins)
    table.add("v_med3" + type, serial([](T a, T b, T c) {
                                 return median<Rule>(a, b, c);
                               }).with(sizeof(T) == 2 ? SelectsHalves : Plain));
}

template <typename T>
static void addType(OpcodeTable &table, const Twine &type) {
  addRule<NaN::QuietLoses, T>(table, type);
  addRule<NaN::Loses, T>(table, "_num" + type);
  addRule<NaN::Wins, T>(table, type);
}

void addExtremumOpcodes(OpcodeTable &table) {
  addType<Half>(table, "_f16");
  addType<float>(table, "_f32");
  addType<double>(table, "_f64");
}

} // namespace autosched::emulator
