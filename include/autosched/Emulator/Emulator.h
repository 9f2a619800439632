//===- Emulator.h - What the emulator exports beside HIP ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// libAutoschedEmulator.so executes AMD code objects on the CPU behind the HIP
// API. These are its only other entry points; find them with dlsym.
//
// A launch runs to its end before it returns. A fault does not abort the
// process: the launch returns 700 for a bad address, 702 for an endless loop
// and 719 otherwise, and the device stays usable. Event times are derived from
// instruction counts and are not measurements.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_EMULATOR_EMULATOR_H
#define AUTOSCHED_EMULATOR_EMULATOR_H

#include <cstdint>

extern "C" {

/// Chooses the chip to emulate, such as "gfx942". Until then HIP reports no
/// device. Returns 0, or 101 (hipErrorInvalidDevice) for an unsupported chip.
int autoschedEmulatorSelectChip(const char *chip);

/// Explains the last call that failed on this thread; empty if none has. The
/// text is valid until the next failure.
const char *autoschedEmulatorGetLastError();

/// Sets how many instructions one wave may execute before its kernel counts as
/// endless.
void autoschedEmulatorSetInstructionLimit(uint64_t instructions);

/// Returns the instructions executed so far, counted once per wave.
uint64_t autoschedEmulatorGetInstructionCount();

} // extern "C"

#endif // AUTOSCHED_EMULATOR_EMULATOR_H
