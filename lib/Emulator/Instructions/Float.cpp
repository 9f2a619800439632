//===- Float.cpp - Float opcodes of the vector ALU ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

#include <cmath>
#include <numbers>

using llvm::Twine;

namespace autosched::emulator {

/// The type in which the host computes with a `T`.
template <typename T>
using Host = std::conditional_t<sizeof(T) == 2, float, T>;

template <typename T>
[[gnu::always_inline]] static inline T fuse(T a, T b, T c) {
  // A double holds every bit that decides the rounding of an f16.
  if constexpr (sizeof(T) == 2)
    return double(a) * double(b) + double(c);
  else
    return std::fma(a, b, c);
}

/// Rounds the product, and flushes denormals whatever the mode.
template <typename T>
[[gnu::always_inline]] static inline Raw<T> multiplyThenAdd(T a, T b, T c) {
  return {flush<T>(flush<T>(flush(a) * flush(b)) + flush(c))};
}

template <typename T>
static void addArithmetic(OpcodeTable &table, const Twine &type) {
  auto addWithPacked = [&](const Twine &name, const VectorOpcode &opcode,
                           unsigned form = Plain) {
    table.add("v_" + name + type, opcode.with(form));
    if (sizeof(T) < 8)
      table.add("v_pk_" + name + type, opcode.with(Packed));
  };
  addWithPacked("add", lanewise([](T a, T b) -> T { return a + b; }));
  addWithPacked("mul", lanewise([](T a, T b) -> T { return a * b; }));

  unsigned halves =
      sizeof(T) == 2 && table.family.keepsOtherHalf ? SelectsHalves : Plain;
  VectorOpcode fused = lanewise([](T a, T b, T c) { return fuse(a, b, c); });
  addWithPacked("fma", fused, halves);
  addWithPacked("fmac", fused.with(Accumulates));
  for (const char *name : {"v_fmaak", "v_fmamk", "v_fma_legacy"})
    table.add(name + type, fused);

  if constexpr (sizeof(T) < 8) {
    table.add("v_sub" + type, lanewise([](T a, T b) -> T { return a - b; }));
    table.add("v_subrev" + type, lanewise([](T a, T b) -> T { return b - a; }));
    VectorOpcode unfused = lanewise([](Raw<T> a, Raw<T> b, Raw<T> c) {
      return multiplyThenAdd(a.value, b.value, c.value);
    });
    table.add("v_mad" + type, unfused.with(halves));
    table.add("v_mac" + type, unfused.with(Accumulates));
    table.add("v_madak" + type, unfused);
    table.add("v_madmk" + type, unfused);
    if (sizeof(T) == 2)
      table.add("v_mad_legacy" + type, unfused);
  }
}

/// Returns x - floor(x), which stays below one even where that would round up.
template <typename T>
static T fraction(T x) {
  T belowOne = std::bit_cast<T>(BitsOf<T>(std::bit_cast<BitsOf<T>>(T(1)) - 1));
  T result = Host<T>(x) - std::floor(Host<T>(x));
  return result > belowOne ? belowOne : result;
}

template <typename T>
static void addRounding(OpcodeTable &table, const Twine &type) {
  using Exponent = std::conditional_t<sizeof(T) == 2, I16, I32>;
  table.add("v_floor" + type,
            lanewise([](T a) -> T { return std::floor(Host<T>(a)); }));
  table.add("v_ceil" + type,
            serial([](T a) -> T { return std::ceil(Host<T>(a)); }));
  table.add("v_trunc" + type,
            lanewise([](T a) -> T { return std::trunc(Host<T>(a)); }));
  table.add("v_rndne" + type,
            lanewise([](T a) -> T { return std::nearbyint(Host<T>(a)); }));
  table.add("v_fract" + type, serial([](T a) { return fraction(a); }));
  table.add("v_ldexp" + type, serial([](T a, Exponent n) -> T {
              return std::ldexp(double(a), n);
            }));
  table.add("v_frexp_mant" + type, serial([](T a) -> T {
              int exponent;
              return std::frexp(double(a), &exponent);
            }));
  table.add("v_frexp_exp_i" + Twine(bitWidth<Exponent>) + type,
            serial([](T a) -> Exponent {
              return a == 0 || !std::isfinite(double(a))
                         ? 0
                         : std::ilogb(double(a)) + 1;
            }));
}

/// Hardware approximates these functions; here they are rounded from a double.
/// The f32 forms flush denormals whatever the mode.
template <typename T, typename Function>
static VectorOpcode approximate(Function) {
  return serial([](T a) {
    constexpr bool keep = sizeof(T) != 4;
    return flush<T>(Function()(flush(a, keep)), keep);
  });
}

/// The sine of an angle in full turns, exact at multiples of a half turn.
static double sineOfTurns(double turns) {
  double reduced = std::remainder(turns, 1);
  if (std::abs(reduced) > 0.25)
    reduced = std::copysign(0.5, reduced) - reduced;
  return std::sin(2 * std::numbers::pi * reduced);
}

template <typename T>
static void addTranscendentals(OpcodeTable &table, const Twine &type) {
  VectorOpcode reciprocal = approximate<T>([](double a) { return 1 / a; });
  table.add("v_rcp" + type, reciprocal);
  table.add("v_rcp_iflag" + type, reciprocal);
  table.add("v_sqrt" + type,
            approximate<T>([](double a) { return std::sqrt(a); }));
  table.add("v_rsq" + type,
            approximate<T>([](double a) { return 1 / std::sqrt(a); }));
  if constexpr (sizeof(T) < 8) {
    table.add("v_exp" + type,
              approximate<T>([](double a) { return std::exp2(a); }));
    table.add("v_log" + type,
              approximate<T>([](double a) { return std::log2(a); }));
    table.add("v_sin" + type,
              approximate<T>([](double a) { return sineOfTurns(a); }));
    table.add("v_cos" + type, approximate<T>([](double a) {
                return sineOfTurns(0.25 - std::remainder(a, 1));
              }));
  }
}

static void addMixedPrecision(OpcodeTable &table) {
  table.add("v_fma_mix_f32", lanewise([](float a, float b, float c) {
                               return fuse(a, b, c);
                             }).with(MixedPrecision));
  VectorOpcode toHalf = lanewise([](float a, float b, float c) -> Half {
                          return fuse(a, b, c);
                        }).with(MixedPrecision);
  table.add("v_fma_mixlo_f16", toHalf);
  table.add("v_fma_mixhi_f16", toHalf.with(WritesHighHalf));

  table.add("v_mad_mix_f32", lanewise([](float a, float b, float c) {
                               return multiplyThenAdd(a, b, c);
                             }).with(MixedPrecision));
  toHalf = serial([](float a, float b, float c) -> Half {
             return multiplyThenAdd(a, b, c).value;
           }).with(MixedPrecision);
  table.add("v_mad_mixlo_f16", toHalf);
  table.add("v_mad_mixhi_f16", toHalf.with(WritesHighHalf));

  VectorOpcode dot = lanewise([](U32 a, U32 b, float c) {
                       auto element = [](U32 bits) -> float {
                         return std::bit_cast<Half>(U16(bits));
                       };
                       double products = double(element(a) * element(b)) +
                                         element(a >> 16) * element(b >> 16);
                       return flush<float>(products + flush(c));
                     }).with(ReadsHalfPairs);
  table.add("v_dot2_f32_f16", dot);
  table.add("v_dot2c_f32_f16", dot.with(Accumulates));
}

template <typename T>
static void addFloatType(OpcodeTable &table, const Twine &type) {
  addArithmetic<T>(table, type);
  addRounding<T>(table, type);
  addTranscendentals<T>(table, type);
}

void addFloatOpcodes(OpcodeTable &table) {
  addFloatType<Half>(table, "_f16");
  addFloatType<float>(table, "_f32");
  addFloatType<double>(table, "_f64");
  addMixedPrecision(table);
  table.add("v_mul_legacy_f32", serial([](float a, float b) {
              return a == 0 || b == 0 ? 0 : a * b;
            }));
}

} // namespace autosched::emulator
