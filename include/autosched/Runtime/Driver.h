//===- Driver.h - One interface to HIP and the CUDA driver ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_DRIVER_H
#define AUTOSCHED_RUNTIME_DRIVER_H

#include "autosched/Emulator/Counters.h"
#include "autosched/Runtime/Result.h"

#include <array>
#include <memory>
#include <span>
#include <vector>

namespace autosched::runtime {

enum class DriverKind : uint8_t {
  /// Whichever of HIP and CUDA has a GPU attached; never the emulator.
  Auto,
  Hip,
  Cuda,
  Emulator,
};

/// `auto`, `hip`, `cuda` or `emulator`.
std::string_view getName(DriverKind kind);
std::optional<DriverKind> parseDriverKind(std::string_view name);

struct DriverOptions {
  DriverKind kind = DriverKind::Auto;
  /// The chip whose code will run. The first GPU that can run it is chosen, and
  /// the emulator becomes it. If empty, any GPU will do.
  std::string chip;
  /// The HIP or CUDA library to load in place of the usual one.
  std::string library;
  /// The emulator fails on races, missing waits and reads of unwritten memory.
  bool checksHazards = false;
  /// The emulator counts events, for `Driver::takeCounters`.
  bool countsEvents = false;
  /// The number of the GPU to use, in place of the first that runs `chip`.
  std::optional<int> ordinal;
  /// Whether opening makes the GPU the current one of the calling thread.
  bool bindsThread = true;
};

/// What the driver says about a device. A limit that it does not report is 0.
struct DeviceProperties {
  /// Never `Auto`.
  DriverKind driver = DriverKind::Hip;
  /// Such as `gfx90a` or `sm_90`, without feature suffixes.
  std::string chip;
  std::string name;
  /// Such as `HIP 6.3.42134` or `CUDA 12.8`.
  std::string runtimeVersion;
  /// CUs (on RDNA too, where HIP counts pairs of them) or SMs.
  int64_t computeUnits = 0;
  int64_t waveSize = 0;
  int64_t maxThreadsPerWorkgroup = 0;
  int64_t ldsBytesPerWorkgroup = 0;
  int64_t clockKHz = 0;
  int64_t memoryBytes = 0;
  int64_t registersPerWorkgroup = 0;
  int64_t l2CacheBytes = 0;
  /// Such as `0000:c1:00.0`; the GPU's ordinal if the driver does not say.
  std::string busId;
  /// Its number among the visible GPUs, then those of later ones of its model.
  std::vector<int> ordinals;

  bool isSameModel(const DeviceProperties &other) const {
    return chip == other.chip && name == other.name &&
           computeUnits == other.computeUnits;
  }

  /// Whether this device runs code compiled for `targetChip`: the same AMD
  /// chip, or PTX for the same or an older NVIDIA chip.
  bool canRun(std::string_view targetChip) const;
};

using DevicePointer = uint64_t;

/// The driver's own objects.
using ModuleHandle = struct OpaqueModule *;
using KernelHandle = struct OpaqueKernel *;
using StreamHandle = struct OpaqueStream *;
using EventHandle = struct OpaqueEvent *;
using GraphHandle = struct OpaqueGraph *;

/// Host memory that kernels can reach too.
struct MappedMemory {
  void *onHost = nullptr;
  DevicePointer onDevice = 0;
};

struct KernelLaunch {
  KernelHandle kernel;
  std::array<uint32_t, 3> grid, block;
  uint32_t dynamicLdsBytes;
  /// The address of each of the kernel's arguments.
  void **arguments;
};

struct KernelCounters {
  std::string kernel;
  emulator::Counters counters;
};

/// One GPU. Operations that take a stream are queued on it and return at once.
class Driver {
public:
  virtual ~Driver() = default;

  virtual const DeviceProperties &getProperties() const = 0;
  /// Must precede any other call from a thread that did not open the driver.
  virtual Status bindThread() = 0;
  /// The thread's current device or context, if the driver tells, to go back
  /// to.
  virtual std::optional<intptr_t> getThreadBinding() { return std::nullopt; }
  virtual void restoreThreadBinding(intptr_t) {}

  virtual Result<DevicePointer> allocate(uint64_t sizeBytes) = 0;
  virtual void release(DevicePointer pointer) = 0;
  virtual Result<MappedMemory> allocateMapped(uint64_t sizeBytes) = 0;
  virtual void release(MappedMemory memory) = 0;
  /// These two are ordered on `stream` too, but wait until they are done.
  virtual Status upload(DevicePointer target, const void *source,
                        uint64_t sizeBytes, StreamHandle stream) = 0;
  virtual Status download(void *target, DevicePointer source,
                          uint64_t sizeBytes, StreamHandle stream) = 0;
  virtual Status copy(DevicePointer target, DevicePointer source,
                      uint64_t sizeBytes, StreamHandle stream) = 0;
  /// Like `copy`, where either address may be in host memory.
  virtual Status copyAnywhere(void *target, const void *source,
                              uint64_t sizeBytes, StreamHandle stream) = 0;
  /// Writes `count` copies of a pattern of 1, 2 or 4 bytes.
  virtual Status fill(DevicePointer target, uint32_t pattern,
                      unsigned patternBytes, uint64_t count,
                      StreamHandle stream) = 0;

  virtual Result<ModuleHandle> loadModule(std::string_view codeObject) = 0;
  virtual void release(ModuleHandle module) = 0;
  virtual Result<KernelHandle> getKernel(ModuleHandle module,
                                         const std::string &name) = 0;
  virtual Status launch(const KernelLaunch &launch, StreamHandle stream) = 0;

  /// Its work is not ordered with that of the default stream.
  virtual Result<StreamHandle> createStream() = 0;
  virtual void release(StreamHandle stream) = 0;
  virtual Status synchronize(StreamHandle stream) = 0;
  /// Waits for every stream of this process on the device.
  virtual Status synchronizeDevice() = 0;

  virtual Result<EventHandle> createEvent() = 0;
  virtual void release(EventHandle event) = 0;
  virtual Status record(EventHandle event, StreamHandle stream) = 0;
  virtual Status synchronize(EventHandle event) = 0;
  /// Makes later work on `stream` wait for `event`.
  virtual Status waitFor(EventHandle event, StreamHandle stream) = 0;
  virtual Result<double> getElapsedUs(EventHandle start, EventHandle stop) = 0;

  /// Records what is queued on `stream`, in place of running it, until
  /// `endCapture`. Fails if the driver has no graphs. Meanwhile, another thread
  /// that waits for the device fails.
  virtual Status beginCapture(StreamHandle stream) = 0;
  virtual Result<GraphHandle> endCapture(StreamHandle stream) = 0;
  /// Makes a graph that runs `launches` in order, and disturbs no other thread.
  virtual Result<GraphHandle>
  buildGraph(std::span<const KernelLaunch> launches) = 0;
  virtual void release(GraphHandle graph) = 0;
  virtual Status replay(GraphHandle graph, StreamHandle stream) = 0;
  virtual bool isCapturing(StreamHandle) { return false; }

  /// Tells the emulator that no kernel may read these bytes before it writes
  /// them. A GPU ignores it.
  virtual void markUnwritten(DevicePointer, uint64_t /*sizeBytes*/) {}
  /// What the emulator has counted since the last call; nothing on a GPU.
  virtual std::vector<KernelCounters> takeCounters() { return {}; }
};

/// Loads a driver into this process. The failure says what was tried. Its kind
/// is `NoDevice` if the machine shows no sign of such a GPU, `WrongChip` if its
/// GPUs are other chips, and `Error` if there may be one that cannot be opened.
Result<std::unique_ptr<Driver>> openDriver(const DriverOptions &options = {});

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_DRIVER_H
