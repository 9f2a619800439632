//===- VectorOpcode.cpp - Decodes operands of the vector ALU --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VectorOpcode.h"

using llvm::StringRef;

namespace autosched::emulator {

using Rest = VectorOperation::Rest;

static bool unwrap(StringRef &token, StringRef opening, StringRef closing) {
  return token.ends_with(closing) && token.consume_front(opening) &&
         token.consume_back(closing);
}

static Source takeSource(Decoder &decoder, ValueType type) {
  Source source = {.type = type};
  StringRef token = decoder.takeToken();
  // A minus before a digit belongs to the constant.
  bool isNumber = token.size() > 1 && std::isdigit(token[1]);
  source.negate =
      unwrap(token, "neg(", ")") || (!isNumber && token.consume_front("-"));
  source.absolute = unwrap(token, "|", "|");
  source.signExtend = unwrap(token, "sext(", ")");
  source.operand = decoder.parseOperand(token, type);
  return source;
}

static void takeField(Decoder &decoder, StringRef modifier, Field &field) {
  std::optional<StringRef> name = decoder.takeModifier(modifier);
  if (!name || *name == "DWORD")
    return;
  unsigned bits = name->consume_front("BYTE_")   ? 8
                  : name->consume_front("WORD_") ? 16
                                                 : 0;
  unsigned position = 0;
  if (!bits || name->getAsInteger(10, position))
    decoder.reject("unsupported modifier '" + modifier + "'");
  field = {uint8_t(position * bits), uint8_t(bits)};
}

/// Takes the modifiers of sub-dword addressing.
static void takeSdwa(Decoder &decoder, VectorOperation &operation) {
  takeField(decoder, "src0_sel", operation.sources[0].field);
  takeField(decoder, "src1_sel", operation.sources[1].field);
  takeField(decoder, "dst_sel", operation.field);
  if (decoder.takeFlag("dst_unused:UNUSED_PAD"))
    operation.rest = Rest::Zero;
  if (decoder.takeFlag("dst_unused:UNUSED_SEXT"))
    operation.rest = Rest::SignExtend;
  if (decoder.takeFlag("dst_unused:UNUSED_PRESERVE"))
    operation.rest = Rest::Keep;
}

static void writeHalf(VectorOperation &operation, bool high) {
  operation.field = Field::getHalf(high);
  operation.rest = Rest::Keep;
}

/// `op_sel` has a bit for each source, and then one for the destination.
static void takeHalves(Decoder &decoder, VectorOperation &operation,
                       unsigned form) {
  unsigned high = decoder.takeList("op_sel").value_or(0);
  for (unsigned index = 0; index < operation.sourceCount; ++index)
    if (high >> index & 1)
      operation.sources[index].field = Field::getHalf(true);
  if (operation.type.bits == 16)
    writeHalf(operation,
              form & WritesHighHalf || high >> operation.sourceCount & 1);
}

/// Takes `neg_lo` and `neg_hi` of two pairs of f16 and an f32.
static void takeNegations(Decoder &decoder, VectorOperation &operation) {
  unsigned low = decoder.takeList("neg_lo").value_or(0);
  unsigned high = decoder.takeList("neg_hi").value_or(0);
  for (unsigned index = 0; index < 2; ++index) {
    Source &source = operation.sources[index];
    source.negateLowHalf = low >> index & 1;
    source.negate ^= high >> index & 1;
    source.type = typeOf<U32>;
  }
  operation.sources[2].negate ^= low >> 2 & 1;
}

/// Takes a pair of registers, or a constant, which has 32 bits even here.
static Operand takePair(Decoder &decoder) {
  StringRef token = decoder.takeToken();
  bool isRegister = !token.empty() && std::isalpha(token.front());
  return decoder.parseOperand(token, isRegister ? typeOf<U64> : typeOf<U32>);
}

/// Narrows a pair of registers, or a constant, to one of its dwords.
static void selectDword(Operand &operand, bool high) {
  operand.dwords = 1;
  if (operand.kind != Operand::Kind::Constant)
    operand.index += high;
  else if (high)
    // Only a negative inline integer has bits there.
    operand.constant =
        I32(operand.constant) < 0 && I32(operand.constant) >= -16 ? ~0u : 0;
}

static void takeClamp(Decoder &decoder, const VectorOpcode &opcode,
                      VectorOperation &operation) {
  if (opcode.result.kind == ValueType::Kind::Float)
    operation.clamp = decoder.takeFlag("clamp");
  else if (opcode.saturating && decoder.takeFlag("clamp"))
    operation.function = opcode.saturating;
}

/// Splits a packed instruction into an operation for each half.
static Action decodePacked(Decoder &decoder, const VectorOpcode &opcode,
                           VectorOperation whole) {
  bool usesPairs = opcode.result.bits == 32;
  whole.destination = decoder.takeVector(usesPairs ? 2 : 1);
  for (auto [index, type] : llvm::enumerate(opcode.sources)) {
    Source &source = whole.sources[index];
    source.type = type;
    if (index == 2 && opcode.form & Accumulates) {
      source.operand = *whole.destination;
      continue;
    }
    source.operand = usesPairs
                         ? takePair(decoder)
                         : decoder.parseOperand(decoder.takeToken(), type);
  }

  unsigned selected[] = {decoder.takeList("op_sel").value_or(0),
                         decoder.takeList("op_sel_hi").value_or(~0u)};
  unsigned negated[] = {decoder.takeList("neg_lo").value_or(0),
                        decoder.takeList("neg_hi").value_or(0)};
  if (opcode.result.kind != ValueType::Kind::Float && negated[0] | negated[1])
    decoder.reject("unsupported negation of packed integers");

  VectorOperation halves[] = {whole, whole};
  for (auto [part, operation] : llvm::enumerate(halves)) {
    for (unsigned index = 0; index < operation.sourceCount; ++index) {
      Source &source = operation.sources[index];
      bool high = selected[part] >> index & 1;
      source.negate = negated[part] >> index & 1;
      if (usesPairs)
        selectDword(source.operand, high);
      else if (high)
        source.field = Field::getHalf(true);
    }
    if (usesPairs)
      selectDword(*operation.destination, part);
    else
      writeHalf(operation, part);
  }
  return emitOperationPair(decoder, halves[0], halves[1]);
}

static Action decodePairMove(Decoder &decoder, VectorOperation whole) {
  whole.destination = decoder.takeVector(2);
  unsigned selected = decoder.takeList("op_sel").value_or(0);
  // The hardware does not look at it.
  decoder.takeList("op_sel_hi");
  VectorOperation halves[] = {whole, whole};
  for (auto [part, operation] : llvm::enumerate(halves)) {
    operation.sources[0].operand = takePair(decoder);
    selectDword(operation.sources[0].operand, selected >> part & 1);
    selectDword(*operation.destination, part);
  }
  return emitOperationPair(decoder, halves[0], halves[1]);
}

/// Returns the last source if the opcode implies it.
static std::optional<Operand>
getImpliedSource(const Decoder &decoder, const VectorOpcode &opcode,
                 const VectorOperation &operation) {
  if (opcode.form & Accumulates)
    return operation.destination;
  if (opcode.form & ReadsVcc)
    return Operand::getScalar(vccIndex, decoder.chip.family.waveSize / 32);
  if (opcode.form & ReadsParameter)
    return Operand::getConstant(opcode.parameter);
  return std::nullopt;
}

Action VectorOpcode::operator()(Decoder &decoder) const {
  VectorOperation operation = {.function = function,
                               .sourceCount = uint8_t(sources.size()),
                               .type = result};
  takeClamp(decoder, *this, operation);
  if (form & Packed)
    return decodePacked(decoder, *this, operation);
  if (form & MovesPair)
    return decodePairMove(decoder, operation);

  if (!result.isMask())
    operation.destination = decoder.takeVector(result.getDwords());
  if (hasFlag)
    operation.flagDestination =
        decoder.takeScalar(decoder.chip.family.waveSize / 32);
  operation.flagSetsExec = form & SetsExec;
  operation.indexedOperands =
      (form & IndexesSource ? 1 : 0) | (form & IndexesDestination ? 8 : 0);

  unsigned halfSources =
      form & MixedPrecision ? decoder.takeList("op_sel_hi").value_or(0) : 0;
  std::optional<Operand> implied = getImpliedSource(decoder, *this, operation);
  for (auto [index, type] : llvm::enumerate(sources)) {
    Source &source = operation.sources[index];
    bool widens = halfSources >> index & 1;
    bool isHalf = widens || (form & ReadsHalfPairs && index < 2);
    if (implied && index + 1 == sources.size())
      source = {*implied, type};
    else
      source = takeSource(decoder, isHalf ? typeOf<Half> : type);
    source.halfToFloat = widens;
  }

  if (form & (SelectsHalves | MixedPrecision))
    takeHalves(decoder, operation, form);
  if (form & ReadsHalfPairs)
    takeNegations(decoder, operation);
  takeSdwa(decoder, operation);
  operation.permutation = takePermutation(decoder);
  return emitOperation(decoder, operation);
}

} // namespace autosched::emulator
