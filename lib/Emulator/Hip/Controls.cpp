//===- Controls.cpp - The emulator's own entry points and settings --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#pragma GCC visibility push(default)
#include "autosched/Emulator/Emulator.h"
#pragma GCC visibility pop

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Process.h"

#include <mutex>

using namespace autosched::emulator;
using llvm::StringRef;

static thread_local std::string lastError;

static Status selectChip(Device &device, StringRef name) {
  for (const Chip &chip : getChips()) {
    if (chip.name == name) {
      device.chip = &chip;
      return {};
    }
  }
  auto names = llvm::map_range(
      getChips(), [](const Chip &chip) -> StringRef { return chip.name; });
  return fail(Code::InvalidDevice,
              "the emulator does not support '{0}'; it supports {1}", name,
              names);
}

static void checkHazards(Device &device, bool enable) {
  device.options.checksHazards = enable;
  device.memory.trackWrites(enable);
}

/// A program that takes the emulator for HIP can be told things only this way.
static Status readEnvironment(Device &device) {
  std::string text =
      llvm::sys::Process::GetEnv("AUTOSCHED_EMULATOR").value_or("");
  llvm::SmallVector<StringRef> words;
  llvm::SplitString(text, words, ", ");
  for (StringRef word : words) {
    if (word == "hazards")
      checkHazards(device, true);
    else if (word == "abort-on-fault")
      device.abortsOnFault = true;
    else if (word == "zero-registers")
      device.hidesRegisters = true;
    else if (word == "zero-limits")
      device.hidesLimits = true;
    else if (!word.starts_with("gfx"))
      return fail(
          Code::InvalidValue,
          "AUTOSCHED_EMULATOR holds '{0}', which is not a chip, hazards, "
          "abort-on-fault, zero-registers or zero-limits",
          word);
    else if (Status status = selectChip(device, word); status.failed())
      return status;
  }
  return {};
}

int autosched::emulator::withState(llvm::function_ref<Status(Device &)> body) {
  // Never destroyed: clients free their memory from their own destructors.
  static Device &device = *new Device;
  static const Status &settings = *new Status(readEnvironment(device));
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  Status status = settings.failed() ? settings : body(device);
  if (status.failed())
    lastError = std::move(status.message);
  return int(status.code);
}

/// Like `withState`, for a body that cannot fail.
static void update(llvm::function_ref<void(Device &)> body) {
  withState([&](Device &device) {
    body(device);
    return Status();
  });
}

int autoschedEmulatorSelectChip(const char *name) {
  return withState([&](Device &device) { return selectChip(device, name); });
}

const char *autoschedEmulatorGetLastError() { return lastError.c_str(); }

void autoschedEmulatorSetInstructionLimit(uint64_t instructions) {
  update(
      [&](Device &device) { device.options.instructionLimit = instructions; });
}

uint64_t autoschedEmulatorGetInstructionCount() {
  uint64_t count = 0;
  update([&](Device &device) { count = device.instructionCount; });
  return count;
}

void autoschedEmulatorCheckHazards(bool enable) {
  update([&](Device &device) { checkHazards(device, enable); });
}

void autoschedEmulatorMarkUnwritten(uint64_t address, uint64_t sizeBytes) {
  update([&](Device &device) {
    device.memory.markWritten(address, sizeBytes, /*written=*/false);
  });
}

void autoschedEmulatorCountEvents(bool enable) {
  update([&](Device &device) { device.options.countsEvents = enable; });
}

void autoschedEmulatorTakeCounters(void (*receive)(void *, const char *,
                                                   const Counters *),
                                   void *context) {
  decltype(Device::counters) taken;
  update([&](Device &device) { std::swap(taken, device.counters); });
  for (const auto &[kernel, counters] : taken)
    receive(context, kernel.c_str(), &counters);
}
