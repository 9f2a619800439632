//===- SmallFloats.cpp - Conversions of bf16 and 8-bit floats -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SmallFloats.h"
#include "VectorOpcode.h"

#include "llvm/ADT/APFloat.h"

#include <cmath>

using llvm::APFloat;

namespace autosched::emulator {

/// In the order of `SmallFloat`.
constexpr APFloat::Semantics semantics[] = {
    APFloat::S_Float8E4M3FN,  APFloat::S_Float8E5M2,
    APFloat::S_Float6E2M3FN,  APFloat::S_Float6E3M2FN,
    APFloat::S_Float4E2M1FN,  APFloat::S_Float8E4M3FNUZ,
    APFloat::S_Float8E5M2FNUZ};

llvm::ArrayRef<float> getValues(SmallFloat type) {
  static const auto tables = [] {
    std::array<std::vector<float>, std::size(semantics)> tables;
    for (auto [table, name] : llvm::zip(tables, semantics)) {
      const llvm::fltSemantics &format = APFloat::EnumToSemantics(name);
      unsigned width = APFloat::getSizeInBits(format);
      for (unsigned bits = 0; bits < 1u << width; ++bits)
        table.push_back(
            APFloat(format, llvm::APInt(width, bits)).convertToFloat());
    }
    return tables;
  }();
  return tables[size_t(type)];
}

/// Rounds to nearest. What is too large becomes infinite, or NaN where the type
/// has no infinity.
static uint8_t narrow(float value, SmallFloat type) {
  APFloat result(value);
  bool losesInfo;
  result.convert(APFloat::EnumToSemantics(semantics[size_t(type)]),
                 APFloat::rmNearestTiesToEven, &losesInfo);
  return result.bitcastToAPInt().getZExtValue();
}

static void addByteFloat(OpcodeTable &table, const llvm::Twine &name,
                         SmallFloat type) {
  auto add = [&](const llvm::Twine &mnemonic, VectorOpcode opcode) {
    opcode.parameter = unsigned(type);
    table.add(mnemonic, opcode.with(ReadsParameter));
  };
  add("v_cvt_f32_" + name, serial([](U32 byte, U32 type) {
                             return getValues(SmallFloat(type))[byte & 0xff];
                           }).with(SelectsByte));
  add("v_cvt_pk_f32_" + name, serial([](U16 pair, U32 type) {
        llvm::ArrayRef<float> values = getValues(SmallFloat(type));
        return std::bit_cast<U64>(
            std::array{values[pair & 0xff], values[pair >> 8]});
      }));
  add("v_cvt_pk_" + name + "_f32",
      serial([](float a, float b, U32 type) -> U16 {
        return narrow(a, SmallFloat(type)) | narrow(b, SmallFloat(type)) << 8;
      }).with(SelectsHalves));
}

/// The scale gives only its exponent, and `op_sel` the byte of the two codes.
static void addScaledNibbles(OpcodeTable &table) {
  VectorOpcode opcode =
      serial([](U32 word, U32 scale, U32 byte) {
        int exponent = int(scale >> 23 & 0xff);
        auto convert = [&](unsigned nibble) {
          float value =
              getValues(SmallFloat::E2M1)[word >> (8 * byte + 4 * nibble) & 15];
          return exponent == 0xff ? NAN : std::ldexp(value, exponent - 127);
        };
        return std::bit_cast<U64>(std::array{convert(0), convert(1)});
      }).with(ReadsParameter);
  table.add("v_cvt_scalef32_pk_f32_fp4", [opcode](Decoder &decoder) {
    VectorOpcode selected = opcode;
    selected.parameter = decoder.takeList("op_sel").value_or(0) & 3;
    return selected.decode(decoder);
  });
}

void addSmallFloatOpcodes(OpcodeTable &table) {
  addByteFloat(table, "fp8", getByteFloat(table.family, /*isBf8=*/false));
  addByteFloat(table, "bf8", getByteFloat(table.family, /*isBf8=*/true));
  addScaledNibbles(table);
  table.add("v_cvt_f32_bf16",
            lanewise([](Brain a) { return toFloat(a); }).with(SelectsHalves));
  table.add("v_cvt_pk_bf16_f32", lanewise([](float a, float b) {
              return toBrain(a).bits | U32(toBrain(b).bits) << 16;
            }));
}

} // namespace autosched::emulator
