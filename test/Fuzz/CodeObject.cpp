//===- CodeObject.cpp - Fuzzes the loaders of code objects ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../lib/Emulator/CodeObject.h"
#include "../../lib/Runtime/Drivers/CodeObject.h"
#include "Harness.h"
#include "llvm/BinaryFormat/ELF.h"

#include <cstring>

using namespace autosched;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view bytes = fuzz::toText(data, size);
  std::string target = runtime::findTargetChip(bytes);
  // HIP takes no length, so the runtime passes on only what this accepts.
  if (!runtime::checkHsaco(bytes))
    return 0;
  llvm::ELF::Elf64_Ehdr header;
  std::memcpy(&header, data, sizeof(header));
  fuzz::require(
      header.e_shoff + uint64_t(header.e_shnum) * header.e_shentsize <= size);
  for (const emulator::Chip &chip : emulator::getChips()) {
    emulator::Memory memory;
    if (std::string_view(chip.name) == target)
      (void)emulator::CodeObject(memory).load(chip, data);
  }
  return 0;
}
