//===- Conversion.cpp - Conversions of the vector ALU ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

#include <algorithm>
#include <cmath>

namespace autosched::emulator {

/// Truncates and saturates; NaN becomes zero.
template <typename To>
[[gnu::always_inline]] static inline To toInteger(double value) {
  constexpr double low = std::numeric_limits<To>::min(),
                   high = std::numeric_limits<To>::max();
  return To(value != value ? 0
            : value < low  ? low
            : value > high ? high
                           : value);
}

template <typename To, typename From>
static VectorOpcode convert() {
  return lanewise([](From a) {
    if constexpr (isFloat<To>)
      return To(a);
    else
      return toInteger<To>(a);
  });
}

static U32 toHalfTowardZero(float value) {
  Half nearest = value;
  return std::bit_cast<U16>(nearest) -
         (std::abs(float(nearest)) > std::abs(value));
}

void addConversionOpcodes(OpcodeTable &table) {
  table.add("v_cvt_f16_f32", convert<Half, float>());
  table.add("v_cvt_f16_i16", convert<Half, I16>());
  table.add("v_cvt_f16_u16", convert<Half, U16>());
  table.add("v_cvt_f32_f16", convert<float, Half>());
  table.add("v_cvt_f32_f64", convert<float, double>());
  table.add("v_cvt_f32_i32", convert<float, I32>());
  table.add("v_cvt_f32_u32", convert<float, U32>());
  table.add("v_cvt_f64_f32", convert<double, float>());
  table.add("v_cvt_f64_i32", convert<double, I32>());
  table.add("v_cvt_f64_u32", convert<double, U32>());
  table.add("v_cvt_i16_f16", convert<I16, Half>());
  table.add("v_cvt_u16_f16", convert<U16, Half>());
  table.add("v_cvt_i32_f32", convert<I32, float>());
  table.add("v_cvt_u32_f32", convert<U32, float>());
  table.add("v_cvt_i32_f64", convert<I32, double>());
  table.add("v_cvt_u32_f64", convert<U32, double>());

  table.add("v_cvt_f32_ubyte0",
            serial([](U32 a) -> float { return uint8_t(a); }));
  table.add("v_cvt_f32_ubyte1",
            serial([](U32 a) -> float { return uint8_t(a >> 8); }));
  table.add("v_cvt_f32_ubyte2",
            serial([](U32 a) -> float { return uint8_t(a >> 16); }));
  table.add("v_cvt_f32_ubyte3",
            serial([](U32 a) -> float { return uint8_t(a >> 24); }));
  table.add("v_cvt_flr_i32_f32",
            serial([](float a) { return toInteger<I32>(std::floor(a)); }));
  table.add("v_cvt_rpi_i32_f32", serial([](float a) {
              return toInteger<I32>(std::floor(a + 0.5));
            }));
  table.add("v_cvt_pkrtz_f16_f32", serial([](float a, float b) {
              return toHalfTowardZero(a) | toHalfTowardZero(b) << 16;
            }));
  table.add("v_cvt_pk_f16_f32", serial([](float a, float b) {
              return std::bit_cast<U16>(Half(a)) |
                     U32(std::bit_cast<U16>(Half(b))) << 16;
            }));
  table.add("v_cvt_u32_u16", serial([](U16 a) -> U32 { return a; }));
  table.add("v_cvt_i32_i16", serial([](I16 a) -> I32 { return a; }));
  table.add("v_pack_b32_f16", lanewise([](Half a, Half b) {
                                return std::bit_cast<U16>(a) |
                                       U32(std::bit_cast<U16>(b)) << 16;
                              }).with(SelectsHalves));
}

} // namespace autosched::emulator
