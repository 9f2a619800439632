//===- Decoder.cpp - Turns codes into floats by bit operations ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An integer in the last bits of a float whose unit in the last place is 1, the
// *magic* number, is added to that number. So one mask and one subtraction
// convert it, with its zero point, and in a word they convert two. A small
// float in the top bits of a wider one lacks only a power of two.
//
//===----------------------------------------------------------------------===//

#include "Decoder.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

static constexpr unsigned kHalf = 16;

static uint32_t inBothHalves(uint32_t bits) { return bits | bits << kHalf; }

static uint32_t getSignBit(const Code &code) {
  return code.isSigned ? 1U << (code.field.width - 1) : 0;
}

static int getBias(FloatType type) {
  return 1 - APFloat::semanticsMinExponent(type.getFloatSemantics());
}

static int getFractionBits(FloatType type) {
  return int(type.getFPMantissaWidth()) - 1;
}

static Value call(ImplicitLocOpBuilder &b, StringRef name, Type type,
                  ValueRange operands) {
  return LLVM::CallIntrinsicOp::create(b, type, b.getStringAttr(name), operands)
      .getResult(0);
}

bool Decoder::convertsBytes() const {
  return !device.isAmd() &&
         llvm::is_contained(
             llvm::map_range(device.matrixInstructions,
                             [](const auto &row) { return row.input; }),
             MatrixType::F8);
}

Value Decoder::getWord(uint32_t bits) {
  return arith::ConstantIntOp::create(b, int32_t(bits), 32);
}

/// Shifts to the left, or for a negative `amount` to the right.
Value Decoder::shift(Value word, int amount) {
  return amount < 0 ? b.createOrFold<arith::ShRUIOp>(word, getWord(-amount))
                    : b.createOrFold<arith::ShLIOp>(word, getWord(amount));
}

/// Returns `word & mask ^ flipped`.
Value Decoder::insert(Value word, uint32_t mask, uint32_t flipped) {
  if (device.isAmd())
    return b.createOrFold<arith::XOrIOp>(
        arith::AndIOp::create(b, word, getWord(mask)), getWord(flipped));
  // The assembler would spend an instruction on each constant.
  return LLVM::InlineAsmOp::create(
             b, word.getType(),
             ValueRange{word, getWord(mask), getWord(flipped)},
             "lop3.b32 $0, $1, $2, $3, 0x6a;", "=r,r,r,r",
             /*has_side_effects=*/false, /*is_align_stack=*/false,
             LLVM::TailCallKind::None, /*asm_dialect=*/nullptr,
             /*operand_attrs=*/nullptr)
      .getResult(0);
}

Value Decoder::asPair(Value word, FloatType type) {
  return vector::BitCastOp::create(
      b, VectorType::get(2, type),
      vector::BroadcastOp::create(b, VectorType::get(1, word.getType()), word));
}

/// Returns a word that has `first` from bit 0 on, and `second` from `distance`
/// on, which is 8 or 16. Its other bits are arbitrary.
Value Decoder::gather(Field first, Field second, unsigned distance) {
  if (first.source == second.source && second.offset == first.offset + distance)
    return shift(first.source, -int(first.offset));
  Value low = shift(first.source, -int(first.offset % 8));
  Value high = shift(second.source, -int(second.offset % 8));
  uint32_t lowByte = first.offset / 8, highByte = 4 + second.offset / 8;
  if (device.isAmd())
    return call(b, "llvm.amdgcn.perm", low.getType(),
                {high, low, getWord(lowByte | highByte << distance)});
  return call(b, "llvm.nvvm.prmt", low.getType(),
              {low, high, getWord(lowByte | highByte << distance / 2)});
}

/// Returns, as an f32, what the integer `code` plus `magic` exceeds its value
/// by, once its sign bit is flipped.
Value Decoder::getOrigin(const Code &code, double magic) {
  Type f32 = b.getF32Type();
  Value origin = arith::ConstantOp::create(
      b, b.getFloatAttr(f32, magic + getSignBit(code) - double(code.bias)));
  Value zero = code.zeroPoint;
  if (!zero)
    return origin;
  if (zero.getType().isIndex())
    zero = arith::IndexCastOp::create(b, b.getI32Type(), zero);
  if (zero.getType().isInteger())
    zero = arith::SIToFPOp::create(b, f32, zero);
  else if (zero.getType().getIntOrFloatBitWidth() < 32)
    zero = arith::ExtFOp::create(b, f32, zero);
  else if (zero.getType() != f32)
    zero = arith::TruncFOp::create(b, f32, zero);
  return arith::AddFOp::create(b, zero, origin);
}

/// The fields are in words, and `type` is f16 unless they are of 4 bits.
Value Decoder::decodeFloats(Field first, Field second, FloatType format,
                            FloatType type) {
  auto pair = VectorType::get(2, type);
  bool hasNan = isa<Float8E4M3FNType>(format);
  if (hasNan && convertsBytes())
    return call(b, "llvm.nvvm.e4m3x2.to.f16x2.rn", pair,
                Value(arith::TruncIOp::create(b, b.getI16Type(),
                                              gather(first, second, 8))));
  Value word = gather(first, second, kHalf);
  int width = int(format.getWidth());
  int place = getFractionBits(type) - getFractionBits(format);
  Value bits = arith::AndIOp::create(
      b, shift(word, place),
      getWord(
          inBothHalves(llvm::maskTrailingOnes<uint32_t>(width - 1) << place)));
  if (hasNan) {
    // Only a magnitude of all ones carries into the exponent's last free bit.
    Value next =
        arith::AddIOp::create(b, bits, getWord(inBothHalves(1 << place)));
    bits = arith::OrIOp::create(
        b, bits, arith::AndIOp::create(b, next, getWord(inBothHalves(0x4000))));
  }
  Value signs = arith::AndIOp::create(b, shift(word, int(kHalf) - width),
                                      getWord(inBothHalves(0x8000)));
  Value values = asPair(arith::OrIOp::create(b, bits, signs), type);
  if (getBias(type) == getBias(format))
    return values;
  Attribute scale =
      b.getFloatAttr(type, std::ldexp(1, getBias(type) - getBias(format)));
  return LLVM::FMulOp::create(
      b, values,
      arith::ConstantOp::create(b, DenseElementsAttr::get(pair, scale)));
}

Value Decoder::decode(const Code &code) {
  FloatType f32 = b.getF32Type();
  Field field = findInWord(b, code.field);
  if (!code.format) {
    // The field stays where it is in its half of the word, and the magic number
    // suits that.
    unsigned place = field.offset % kHalf;
    double magic = std::ldexp(1, getFractionBits(f32) - int(place));
    Value bits = insert(shift(field.source, -int(field.offset - place)),
                        llvm::maskTrailingOnes<uint32_t>(field.width) << place,
                        llvm::bit_cast<uint32_t>(float(magic)) |
                            getSignBit(code) << place);
    return arith::SubFOp::create(b, arith::BitcastOp::create(b, f32, bits),
                                 getOrigin(code, magic));
  }
  if (hasScaledInstructions(device) && field.width == 4 &&
      field.offset % 4 == 0) {
    Value one = arith::ConstantOp::create(b, b.getF32FloatAttr(1));
    Value pair =
        call(b, "llvm.amdgcn.cvt.scalef32.pk.f32.fp4", VectorType::get(2, f32),
             {field.source, one, getWord(field.offset / 8)});
    return vector::ExtractOp::create(b, pair, field.offset % 8 / 4);
  }
  // It shares the work with the field that is cheapest to convert with it.
  unsigned distance =
      isa<Float8E4M3FNType>(code.format) && convertsBytes() ? 8 : kHalf;
  Field first = field, second = field;
  first.offset &= ~distance;
  second.offset |= distance;
  Value pair = decodeFloats(first, second, code.format, b.getF16Type());
  Value half = vector::ExtractOp::create(b, pair, field.offset != first.offset);
  return arith::ExtFOp::create(b, f32, half);
}

Value Decoder::decodePair(const Code &first, const Code &second,
                          FloatType type) {
  unsigned width = first.field.width;
  if (first.format != second.format || width != second.field.width ||
      first.isSigned != second.isSigned)
    return nullptr;
  auto findBoth = [&] {
    Field low = findInWord(b, first.field), high = findInWord(b, second.field);
    return std::pair(low, high);
  };
  if (first.format) {
    if (width == 4 ? hasScaledInstructions(device) : !type.isF16())
      return nullptr;
    auto [low, high] = findBoth();
    return decodeFloats(low, high, first.format, type);
  }

  // The origin must be exact too. It lies where the code's value is 0.
  int64_t magic = int64_t(1) << getFractionBits(type);
  for (const Code &code : {first, second})
    if ((int64_t(1) << width) > magic || -code.min > magic || code.max > magic)
      return nullptr;
  auto [low, high] = findBoth();
  uint32_t exponent = (getBias(type) + getFractionBits(type))
                      << getFractionBits(type);
  Value bits = insert(gather(low, high, kHalf),
                      inBothHalves(llvm::maskTrailingOnes<uint32_t>(width)),
                      inBothHalves(exponent | getSignBit(first)));
  SmallVector<Value> origins;
  for (const Code &code : {first, second})
    origins.push_back(
        b.createOrFold<arith::TruncFOp>(type, getOrigin(code, double(magic))));
  return LLVM::FSubOp::create(
      b, asPair(bits, type),
      vector::FromElementsOp::create(b, VectorType::get(2, type), origins));
}
