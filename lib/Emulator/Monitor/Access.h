//===- Access.h - A memory access, as the monitor sees it -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_ACCESS_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_ACCESS_H

#include "Wave.h"

namespace autosched::emulator {

/// One piece of an instruction's access, after its addresses were found valid
/// and before any byte moves.
struct Access {
  AccessKind kind;
  unsigned bytes;
  const LanePointers &pointers;
  uint64_t lanes;

  Access restrictTo(uint64_t mask) const {
    return {kind, bytes, pointers, lanes & mask};
  }
};

/// The bytes of a global access that must exist. LLVM widens a load to a
/// multiple of its alignment, which cannot fault on a card, but to less than
/// twice its size.
inline unsigned getNeededBytes(AccessKind kind, uint64_t address,
                               unsigned bytes) {
  if (kind != AccessKind::Read)
    return bytes;
  unsigned alignment = 1u << llvm::countr_zero(address | 16);
  return std::max((bytes - 1) / alignment * alignment, bytes / 2) + 1;
}

/// Returns the offset of the first dword, or lesser rest, with no written byte.
/// A dword that is partly written passes: compilers widen narrow loads.
inline std::optional<unsigned> findUnwritten(const uint8_t *written,
                                             unsigned bytes) {
  for (unsigned first = 0; first < bytes; first += 4) {
    uint8_t any = 0;
    for (unsigned byte = first; byte < first + 4 && byte < bytes; ++byte)
      any |= written[byte];
    if (!any)
      return first;
  }
  return std::nullopt;
}

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_ACCESS_H
