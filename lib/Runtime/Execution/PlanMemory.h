//===- PlanMemory.h - The device memory of a launch plan ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_EXECUTION_PLANMEMORY_H
#define AUTOSCHED_LIB_RUNTIME_EXECUTION_PLANMEMORY_H

#include "../Drivers/DeviceResources.h"
#include "autosched/Runtime/LaunchPlan.h"

#include <map>

namespace autosched::runtime {

/// One allocation for each argument, result, constant and arena of a plan, and
/// the copies of its parameters that a timing rotates through.
class PlanMemory {
public:
  explicit PlanMemory(Driver &driver) : driver(driver) {}

  /// Makes room for `plan` and uploads its constants. An argument whose size is
  /// unchanged keeps its contents.
  Status prepare(const LaunchPlan &plan, StreamHandle stream);

  /// Copy 0 is the original; the others differ from it only for parameters.
  DevicePointer getAddress(const Buffer &buffer, uint32_t copy = 0) const;

  /// Overwrites all memory of one kind.
  Status fill(Storage storage, uint8_t byte, StreamHandle stream);
  /// Like `fill`, but the emulator takes the memory for unwritten.
  Status poison(Storage storage, uint8_t byte, StreamHandle stream);

  /// The size of the parameters, constants and persistent arena that a call
  /// reads.
  uint64_t getParameterBytes() const { return parameterBytes; }
  /// Makes `count` copies of them available, the original included.
  Status replicateParameters(uint32_t count, StreamHandle stream);

private:
  /// An argument, a result, a constant, an arena or the status word.
  using Key = std::pair<Storage, uint32_t>;

  Driver &driver;
  std::map<Key, DeviceMemory> allocations;
  /// Where each parameter lies within one of the `replicas`.
  std::map<Key, uint64_t> replicaOffsets;
  uint64_t parameterBytes = 0;
  DeviceMemory replicas;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_EXECUTION_PLANMEMORY_H
