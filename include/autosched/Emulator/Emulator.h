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
// instruction counts and are not measurements. docs/emulator.md has the rest.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_EMULATOR_EMULATOR_H
#define AUTOSCHED_EMULATOR_EMULATOR_H

#include "autosched/Emulator/Counters.h"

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

/// Turns the checks for races, missing waits and unwritten memory on or off.
/// Memory that was allocated while they were off counts as written.
void autoschedEmulatorCheckHazards(bool enable);

/// Makes device memory count as never written, whatever it holds.
void autoschedEmulatorMarkUnwritten(uint64_t address, uint64_t sizeBytes);

/// Turns the counters on or off.
void autoschedEmulatorCountEvents(bool enable);

/// Calls `receive` for each kernel that was counted since the last call, in the
/// order of their first launches.
void autoschedEmulatorTakeCounters(
    void (*receive)(void *context, const char *kernel,
                    const autosched::emulator::Counters *counters),
    void *context);

} // extern "C"

#endif // AUTOSCHED_EMULATOR_EMULATOR_H
