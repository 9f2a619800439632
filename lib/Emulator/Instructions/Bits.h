//===- Bits.h - Integer operations of both ALUs ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_BITS_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_BITS_H

#include "llvm/ADT/bit.h"
#include "llvm/Support/MathExtras.h"

#include <type_traits>

namespace autosched::emulator {

// Names as short as those in the mnemonics keep each opcode to a line or two.
using I16 = int16_t;
using I32 = int32_t;
using I64 = int64_t;
using U16 = uint16_t;
using U32 = uint32_t;
using U64 = uint64_t;

template <typename T>
constexpr unsigned bitWidth = sizeof(T) * 8;

/// Shifts take their amount modulo the width.
template <typename T>
T shiftLeft(T value, U32 amount) {
  return value << amount % bitWidth<T>;
}
template <typename T>
T shiftRight(T value, U32 amount) {
  return value >> amount % bitWidth<T>;
}

/// Returns `width` bits from `offset` on, sign-extended if `T` is signed.
template <typename T>
T extractBits(T value, U32 offset, U32 width) {
  value = shiftRight(value, offset);
  if (width == 0 || width >= bitWidth<T>)
    return width ? value : 0;
  unsigned unused = bitWidth<T> - width;
  return T(std::make_unsigned_t<T>(value) << unused) >> unused;
}

template <typename T>
T makeBitMask(U32 width, U32 offset) {
  return shiftLeft<T>(shiftLeft<T>(1, width) - 1, offset);
}

// The searches return -1 if there is no such bit.
template <typename T>
U32 findLowestOne(T value) {
  return value ? llvm::countr_zero(value) : -1;
}
template <typename T>
U32 countLeadingZeros(T value) {
  return value ? llvm::countl_zero(value) : -1;
}
template <typename T>
U32 countLeadingSignBits(T value) {
  return countLeadingZeros<std::make_unsigned_t<T>>(value < 0 ? ~value : value);
}

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_BITS_H
