//===- Lds.h - How LDS serves the lanes of a wave ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_LDS_H
#define AUTOSCHED_DEVICE_LDS_H

#include "autosched/Device/Device.h"

namespace autosched {

/// Each bank gives one word of 4 bytes in a cycle, to all lanes of a group that
/// ask for it. A group has as many lanes as the banks have room for.
struct LdsBanks {
  /// Of each 32 lanes, the groups of 16-byte reads. Without any, and in all
  /// other accesses, a group's lanes are consecutive.
  llvm::ArrayRef<uint32_t> wideReadGroups;
  /// Whether two neighbouring lanes that read the same address count as one.
  bool pairsLanes = false;
  /// Whether one instruction can make two accesses of 4 or 8 bytes. Such chips
  /// also take unaligned vectors from memory.
  bool mergesAccesses = true;
};

LdsBanks getLdsBanks(const Device &device);

struct LdsCycles {
  int64_t total = 0;
  /// Those that a group takes beyond its first.
  int64_t conflicts = 0;
};

/// For one instruction in which each of the `active` lanes accesses `bytes` at
/// its byte address.
LdsCycles countLdsCycles(const Device &device,
                         llvm::ArrayRef<int64_t> addresses, uint64_t active,
                         int64_t bytes, bool isRead);

} // namespace autosched

#endif // AUTOSCHED_DEVICE_LDS_H
