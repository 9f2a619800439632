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
  std::optional<bool> high = Decoder::consumeHalf(token);
  source.operand = decoder.parseOperand(token, type);
  if (high) {
    decoder.narrowLastOperand(*high);
    source.field = Field::getHalf(*high);
  }
  return source;
}

static void takeField(Decoder &decoder, StringRef modifier, Field &field) {
  std::optional<StringRef> name = decoder.takeModifier(modifier);
  if (!name)
    return;
  field = {};
  if (*name == "DWORD")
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

/// `op_sel` has a bit for each written source, and then one for the
/// destination. It repeats what the operands say where they name halves.
static void takeHalves(Decoder &decoder, VectorOperation &operation,
                       unsigned writtenSources, unsigned form) {
  unsigned high = decoder.takeList("op_sel").value_or(0);
  for (unsigned index = 0; index < writtenSources; ++index)
    if (high >> index & 1)
      operation.sources[index].field = Field::getHalf(true);
  if (operation.type.bits == 16 && operation.field.isWhole())
    writeHalf(operation, form & WritesHighHalf || high >> writtenSources);
}

static void takeDestination(Decoder &decoder, const VectorOpcode &opcode,
                            VectorOperation &operation) {
  if (opcode.form & WritesScalar) {
    if (!opcode.result.isMask())
      operation.destination = decoder.takeScalar(1);
    return;
  }
  if (!opcode.result.isMask()) {
    StringRef token = decoder.takeToken();
    std::optional<bool> high = Decoder::consumeHalf(token);
    operation.destination = decoder.parseOperand(token, opcode.result);
    if (!operation.destination->isVector())
      decoder.reject("unsupported operand '" + token + "'");
    if (opcode.form & MixedPrecision && opcode.result.bits == 16)
      high = opcode.form & WritesHighHalf;
    if (high) {
      decoder.narrowLastOperand(*high);
      writeHalf(operation, *high);
    }
  }
  operation.flagSetsExec = opcode.form & SetsExec;
  if (operation.flagSetsExec && decoder.chip.family.comparesToExecAlone)
    operation.flagDestination = Operand::getScalar(nullIndex, 2);
  else if (opcode.hasFlag)
    operation.flagDestination = decoder.takeMask();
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
takeImpliedSource(Decoder &decoder, const VectorOpcode &opcode,
                  const VectorOperation &operation) {
  if (opcode.form & Accumulates)
    return operation.destination;
  if (opcode.form & ReadsVcc)
    return Operand::getScalar(vccIndex, decoder.waveSize / 32);
  if (opcode.form & ReadsParameter)
    return Operand::getConstant(opcode.parameter);
  if (opcode.form & ReadsSigns)
    return Operand::getConstant(decoder.takeList("neg_lo").value_or(0));
  if (opcode.form & ReadsTruthTable)
    return Operand::getConstant(decoder.takeNumber("bitop3").value_or(0));
  return std::nullopt;
}

static VectorOperation startOperation(Decoder &decoder,
                                      const VectorOpcode &opcode) {
  VectorOperation operation = {.function = opcode.function,
                               .sourceCount = uint8_t(opcode.sources.size()),
                               .type = opcode.result};
  takeClamp(decoder, opcode, operation);
  return operation;
}

VectorOperation VectorOpcode::takeOperation(Decoder &decoder) const {
  VectorOperation operation = startOperation(decoder, *this);
  takeDestination(decoder, *this, operation);
  operation.indexedOperands =
      (form & IndexesSource ? indexedFirstSource : 0) |
      (form & IndexesDestination ? indexedDestination : 0);

  unsigned halfSources =
      form & MixedPrecision ? decoder.takeList("op_sel_hi").value_or(0) : 0;
  std::optional<Operand> implied = takeImpliedSource(decoder, *this, operation);
  unsigned writtenSources = sources.size() - implied.has_value();
  for (auto [index, type] : llvm::enumerate(sources)) {
    Source &source = operation.sources[index];
    bool widens = halfSources >> index & 1;
    bool isHalf = widens || (form & ReadsHalfPairs && index < 2);
    if (index == writtenSources)
      source = {*implied, type};
    else
      source = takeSource(decoder, isHalf ? typeOf<Half> : type);
    source.halfToFloat = widens;
  }

  if (form & (SelectsHalves | MixedPrecision) ||
      (decoder.chip.family.alwaysKeepsOtherHalf &&
       !(form & (WritesScalar | ReadsHalfPairs))))
    takeHalves(decoder, operation, writtenSources, form);
  if (form & Accumulates)
    operation.sources[writtenSources].field = operation.field;
  if (form & ReadsHalfPairs)
    takeNegations(decoder, operation);
  if (form & ReadsHighHalf)
    operation.sources[0].field = Field::getHalf(true);
  if (form & SelectsByte)
    operation.sources[0].field = {
        uint8_t(8 * decoder.takeNumber("byte_sel").value_or(0)), 8};
  takeSdwa(decoder, operation);
  operation.permutation = takePermutation(decoder);
  return operation;
}

Action VectorOpcode::decode(Decoder &decoder) const {
  if (form & Packed)
    return decodePacked(decoder, *this, startOperation(decoder, *this));
  if (form & MovesPair)
    return decodePairMove(decoder, startOperation(decoder, *this));
  return (form & WritesScalar ? emitScalarOperation
                              : emitOperation)(decoder, takeOperation(decoder));
}

void OpcodeTable::add(const llvm::Twine &mnemonic, const VectorOpcode &opcode) {
  auto stored = std::make_shared<const VectorOpcode>(opcode);
  vectorOpcodes[mnemonic.str()] = stored;
  add(mnemonic, [stored](Decoder &decoder) { return stored->decode(decoder); });
}

} // namespace autosched::emulator
