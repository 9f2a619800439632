//===- Device.h - The state behind the HIP entry points -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Work runs when it is submitted, unless its stream is capturing a graph, so
// there is never anything to wait for.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_HIP_DEVICE_H
#define AUTOSCHED_LIB_EMULATOR_HIP_DEVICE_H

#include "Launch.h"

#include "llvm/ADT/MapVector.h"

#include <functional>
#include <map>

/// Starts the definition of a function that the library exports.
#define AUTOSCHED_HIP_EXPORT extern "C" [[gnu::visibility("default")]]

namespace autosched::emulator {

/// Owns the objects of one kind of handle, so that a stale or foreign handle is
/// an error and not a crash.
template <typename T>
class HandleTable {
public:
  void *add(std::shared_ptr<T> object) {
    void *handle = reinterpret_cast<void *>(++lastHandle);
    objects[handle] = std::move(object);
    return handle;
  }
  /// Returns null for an unknown handle.
  std::shared_ptr<T> find(void *handle) const {
    auto entry = objects.find(handle);
    return entry == objects.end() ? nullptr : entry->second;
  }
  bool erase(void *handle) { return objects.erase(handle); }

private:
  std::map<void *, std::shared_ptr<T>> objects;
  // Kinds count from different numbers, so that they cannot be mixed up.
  uintptr_t lastHandle = reinterpret_cast<uintptr_t>(this) << 24;
};

struct Device;
using Command = std::function<Status(Device &)>;
using Graph = std::vector<Command>;

struct Stream {
  std::optional<Graph> capture;
};

struct Event {
  std::optional<double> recordedUs;
};

struct Module {
  Module(const Chip &chip, Memory &memory) : chip(chip), code(memory) {}

  const Chip &chip;
  CodeObject code;
  std::map<const Kernel *, void *> functionHandles;
};

struct Function {
  std::shared_ptr<Module> module;
  const Kernel *kernel;
};

struct Device {
  const Chip *chip = nullptr;
  Memory memory;
  RunOptions options;
  /// Whether a kernel's fault ends the process, as it does in AMD's runtime.
  bool abortsOnFault = false;
  /// Whether the attributes that a runtime may fail to report are 0.
  bool hidesRegisters = false;
  bool hidesLimits = false;

  uint64_t instructionCount = 0;
  llvm::MapVector<std::string, Counters, llvm::StringMap<unsigned>> counters;
  /// The emulated clock that events read.
  double nowUs = 0;
  /// What a launch or a copy on the device takes at least.
  static constexpr double launchUs = 1;

  HandleTable<Module> modules;
  HandleTable<Function> functions;
  HandleTable<Stream> streams;
  HandleTable<Event> events;
  HandleTable<Graph> graphs;
  HandleTable<Graph> executableGraphs;

  /// The chip's memory, or half of the host's if that is less.
  uint64_t getCapacityBytes() const;
  /// Runs `command`, or adds it to the graph that the stream is capturing.
  Status submit(void *stream, Command command);
};

/// Runs the body of an entry point, one at a time. Keeps the message of a
/// failure and returns its code.
int withState(llvm::function_ref<Status(Device &)> body);
/// The same, but only if a chip has been selected.
int withDevice(llvm::function_ref<Status(Device &)> body);

inline Status badHandle(const char *kind) {
  return fail(Code::InvalidHandle, "the handle is not that of a live {0}",
              kind);
}

/// Stores a result of an entry point where the caller asked.
template <typename T, typename Value>
Status giveResult(T *place, Value value) {
  if (!place)
    return fail(Code::InvalidValue, "the pointer for the result is null");
  *place = value;
  return {};
}

} // namespace autosched::emulator

AUTOSCHED_HIP_EXPORT int hipEventRecord(void *event, void *stream);

#endif // AUTOSCHED_LIB_EMULATOR_HIP_DEVICE_H
