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
  enum class Kind : uint8_t { Unsigned, Signed, Float };

  Kind kind = Kind::Unsigned;
  /// 16, 32 or 64; 1 for a lane mask, which scalar registers hold.
  uint8_t bits = 32;

  bool isMask() const { return bits == 1; }
  unsigned getDwords() const { return bits == 64 ? 2 : 1; }
};

using Half = _Float16;

template <typename T>
constexpr bool isFloat = std::is_floating_point_v<T> || std::is_same_v<T, Half>;

template <typename T>
constexpr ValueType typeOf = {isFloat<T>            ? ValueType::Kind::Float
                              : std::is_signed_v<T> ? ValueType::Kind::Signed
                                                    : ValueType::Kind::Unsigned,
                              std::is_same_v<T, bool> ? 1 : sizeof(T) * 8};

/// Hands out an instruction's operands in order and its modifiers by name. It
/// remembers the first thing that it could not read and then returns harmless
/// values, so callers need not check. What nobody took is an error too.
class Decoder {
public:
  Decoder(const Chip &chip, llvm::StringRef text, uint32_t firstWord,
          uint64_t nextAddress, llvm::BumpPtrAllocator &storage);

  const Chip &chip;
  /// The first 32 bits of the encoding, for fields that print as symbols.
  const uint32_t firstWord;
  const uint64_t nextAddress;

  /// Has no suffix for the encoding, such as `_e64`.
  llvm::StringRef getMnemonic() const { return mnemonic; }

  llvm::StringRef takeToken();
  /// Takes the next operand if it is `off`.
  bool takeOff();
  Operand takeVector(unsigned dwords);
  Operand takeScalar(unsigned dwords);
  /// Takes a constant or scalar registers.
  Operand takeUniform(ValueType type);
  /// Parses a constant or registers of any kind.
  Operand parseOperand(llvm::StringRef token, ValueType type);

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

  llvm::BumpPtrAllocator &storage;
  llvm::StringRef mnemonic;
  llvm::SmallVector<llvm::StringRef, 12> tokens;
  std::string error;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_DECODER_H
