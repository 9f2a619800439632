//===- Launch.h - Runs a kernel over a grid -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// This is the middle of the emulator. Hip/ has the entry points. Loading a
// module gives a `CodeObject`, whose `Program` holds each instruction as a
// closure that Instructions/ made from its disassembly. A `Launch` sets up each
// `Wave` (KernelAbi.h) and runs those closures, one wave at a time from barrier
// to barrier. If hazards are checked or events counted, Monitor/ watches.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_LAUNCH_H
#define AUTOSCHED_LIB_EMULATOR_LAUNCH_H

#include "CodeObject.h"
#include "autosched/Emulator/Counters.h"

namespace autosched::emulator {

struct RunOptions {
  /// What one wave may execute before its kernel counts as endless.
  uint64_t instructionLimit = 500'000'000;
  bool checksHazards = false;
  /// If not set, only launches, waves and all instructions are counted.
  bool countsEvents = false;
};

struct Launch {
  const Kernel *kernel;
  /// Counts workgroups.
  Extent grid;
  Extent block;
  uint32_t dynamicLdsBytes;
  /// The kernarg segment; hidden arguments are filled in when the launch runs.
  std::vector<uint8_t> arguments;

  uint64_t getThreadsPerWorkgroup() const {
    return uint64_t(block[0]) * block[1] * block[2];
  }
  uint64_t getLdsBytes() const {
    return uint64_t(kernel->descriptor.group_segment_fixed_size) +
           dynamicLdsBytes;
  }
  uint32_t getScratchBytesPerLane() const;

  /// Checks the launch against the chip and the kernel's metadata.
  Status verify(const Chip &chip) const;

  /// Runs a verified launch on all the host's cores, and adds what it executed
  /// to `counters`. Of several faults, that of the first workgroup is
  /// returned.
  Status run(const Chip &chip, Memory &memory, const RunOptions &options,
             Counters &counters) const;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_LAUNCH_H
