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

  uint64_t getBase() const { return low & 0xffff'ffff'ffff; }
  /// Has no stride and no swizzle, so that its size counts bytes.
  bool isRaw() const { return low == getBase() && !(high & addLaneBit); }
  bool isScratch() const { return low & swizzleBit && high & addLaneBit; }
  uint32_t getSize() const { return high; }
};

/// What a kernel is given to reach its scratch through buffer instructions.
constexpr BufferResource scratchResource = {
    scratchBufferAddress | BufferResource::swizzleBit,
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

/// Where each active lane's bytes lie in the host.
using LanePointers = std::array<uint8_t *, maxLanes>;

/// Takes the address operands and their modifiers. `takeData` is called where
/// the data that the instruction writes to memory stand among them.
Address takeAddress(Decoder &decoder, Space space,
                    llvm::function_ref<void()> takeData);

/// Takes the modifiers that only steer caches.
void takeCachePolicy(Decoder &decoder);

/// Finds `bytes` bytes for each active lane, or stops the wave. A lane that is
/// out of a buffer's range gets `outOfRange`. `verb` is for the message.
using Resolver = bool (*)(Wave &wave, const Address &address, unsigned bytes,
                          const char *verb, uint8_t *outOfRange,
                          LanePointers &pointers);

Resolver getResolver(Space space);

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_INSTRUCTIONS_ADDRESSING_H
