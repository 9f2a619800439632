//===- Program.cpp - Decoded machine code ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Program.h"

#include "Instructions/Opcodes.h"

#include "llvm-c/Disassembler.h"
#include "llvm-c/Target.h"
#include "llvm/Support/Endian.h"

#include <mutex>

namespace autosched::emulator {

using Disassembler = std::unique_ptr<void, decltype(&LLVMDisasmDispose)>;

static Disassembler createDisassembler(const Chip &chip, unsigned waveSize) {
  static std::once_flag initialized;
  std::call_once(initialized, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUDisassembler();
  });
  std::string features = "+wavefrontsize" + std::to_string(waveSize);
  // Without this, LLVM silently drops the choice of half from some operands.
  if (chip.family.namesHalves)
    features += ",+real-true16";
  return {LLVMCreateDisasmCPUFeatures("amdgcn-amd-amdhsa", chip.name.data(),
                                      features.c_str(), nullptr, 0, nullptr,
                                      nullptr),
          LLVMDisasmDispose};
}

Status Program::decode(const Chip &chip, unsigned waveSize,
                       llvm::ArrayRef<uint8_t> code, uint64_t address) {
  Disassembler disassembler = createDisassembler(chip, waveSize);
  if (!disassembler)
    return fail(Code::NoBinaryForGpu, "LLVM cannot disassemble {0}", chip.name);

  firstAddress = address;
  actionAtWord.assign(code.size() / 4, noAction);
  for (size_t offset = 0; offset + 4 <= code.size();) {
    auto *bytes = const_cast<uint8_t *>(&code[offset]);
    uint32_t word = llvm::support::endian::read32le(bytes);
    char buffer[512];
    size_t size =
        LLVMDisasmInstruction(disassembler.get(), bytes, code.size() - offset,
                              offset, buffer, sizeof(buffer));
    std::string text = size ? llvm::StringRef(buffer).trim().str()
                            : llvm::formatv(".long {0:x8}", word).str();
    size = std::max<size_t>(size, 4);

    actionAtWord[offset / 4] = actions.size();
    listing.push_back({address + offset, llvm::StringRef(text).copy(storage)});
    offset += size;
    Decoder decoder(chip, waveSize, text, word, address + offset, storage);
    actions.push_back(decodeInstruction(decoder));
    allEffects.push_back(decoder.getEffects());
  }

  listing.push_back({address + code.size(), "end of code"});
  allEffects.emplace_back();
  actions.push_back(
      {[](const void *, Wave &wave) {
         wave.stop(fail(Code::IllegalAddress, "ran past the last instruction"));
       },
       nullptr});
  return {};
}

} // namespace autosched::emulator
