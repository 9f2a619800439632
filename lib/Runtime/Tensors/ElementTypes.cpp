//===- ElementTypes.cpp - The layout of each element type -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ElementTypes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <iterator>

namespace autosched::runtime {

static_assert(std::endian::native == std::endian::little,
              "GPUs and launch plans are little-endian");

// In the order of ElementType. An 8-bit float may be off by one unit in the
// last place; docs/runtime.md gives the reasons for the other tolerances.
static constexpr ElementInfo elementInfos[] = {
    {"i1", 1, 'b'},
    {"i8", 1, 'i'},
    {"i16", 2, 'i'},
    {"i32", 4, 'i'},
    {"i64", 8, 'i'},
    {"index", 8, 'i'},
    {"f16", 2, 'f', 1e-2, NarrowFloat{5, 10, 15}},
    {"bf16", 2, 'V', 4e-2, NarrowFloat{8, 7, 127}},
    {"f32", 4, 'f', 2e-4},
    {"f64", 8, 'f', 1e-11},
    {"f8E4M3FN", 1, 'V', 0.125, NarrowFloat{4, 3, 7, NonFinite::NanAllOnes}},
    {"f8E4M3FNUZ", 1, 'V', 0.125,
     NarrowFloat{4, 3, 8, NonFinite::NanNegativeZero}},
    {"f8E5M2", 1, 'V', 0.25, NarrowFloat{5, 2, 15}},
    {"f8E5M2FNUZ", 1, 'V', 0.25,
     NarrowFloat{5, 2, 16, NonFinite::NanNegativeZero}},
    {"f8E4M3", 1, 'V', 0.125, NarrowFloat{4, 3, 7}},
    {"f8E3M4", 1, 'V', 0.0625, NarrowFloat{3, 4, 3}},
    {"f8E4M3B11FNUZ", 1, 'V', 0.125,
     NarrowFloat{4, 3, 11, NonFinite::NanNegativeZero}},
    {"complex<f32>", 8, 'c', 2e-4},
    {"complex<f64>", 16, 'c', 1e-11},
};
static_assert(std::size(elementInfos) == size_t(ElementType::ComplexF64) + 1);

const ElementInfo &getInfo(ElementType type) {
  assert(size_t(type) < std::size(elementInfos) && "unknown element type");
  return elementInfos[size_t(type)];
}

std::string_view getName(ElementType type) { return getInfo(type).name; }

std::optional<ElementType> parseElementType(std::string_view name) {
  for (size_t i = 0; i < std::size(elementInfos); ++i)
    if (elementInfos[i].name == name)
      return ElementType(i);
  return std::nullopt;
}

size_t getSizeBytes(ElementType type) { return getInfo(type).sizeBytes; }

bool isInteger(ElementType type) { return type <= ElementType::Index; }

double NarrowFloat::decode(uint32_t bits) const {
  uint32_t signBit = 1U << (exponentBits + mantissaBits);
  uint32_t hiddenBit = 1U << mantissaBits;
  uint32_t magnitude = bits & (signBit - 1);
  uint32_t mantissa = bits & (hiddenBit - 1);
  int exponent = magnitude >> mantissaBits;
  double sign = (bits & signBit) ? -1 : 1;

  if (nonFinite == NonFinite::Ieee && exponent == (1 << exponentBits) - 1)
    return mantissa ? NAN : sign * INFINITY;
  if ((nonFinite == NonFinite::NanAllOnes && magnitude == signBit - 1) ||
      (nonFinite == NonFinite::NanNegativeZero && bits == signBit))
    return NAN;
  return sign * std::ldexp(exponent ? hiddenBit + mantissa : mantissa,
                           std::max(exponent, 1) - bias - mantissaBits);
}

uint32_t NarrowFloat::encode(double value) const {
  constexpr int wideMantissaBits = 52, wideBias = 1023;
  constexpr uint64_t hiddenBit = uint64_t(1) << wideMantissaBits;
  auto bits = std::bit_cast<uint64_t>(std::abs(value));
  int exponent = int(bits >> wideMantissaBits) - wideBias + bias;
  int shift = wideMantissaBits - mantissaBits + std::max(1 - exponent, 0);
  if (shift > wideMantissaBits + 1)
    return 0;

  // The hidden bit, and a carry out of the mantissa, add to the exponent.
  uint64_t significand = hiddenBit | (bits & (hiddenBit - 1));
  uint32_t magnitude = (((significand >> (shift - 1)) + 1) >> 1) +
                       (std::max(exponent - 1, 0) << mantissaBits);
  return magnitude | uint32_t(value < 0) << (exponentBits + mantissaBits);
}

} // namespace autosched::runtime
