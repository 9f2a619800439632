//===- Opcodes.cpp - The table of instructions ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Opcodes.h"

namespace autosched::emulator {

static const OpcodeTable &getTable(const Chip &chip) {
  static const std::vector<OpcodeTable> tables = [] {
    std::vector<OpcodeTable> tables;
    for (const Chip &chip : getChips()) {
      OpcodeTable table{chip.family};
      for (auto addOpcodes :
           {addControlOpcodes, addScalarOpcodes, addIntegerOpcodes,
            addFloatOpcodes, addDivisionOpcodes, addConversionOpcodes,
            addComparisonOpcodes, addCrossLaneOpcodes, addLoadStoreOpcodes,
            addAtomicOpcodes})
        addOpcodes(table);
      tables.push_back(std::move(table));
    }
    return tables;
  }();
  return tables[&chip - getChips().data()];
}

Action decodeInstruction(Decoder &decoder) {
  const OpcodeTable &table = getTable(decoder.chip);
  auto entry = table.decoders.find(decoder.getMnemonic());
  if (entry != table.decoders.end())
    return decoder.finish(entry->second(decoder));
  decoder.reject("unsupported opcode");
  return decoder.finish({});
}

} // namespace autosched::emulator
