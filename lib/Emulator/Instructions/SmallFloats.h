//===- SmallFloats.h - bf16, and floats of 8 bits or fewer ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_SMALLFLOATS_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_SMALLFLOATS_H

#include "Decoder.h"

#include <bit>

namespace autosched::emulator {

inline float toFloat(Brain value) {
  return std::bit_cast<float>(uint32_t(value.bits) << 16);
}

/// Rounds to nearest, ties to even.
inline Brain toBrain(float value) {
  uint32_t bits = std::bit_cast<uint32_t>(value);
  bits = value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1);
  return {uint16_t(bits >> 16)};
}

/// The first five are in the order in which scaled MFMA numbers them.
enum class SmallFloat : uint8_t {
  E4M3,
  E5M2,
  E2M3,
  E3M2,
  E2M1,
  E4M3Fnuz,
  E5M2Fnuz
};

/// Returns what a family means by `fp8`, or by `bf8`.
inline SmallFloat getByteFloat(const Family &family, bool isBf8) {
  if (family.fnuzFloats)
    return isBf8 ? SmallFloat::E5M2Fnuz : SmallFloat::E4M3Fnuz;
  return isBf8 ? SmallFloat::E5M2 : SmallFloat::E4M3;
}

/// Returns the value of each bit pattern.
llvm::ArrayRef<float> getValues(SmallFloat type);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_SMALLFLOATS_H
