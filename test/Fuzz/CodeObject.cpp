//===- CodeObject.cpp - Fuzzes the loaders of code objects ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../../lib/Emulator/CodeObject.h"
#include "../../lib/Runtime/CodeObject.h"
#include "Harness.h"

using namespace autosched;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  std::string_view bytes = fuzz::toText(data, size);
  std::string target = runtime::findTargetChip(bytes);
  // HIP takes no length, so the runtime passes on only what this accepts.
  if (!runtime::checkHsaco(bytes))
    return 0;
  for (const emulator::Chip &chip : emulator::getChips()) {
    emulator::Memory memory;
    if (std::string_view(chip.name) == target)
      (void)emulator::CodeObject(memory).load(chip, data);
  }
  return 0;
}
