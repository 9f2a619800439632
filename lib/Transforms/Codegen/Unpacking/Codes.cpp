//===- Codes.cpp - Numbers that are a few bits of a word ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Codes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

static constexpr unsigned kWordBits = 32, kMaxCodeBits = 8;
/// Unpacking takes few ops, and what is further away is no part of it.
static constexpr unsigned kMaxDepth = 16;

static unsigned getBits(Value value) {
  return value.getType().isIndex() ? 64
                                   : value.getType().getIntOrFloatBitWidth();
}

bool Code::isExactIn(FloatType type) const {
  if (format)
    return type.getWidth() >= 16 || type == format;
  return type.getWidth() >= 16 &&
         std::max(-min, max) <= int64_t(1)
                                    << std::min(type.getFPMantissaWidth(), 24U);
}

static Code makeInteger(Field field, bool isSigned) {
  Code code{.field = field, .isSigned = isSigned};
  // Wider fields are only steps on the way, and nothing is added to them.
  int64_t values = int64_t(1) << std::min(field.width, kWordBits);
  code.min = isSigned ? -values / 2 : 0;
  code.max = code.min + values - 1;
  return code;
}

static bool isPlainField(const Code &code) {
  return code.bias == 0 && !code.zeroPoint;
}

static Code matchInteger(Value value, unsigned depth);
static std::optional<Code> matchFloat(Value value, unsigned depth);

static std::optional<Code> match(Value value, unsigned depth) {
  std::optional<Code> code;
  if (value.getType().isIntOrIndex())
    code = matchInteger(value, depth);
  else if (isa<FloatType>(value.getType()))
    code = matchFloat(value, depth);
  return code && code->field.width <= kMaxCodeBits ? code : std::nullopt;
}

static std::optional<int64_t> getSmallInteger(Value value) {
  APFloat real(0.0);
  llvm::APSInt integer(16, /*isUnsigned=*/false);
  bool isExact = false;
  if (matchPattern(value, m_ConstantFloat(&real)))
    real.convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  std::optional<int64_t> number =
      isExact ? integer.getExtValue() : getConstantIntValue(value);
  return number && llvm::isInt<16>(*number) ? number : std::nullopt;
}

/// Matches a sum with a constant, or a difference with one or with a zero
/// point. The caller must see that the result's type holds it.
static std::optional<Code> matchSum(Operation *op, unsigned depth) {
  bool subtracts = isa<arith::SubIOp, arith::SubFOp>(op);
  std::optional<Code> code = match(op->getOperand(0), depth);
  if (!code || code->format)
    return std::nullopt;
  if (std::optional<int64_t> term = getSmallInteger(op->getOperand(1))) {
    for (int64_t *number : {&code->bias, &code->min, &code->max})
      *number += subtracts ? -*term : *term;
    return code;
  }
  std::optional<Code> zero = match(op->getOperand(1), depth);
  if (!subtracts || code->zeroPoint || !zero || zero->format)
    return std::nullopt;
  code->zeroPoint = op->getOperand(1);
  code->min -= zero->max;
  code->max -= zero->min;
  return code;
}

/// Returns the low `bits` of `code`, taken as signed or not.
static std::optional<Code> takeLowBits(Code code, unsigned bits,
                                       bool isSigned) {
  if (bits >= kWordBits ? isSigned || code.min >= 0
      : isSigned ? llvm::isIntN(bits, code.min) && llvm::isIntN(bits, code.max)
                 : code.min >= 0 && llvm::isUIntN(bits, code.max))
    if (code.field.width <= bits)
      return code;
  if (!isPlainField(code) || code.field.width < bits)
    return std::nullopt;
  code.field.width = bits;
  return makeInteger(code.field, isSigned);
}

static std::optional<Code> matchShift(Operation *op, unsigned depth) {
  bool isSigned = isa<arith::ShRSIOp>(op);
  Value shifted = op->getOperand(0);
  int64_t bits = getBits(shifted);
  int64_t amount = getConstantIntValue(op->getOperand(1)).value_or(-1);
  // A shift to the left and back extends the sign of a field.
  if (auto left = shifted.getDefiningOp<arith::ShLIOp>())
    if (int64_t before = getConstantIntValue(left.getRhs()).value_or(-1);
        before >= 0 && before <= amount) {
      shifted = left.getLhs();
      bits -= before;
      amount -= before;
    }
  if (amount < 0 || amount >= bits)
    return std::nullopt;
  std::optional<Code> code =
      takeLowBits(matchInteger(shifted, depth), bits, isSigned);
  if (!code || !isPlainField(*code) || amount >= code->field.width)
    return std::nullopt;
  code->field.offset += amount;
  code->field.width -= amount;
  return makeInteger(code->field, code->isSigned);
}

static std::optional<Code> matchIntegerOp(Operation *op, unsigned depth) {
  auto getOperand = [&] { return matchInteger(op->getOperand(0), depth); };
  unsigned bits = getBits(op->getResult(0));
  if (isa<arith::ExtSIOp, arith::IndexCastOp, arith::TruncIOp>(op))
    return takeLowBits(getOperand(), bits, /*isSigned=*/true);
  if (isa<arith::ExtUIOp>(op))
    return takeLowBits(getOperand(), getBits(op->getOperand(0)),
                       /*isSigned=*/false);
  if (isa<arith::ShRSIOp, arith::ShRUIOp>(op))
    return matchShift(op, depth);
  if (isa<arith::AndIOp>(op)) {
    int64_t mask = getConstantIntValue(op->getOperand(1)).value_or(0);
    if (mask > 0 && llvm::isMask_64(mask))
      return takeLowBits(getOperand(), llvm::popcount(uint64_t(mask)),
                         /*isSigned=*/false);
  }
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    if (std::optional<Code> sum = matchSum(op, depth);
        sum && llvm::isIntN(bits, sum->min) && llvm::isIntN(bits, sum->max))
      return sum;
  return std::nullopt;
}

/// Takes `value` as signed. Any value is a field of itself.
static Code matchInteger(Value value, unsigned depth) {
  std::optional<Code> code;
  if (Operation *op = value.getDefiningOp();
      op && depth < kMaxDepth && getBits(value) <= 64 &&
      isa<arith::ArithDialect>(op->getDialect()))
    code = matchIntegerOp(op, depth + 1);
  return code ? *code
              : makeInteger({value, 0, getBits(value)}, /*isSigned=*/true);
}

static std::optional<Code> matchFloat(Value value, unsigned depth) {
  auto type = cast<FloatType>(value.getType());
  Operation *op = value.getDefiningOp();
  if (isa<Float4E2M1FNType, Float8E4M3FNType, Float8E5M2Type>(type)) {
    Field field{value, 0, type.getWidth()};
    if (isa_and_present<arith::BitcastOp>(op) &&
        op->getOperand(0).getType().isInteger()) {
      Code bits = matchInteger(op->getOperand(0), depth + 1);
      if (isPlainField(bits) && bits.field.width == field.width)
        field = bits.field;
    }
    return Code{.field = field, .format = type};
  }
  if (!op || ++depth > kMaxDepth)
    return std::nullopt;
  std::optional<Code> code;
  if (isa<arith::ExtFOp, arith::TruncFOp, arith::SIToFPOp>(op))
    code = match(op->getOperand(0), depth);
  else if (isa<arith::UIToFPOp>(op))
    code = takeLowBits(matchInteger(op->getOperand(0), depth),
                       getBits(op->getOperand(0)), /*isSigned=*/false);
  else if (isa<arith::AddFOp, arith::SubFOp>(op))
    code = matchSum(op, depth);
  return code && code->isExactIn(type) ? code : std::nullopt;
}

std::optional<Code> autosched::matchCode(Value value) {
  std::optional<Code> code = match(value, 0);
  if (code && (code->field.offset % kWordBits + code->field.width > kWordBits ||
               getBits(code->field.source) > 64))
    return std::nullopt;
  return code;
}

Field autosched::findInWord(ImplicitLocOpBuilder &b, Field field) {
  Type word = b.getI32Type();
  Value source = field.source;
  unsigned bits = getBits(source);
  auto elements = source.getDefiningOp<vector::ToElementsOp>();
  if (elements && (bits == 8 || bits == 16) &&
      elements.getNumResults() * bits % kWordBits == 0) {
    unsigned first = cast<OpResult>(source).getResultNumber() * bits;
    Value words = vector::BitCastOp::create(
        b, VectorType::get(elements.getNumResults() * bits / kWordBits, word),
        elements.getSource());
    return {vector::ExtractOp::create(b, words, first / kWordBits),
            first % kWordBits + field.offset, field.width};
  }
  if (isa<FloatType>(source.getType()))
    source = arith::BitcastOp::create(b, b.getIntegerType(bits), source);
  else if (source.getType().isIndex())
    source = arith::IndexCastOp::create(b, b.getI64Type(), source);
  if (field.offset >= kWordBits)
    source = arith::ShRUIOp::create(
        b, source, arith::ConstantIntOp::create(b, kWordBits, bits));
  if (bits < kWordBits)
    source = arith::ExtUIOp::create(b, word, source);
  else if (bits > kWordBits)
    source = arith::TruncIOp::create(b, word, source);
  return {source, field.offset % kWordBits, field.width};
}
