//===- Addressing.h - Finds and checks what each lane accesses ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_ADDRESSING_H
#define AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_ADDRESSING_H

#include "Decoder.h"

namespace autosched::emulator {

/// The four SGPRs that describe a buffer.
struct BufferResource {
  uint64_t low;
  uint64_t high;

  static constexpr uint64_t swizzleBit = uint64_t(1) << 63;
  static constexpr uint64_t addLaneBit = uint64_t(1) << 55;

  uint64_t getBase() const { return llvm::SignExtend64<48>(low); }
  /// Has no stride and no swizzle, so that its size counts bytes.
  bool isRaw() const { return low <= addressMask && !(high & addLaneBit); }
  bool isScratch() const { return low & swizzleBit && high & addLaneBit; }
  /// Where there is a choice, whether offsets are checked against the size.
  bool checksOffsets() const { return (high >> 60 & 3) == 3; }
  uint32_t getSize() const { return high; }
};

/// What a kernel is given to reach its scratch through buffer instructions.
constexpr BufferResource scratchResource = {
    (scratchBufferAddress & addressMask) | BufferResource::swizzleBit,
    UINT32_MAX | BufferResource::addLaneBit};

/// The families of vector memory instructions.
enum class Space : uint8_t { Lds, Flat, Global, Scratch, Buffer };

/// The spaces whose mnemonics differ only in their prefix.
constexpr std::pair<const char *, Space> memorySpaces[] = {
    {"flat", Space::Flat},
    {"global", Space::Global},
    {"scratch", Space::Scratch},
    {"buffer", Space::Buffer}};

/// The address operands of an instruction. Those that it lacks are zero.
struct Address {
  Space space;
  /// One or two VGPRs.
  Operand perLane;
  Operand uniform;
  Operand resource;
  int32_t offset = 0;
};

/// Takes the address operands and their modifiers. `takeData` is called where
/// the data that the instruction writes to memory stand among them.
Address takeAddress(Decoder &decoder, Space space,
                    llvm::function_ref<void()> takeData);

/// Tells the decoder which counter an access to `space` is waited for with.
void setQueue(Decoder &decoder, Space space, bool returnsData);

/// Takes the modifiers that only steer caches.
void takeCachePolicy(Decoder &decoder);

/// Finds `bytes` bytes for each active lane, or stops the wave. A lane that is
/// out of a buffer's range gets `outOfRange`.
using Resolver = bool (*)(Wave &wave, const Address &address, unsigned bytes,
                          AccessKind kind, uint8_t *outOfRange,
                          LanePointers &pointers);

Resolver getResolver(Space space);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_ADDRESSING_H
