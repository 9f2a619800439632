//===- Decoder.cpp - Reads the printed form of an instruction -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Decoder.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

#include <bit>

using llvm::StringRef;

namespace autosched::emulator {

Decoder::Decoder(const Chip &chip, unsigned waveSize, StringRef text,
                 uint32_t firstWord, uint64_t nextAddress,
                 llvm::BumpPtrAllocator &storage)
    : chip(chip), waveSize(waveSize), firstWord(firstWord),
      nextAddress(nextAddress), storage(storage) {
  std::tie(mnemonic, text) = text.split(' ');
  for (StringRef suffix : {"_dpp", "_sdwa", "_e32", "_e64"})
    mnemonic.consume_back(suffix);

  // Commas and spaces separate tokens, except inside brackets.
  int depth = 0;
  while (!(text = text.ltrim(", ")).empty()) {
    tokens.push_back(text.take_until([&](char c) {
      depth += (c == '(' || c == '[') - (c == ')' || c == ']');
      return depth == 0 && (c == ',' || c == ' ');
    }));
    text = text.drop_front(tokens.back().size());
  }
}

static std::optional<Operand> parseRegisters(StringRef token,
                                             const Family &family) {
  // Of the trap handler's registers, only those with the wave's ids are set.
  if (unsigned number = 0; family.architectedWorkgroupIds &&
                           token.starts_with("ttmp") &&
                           !token.drop_front(4).getAsInteger(10, number) &&
                           number >= 7 && number <= 9)
    return Operand::getScalar(firstTrapIndex + number, 1);

  auto special =
      llvm::StringSwitch<std::optional<Operand>>(token)
          .Case("vcc", Operand::getScalar(vccIndex, 2))
          .Case("vcc_lo", Operand::getScalar(vccIndex, 1))
          .Case("vcc_hi", Operand::getScalar(vccIndex + 1, 1))
          .Case("exec", Operand::getScalar(execIndex, 2))
          .Case("exec_lo", Operand::getScalar(execIndex, 1))
          .Case("exec_hi", Operand::getScalar(execIndex + 1, 1))
          .Case("flat_scratch", Operand::getScalar(flatScratchIndex, 2))
          .Case("flat_scratch_lo", Operand::getScalar(flatScratchIndex, 1))
          .Case("flat_scratch_hi", Operand::getScalar(flatScratchIndex + 1, 1))
          .Case("m0", Operand::getScalar(m0Index, 1))
          .Default(std::nullopt);
  if (special)
    return special;

  bool isScalar = token.consume_front("s");
  bool isAgpr = !isScalar && token.consume_front("a");
  if (!isScalar && !isAgpr && !token.consume_front("v"))
    return std::nullopt;
  auto [firstText, lastText] = token.trim("[]").split(':');
  unsigned first, last;
  if (firstText.getAsInteger(10, first) ||
      (lastText.empty() ? firstText : lastText).getAsInteger(10, last) ||
      last < first || last >= (isScalar ? vccIndex : firstAgprIndex))
    return std::nullopt;
  return Operand{isScalar ? Operand::Kind::Scalar : Operand::Kind::Vector,
                 uint8_t(last - first + 1),
                 uint16_t(first + (isAgpr ? firstAgprIndex : 0))};
}

/// Returns the bits that the hardware supplies for a constant read as `type`.
static std::optional<uint64_t> parseConstant(StringRef token, ValueType type) {
  if (token == "null")
    return 0;
  if (token == "src_shared_base")
    return ldsAperture;
  if (token == "src_private_base")
    return scratchAperture;

  // This marks a literal whose value an inline constant could have had.
  if (token.consume_front("lit("))
    token.consume_back(")");
  bool isFloat = type.kind == ValueType::Kind::Float;
  // Only literals print in hexadecimal. They have 32 bits, which are the high
  // half of an f64.
  if (uint64_t bits; token.starts_with("0x") && !token.getAsInteger(0, bits)) {
    if (type.bits != 64 || bits > UINT32_MAX)
      return bits;
    if (isFloat)
      return bits << 32;
    return type.kind == ValueType::Kind::Signed ? llvm::SignExtend64<32>(bits)
                                                : bits;
  }
  if (int64_t value; !token.getAsInteger(10, value))
    return type.bits == 64 || type.isMask() ? uint64_t(value) : uint32_t(value);

  double value;
  if (token.getAsDouble(value))
    return std::nullopt;
  if (type.bits == 64)
    return std::bit_cast<uint64_t>(value);
  if (type.bits == 16 && isFloat)
    return std::bit_cast<uint16_t>(Half(value));
  return std::bit_cast<uint32_t>(float(value)) >>
         (type.kind == ValueType::Kind::Brain ? 16 : 0);
}

unsigned Decoder::getDwords(ValueType type) const {
  return type.isMask() ? waveSize / 32 : type.getDwords();
}

std::optional<Operand> Decoder::useRegisters(StringRef token) {
  std::optional<Operand> registers = parseRegisters(token, chip.family);
  if (registers)
    used.push_back(RegisterSpan::get(registers->isVector(), registers->index,
                                     registers->dwords));
  return registers;
}

std::optional<bool> Decoder::consumeHalf(StringRef &token) {
  bool high = token.consume_back(".h");
  if (high || token.consume_back(".l"))
    return high;
  return std::nullopt;
}

void Decoder::narrowLastOperand(bool high) {
  if (!used.empty())
    used.back() = {uint16_t(used.back().first + high), 1};
}

void Decoder::loadLastOperand(unsigned dwords) {
  if (used.empty())
    return;
  effects.loaded = dwords
                       ? RegisterSpan{used.back().first, uint16_t(2 * dwords)}
                       : used.pop_back_val();
}

static InstructionClass classify(StringRef mnemonic) {
  return llvm::StringSwitch<InstructionClass>(mnemonic)
      .StartsWith("v_mfma", InstructionClass::Matrix)
      .StartsWith("v_wmma", InstructionClass::Matrix)
      .StartsWith("v_", InstructionClass::Vector)
      .StartsWith("ds_", InstructionClass::Lds)
      .StartsWith("s_load", InstructionClass::ScalarMemory)
      .StartsWith("s_branch", InstructionClass::Branch)
      .StartsWith("s_cbranch", InstructionClass::Branch)
      .Cases({"s_setpc_b64", "s_swappc_b64", "s_endpgm"},
             InstructionClass::Branch)
      .Cases({"s_barrier", "s_barrier_wait"}, InstructionClass::Barrier)
      .Cases({"s_nop", "s_delay_alu", "s_clause", "s_barrier_signal"},
             InstructionClass::Wait)
      .StartsWith("s_wait", InstructionClass::Wait)
      .StartsWith("s_", InstructionClass::Scalar)
      .Default(InstructionClass::VectorMemory);
}

Effects Decoder::getEffects() {
  effects.kind = classify(mnemonic);
  effects.used = llvm::ArrayRef(used).copy(storage);
  return effects;
}

Operand Decoder::parseOperand(StringRef token, ValueType type) {
  std::optional<Operand> registers = useRegisters(token);
  if (registers && registers->dwords == getDwords(type))
    return *registers;
  if (std::optional<uint64_t> bits = parseConstant(token, type))
    return Operand::getConstant(*bits);
  reject("unsupported operand '" + token + "'");
  return {};
}

StringRef Decoder::takeToken() {
  if (tokens.empty()) {
    reject("an operand is missing");
    return "";
  }
  StringRef token = tokens.front();
  tokens.erase(tokens.begin());
  return token;
}

bool Decoder::takeOff() {
  if (tokens.empty() || tokens.front() != "off")
    return false;
  takeToken();
  return true;
}

Operand Decoder::takeRegisters(Operand::Kind kind, unsigned dwords) {
  StringRef token = takeToken();
  std::optional<Operand> registers = useRegisters(token);
  if (registers && registers->kind == kind && registers->dwords == dwords)
    return *registers;
  reject("unsupported operand '" + token + "'");
  return {};
}

Operand Decoder::takeVector(unsigned dwords) {
  return takeRegisters(Operand::Kind::Vector, dwords);
}

Operand Decoder::takeVectorOrConstant(unsigned dwords, ValueType type) {
  std::optional<uint64_t> bits =
      tokens.empty() ? std::nullopt : parseConstant(tokens.front(), type);
  if (!bits)
    return takeVector(dwords);
  takeToken();
  return Operand::getConstant(*bits);
}

Operand Decoder::takeScalar(unsigned dwords) {
  if (dwords <= 2 && hasTokens() && tokens.front() == "null") {
    takeToken();
    return Operand::getScalar(nullIndex, dwords);
  }
  return takeRegisters(Operand::Kind::Scalar, dwords);
}

Operand Decoder::takeUniform(ValueType type) {
  StringRef token = takeToken();
  Operand operand = parseOperand(token, type);
  if (operand.isVector())
    reject("unsupported operand '" + token + "'");
  return operand;
}

bool Decoder::takeFlag(StringRef name) {
  size_t before = tokens.size();
  llvm::erase(tokens, name);
  return tokens.size() != before;
}

std::optional<StringRef> Decoder::takeModifier(StringRef name) {
  for (StringRef &token : tokens) {
    StringRef value = token;
    if (value.consume_front(name) && value.consume_front(":")) {
      tokens.erase(&token);
      return value;
    }
  }
  return std::nullopt;
}

std::optional<int64_t> Decoder::takeNumber(StringRef name) {
  std::optional<StringRef> text = takeModifier(name);
  if (!text)
    return std::nullopt;
  int64_t value = 0;
  if (text->getAsInteger(0, value))
    reject("unsupported modifier '" + name + ":" + *text + "'");
  return value;
}

std::optional<unsigned> Decoder::takeList(StringRef name, unsigned width) {
  std::optional<StringRef> text = takeModifier(name);
  if (!text)
    return std::nullopt;
  unsigned packed = 0, shift = 0;
  for (StringRef element : llvm::split(text->trim("[]"), ',')) {
    unsigned value = 0;
    if (element.getAsInteger(10, value))
      reject("unsupported modifier '" + name + ":" + *text + "'");
    packed |= value << shift;
    shift += width;
  }
  return packed;
}

void Decoder::reject(const llvm::Twine &reason) {
  if (error.empty())
    error = reason.str();
}

Action Decoder::finish(Action action) {
  if (!tokens.empty())
    reject("unsupported modifier '" + tokens.front() + "'");
  if (error.empty())
    return action;
  return emit([reason = StringRef(error).copy(storage)](Wave &wave) {
    wave.stop({Code::LaunchFailure, reason.str()});
  });
}

} // namespace autosched::emulator
