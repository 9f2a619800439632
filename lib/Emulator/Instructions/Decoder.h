//===- Decoder.h - Reads the printed form of an instruction ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// LLVM's operand lists differ from opcode to opcode and their tables are
// private, whereas the printed form is regular and stable.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_DECODER_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_DECODER_H

#include "Wave.h"

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/Twine.h"

#include <optional>

namespace autosched::emulator {

/// How an instruction reads or writes an operand.
struct ValueType {
  enum class Kind : uint8_t { Unsigned, Signed, Float, Brain };

  Kind kind = Kind::Unsigned;
  /// 16, 32 or 64; 1 for a lane mask, which scalar registers hold.
  uint8_t bits = 32;

  bool isMask() const { return bits == 1; }
  unsigned getDwords() const { return bits == 64 ? 2 : 1; }
};

using Half = _Float16;

/// A bf16.
struct Brain {
  uint16_t bits;
};

template <typename T>
constexpr bool isFloat = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

template <typename T>
constexpr ValueType typeOf = {isFloat<T>            ? ValueType::Kind::Float
                              : std::is_signed_v<T> ? ValueType::Kind::Signed
                                                    : ValueType::Kind::Unsigned,
                              std::is_same_v<T, bool> ? 1 : sizeof(T) * 8};
template <>
inline constexpr ValueType typeOf<Brain> = {ValueType::Kind::Brain, 16};

/// Hands out an instruction's operands in order and its modifiers by name. It
/// remembers the first thing that it could not read and then returns harmless
/// values, so callers need not check. What nobody took is an error too.
class Decoder {
public:
  Decoder(const Chip &chip, unsigned waveSize, llvm::StringRef text,
          uint32_t firstWord, uint64_t nextAddress,
          llvm::BumpPtrAllocator &storage);

  const Chip &chip;
  const unsigned waveSize;
  /// The first 32 bits of the encoding, for fields that print as symbols.
  const uint32_t firstWord;
  const uint64_t nextAddress;

  /// Has no suffix for the encoding, such as `_e64`.
  llvm::StringRef getMnemonic() const { return mnemonic; }

  bool hasTokens() const { return !tokens.empty(); }
  llvm::StringRef takeToken();
  /// Takes the next operand if it is `off`.
  bool takeOff();
  Operand takeVector(unsigned dwords);
  Operand takeScalar(unsigned dwords);
  /// Takes the scalar registers of a lane mask.
  Operand takeMask() { return takeScalar(waveSize / 32); }
  /// Takes a run of vector registers, or a constant read as `type`.
  Operand takeVectorOrConstant(unsigned dwords, ValueType type);
  /// Takes a constant or scalar registers.
  Operand takeUniform(ValueType type);
  /// Parses a constant or registers of any kind.
  Operand parseOperand(llvm::StringRef token, ValueType type);

  /// Removes `.l` or `.h` from `token`, and tells whether it was `.h`.
  static std::optional<bool> consumeHalf(llvm::StringRef &token);

  /// Says that only one half of the register taken last is touched.
  void narrowLastOperand(bool high);
  /// Says that the registers taken last are written when the memory answers.
  /// If `dwords` is given, only that many are, and all are read first.
  void loadLastOperand(unsigned dwords = 0);
  /// Says where the instruction waits for the memory.
  void setQueue(Queue queue) { effects.queue = queue; }
  /// Valid once the instruction is decoded.
  Effects getEffects();

  bool takeFlag(llvm::StringRef name);
  /// Takes `name:value`.
  std::optional<llvm::StringRef> takeModifier(llvm::StringRef name);
  std::optional<int64_t> takeNumber(llvm::StringRef name);
  /// Takes `name:[a,b,...]`, and returns it with `width` bits for each element.
  std::optional<unsigned> takeList(llvm::StringRef name, unsigned width = 1);
  void takeAll() { tokens.clear(); }

  void reject(const llvm::Twine &reason);

  /// Stores `closure`, to be called with the wave.
  template <typename Closure>
  Action emit(const Closure &closure) {
    return {[](const void *stored, Wave &wave) {
              (*static_cast<const Closure *>(stored))(wave);
            },
            store(closure)};
  }
  /// Copies `value` to where it lives as long as the program.
  template <typename T>
  const T *store(const T &value) {
    static_assert(std::is_trivially_destructible_v<T>);
    return new (storage.Allocate<T>()) T(value);
  }

  /// Returns `action`, or one that faults if anything was wrong or left over.
  Action finish(Action action);

private:
  Operand takeRegisters(Operand::Kind kind, unsigned dwords);
  unsigned getDwords(ValueType type) const;
  /// Parses registers, and notes that they are used.
  std::optional<Operand> useRegisters(llvm::StringRef token);

  llvm::BumpPtrAllocator &storage;
  llvm::StringRef mnemonic;
  llvm::SmallVector<llvm::StringRef, 12> tokens;
  std::string error;
  Effects effects;
  llvm::SmallVector<RegisterSpan, 8> used;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_DECODER_H
