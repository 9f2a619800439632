//===- Opcodes.h - The table of instructions ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_OPCODES_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_OPCODES_H

#include "Decoder.h"

#include "llvm/ADT/StringMap.h"

#include <functional>

namespace autosched::emulator {

/// Maps each mnemonic of a family to the function that decodes it. The table
/// may hold more than a chip has: the disassembler prints only what exists.
struct OpcodeTable {
  using Decode = std::function<Action(Decoder &)>;

  const Family &family;
  llvm::StringMap<Decode> decoders;

  void add(const llvm::Twine &mnemonic, Decode decode) {
    decoders[mnemonic.str()] = std::move(decode);
  }
};

// One function, in one file, for each class of instructions.
void addControlOpcodes(OpcodeTable &table);
void addScalarOpcodes(OpcodeTable &table);
void addIntegerOpcodes(OpcodeTable &table);
void addFloatOpcodes(OpcodeTable &table);
void addDivisionOpcodes(OpcodeTable &table);
void addConversionOpcodes(OpcodeTable &table);
void addComparisonOpcodes(OpcodeTable &table);
void addCrossLaneOpcodes(OpcodeTable &table);
void addLoadStoreOpcodes(OpcodeTable &table);
void addAtomicOpcodes(OpcodeTable &table);

Action decodeInstruction(Decoder &decoder);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_OPCODES_H
