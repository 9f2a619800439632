//===- CodeObject.h - A loaded HSACO --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_CODEOBJECT_H
#define AUTOSCHED_LIB_EMULATOR_CODEOBJECT_H

#include "Memory.h"
#include "Program.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/AMDHSAKernelDescriptor.h"

#include <array>
#include <optional>

namespace autosched::emulator {

using Extent = std::array<uint32_t, 3>;

/// Returns the place in `extent` whose number, with x varying fastest, is
/// given.
inline Extent delinearize(uint64_t number, const Extent &extent) {
  return {uint32_t(number % extent[0]),
          uint32_t(number / extent[0] % extent[1]),
          uint32_t(number / extent[0] / extent[1])};
}

struct Argument {
  /// The metadata's `.value_kind`.
  std::string kind;
  uint32_t offset;
  uint32_t size;

  /// Whether the runtime, not the caller, supplies the value.
  bool isHidden() const { return kind.starts_with("hidden_"); }
};

struct Kernel {
  std::string name;
  std::string descriptorSymbol;
  std::vector<Argument> arguments;
  uint32_t kernargBytes;
  uint32_t maxThreads;
  uint32_t vgprCount;
  std::optional<Extent> requiredBlock;

  llvm::amdhsa::kernel_descriptor_t descriptor;
  const Program *program;
  uint64_t entryAddress;

  unsigned getWaveSize() const {
    return descriptor.kernel_code_properties &
                   llvm::amdhsa::KERNEL_CODE_PROPERTY_ENABLE_WAVEFRONT_SIZE32
               ? 32
               : 64;
  }
};

/// What a code object's metadata note says.
struct Metadata {
  /// The chip and its features, as in "gfx942:xnack-".
  std::string target;
  std::vector<Kernel> kernels;

  Status parse(llvm::StringRef messagePack);
};

/// Keeps its segments in device memory for as long as it lives.
class CodeObject {
public:
  explicit CodeObject(Memory &memory) : memory(memory) {}
  CodeObject(const CodeObject &) = delete;
  ~CodeObject();

  /// Loads a linked code object, whose length its own headers give.
  Status load(const Chip &chip, const void *image);

  llvm::ArrayRef<Kernel> getKernels() const { return metadata.kernels; }

private:
  class Loader;

  Memory &memory;
  const Allocation *segments = nullptr;
  Metadata metadata;
  /// The code as read for each wave size that a kernel has.
  std::map<unsigned, Program> programs;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_CODEOBJECT_H
