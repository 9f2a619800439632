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
#include <memory>

namespace autosched::emulator {

struct VectorOpcode;

/// Maps each mnemonic of a family to the function that decodes it. The table
/// may hold more than a chip has: the disassembler prints only what exists.
struct OpcodeTable {
  using Decode = std::function<Action(Decoder &)>;

  const Family &family;
  llvm::StringMap<Decode> decoders;
  /// Scalar float and dual-issue instructions are made of these.
  llvm::StringMap<std::shared_ptr<const VectorOpcode>> vectorOpcodes;

  void add(const llvm::Twine &mnemonic, const VectorOpcode &opcode);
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
void addExtremumOpcodes(OpcodeTable &table);
void addSmallFloatOpcodes(OpcodeTable &table);
void addMatrixOpcodes(OpcodeTable &table);
void addSynchronizationOpcodes(OpcodeTable &table);
// These two build on the vector opcodes, so they come last.
void addScalarFloatOpcodes(OpcodeTable &table);
void addDualIssueOpcodes(OpcodeTable &table);

/// Returns the name that gfx9 has, or would have, for a later chip's opcode.
std::string getOlderName(llvm::StringRef mnemonic);

Action decodeInstruction(Decoder &decoder);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_OPCODES_H
