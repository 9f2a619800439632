//===- VendorDriver.h - What HIP and the CUDA driver have in common -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// HIP's module API mirrors CUDA's driver API, so that most calls differ in name
// alone. In both, a call returns 0 on success, and a device pointer is passed
// like a 64-bit integer.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_VENDORDRIVER_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_VENDORDRIVER_H

#include "autosched/Runtime/Driver.h"

#include <vector>

namespace autosched::runtime {

/// A function of a vendor's library; null until bound.
template <typename... Arguments>
struct Entry {
  int (*function)(Arguments...) = nullptr;
  const char *name = "";
};

/// A library that stays loaded for good: drivers do not survive unloading.
class VendorLibrary {
public:
  /// Loads the first of `paths` that it can. If none exists, the failure is a
  /// `NoDevice`.
  static Result<VendorLibrary> open(const std::vector<std::string> &paths);

  template <typename Function>
  Function *find(const char *name) const {
    return reinterpret_cast<Function *>(findSymbol(name));
  }
  template <typename... Arguments>
  bool bindIfPresent(Entry<Arguments...> &entry, const char *name) const {
    entry = {find<int(Arguments...)>(name), name};
    return entry.function;
  }
  template <typename... Arguments>
  void bind(Entry<Arguments...> &entry, const char *name) {
    if (!bindIfPresent(entry, name))
      missing.push_back(name);
  }
  const std::string &getPath() const { return path; }
  /// Fails if any `bind` found nothing.
  Status checkComplete() const;

private:
  void *findSymbol(const char *name) const;

  void *handle = nullptr;
  std::string path;
  std::vector<std::string_view> missing;
};

/// A graph before it is made executable.
using GraphTemplate = struct OpaqueGraphTemplate *;
using GraphNode = struct OpaqueGraphNode *;

/// Implements the operations for which the two vendors' signatures agree.
class VendorDriver : public Driver {
public:
  const DeviceProperties &getProperties() const final { return properties; }

  Result<DevicePointer> allocate(uint64_t sizeBytes) final;
  void release(DevicePointer pointer) final;
  Result<MappedMemory> allocateMapped(uint64_t sizeBytes) final;
  void release(MappedMemory memory) final;
  Status fill(DevicePointer target, uint32_t pattern, unsigned patternBytes,
              uint64_t count, StreamHandle stream) final;

  void release(ModuleHandle module) override;
  Result<KernelHandle> getKernel(ModuleHandle module,
                                 const std::string &name) final;
  Status launch(const KernelLaunch &launch, StreamHandle stream) override;

  Result<StreamHandle> createStream() final {
    return query(streamCreate, streamNonBlocking);
  }
  void release(StreamHandle stream) final;
  Status synchronize(StreamHandle stream) final;
  Status synchronizeDevice() final { return call(deviceSynchronize); }

  void release(EventHandle event) final;
  Status record(EventHandle event, StreamHandle stream) final;
  Status synchronize(EventHandle event) final;
  Status waitFor(EventHandle event, StreamHandle stream) final;
  Result<double> getElapsedUs(EventHandle start, EventHandle stop) final;

  Status beginCapture(StreamHandle stream) final;
  Result<GraphHandle> endCapture(StreamHandle stream) final;
  Result<GraphHandle> buildGraph(std::span<const KernelLaunch> launches) final;
  void release(GraphHandle graph) final;
  Status replay(GraphHandle graph, StreamHandle stream) final;
  bool isCapturing(StreamHandle stream) final;

protected:
  virtual std::string describeError(int code) const = 0;
  virtual unsigned getMappedMemoryFlags() const = 0;
  virtual Result<GraphNode> addNode(GraphTemplate graph,
                                    std::span<const GraphNode> after,
                                    const KernelLaunch &launch) = 0;
  virtual Result<GraphHandle> instantiate(GraphTemplate graph) = 0;
  /// Sets `properties` to those of one device.
  virtual Status queryDevice(int ordinal) = 0;

  /// Finds the first device that suits `options`, and keeps its properties.
  Result<int> chooseDevice(const DriverOptions &options);

  template <typename... Arguments>
  Status call(const Entry<Arguments...> &entry,
              std::type_identity_t<Arguments>... arguments) const {
    if (!entry.function)
      return fail("the driver lacks ", entry.name);
    if (int code = entry.function(arguments...))
      return takeFailure(entry.name, code);
    return {};
  }

  Failure takeFailure(const char *function, int code) const;

  /// Calls a function that returns a `T` through its first argument.
  template <typename T, typename... Arguments>
  Result<T> query(const Entry<T *, Arguments...> &entry,
                  std::type_identity_t<Arguments>... arguments) const {
    T value{};
    AUTOSCHED_TRY(call(entry, &value, arguments...));
    return value;
  }

  /// Adds the device's place on the bus, and its like, to `properties`.
  Status locateDevice(int ordinal, int count);

  /// 0 if the driver does not report it.
  int64_t getAttribute(int attribute, int device) const;

  static constexpr int outOfMemoryError = 2, noDeviceError = 100;
  static constexpr unsigned streamNonBlocking = 1;
  DeviceProperties properties;

  /// HIP's alone.
  Entry<> getLastError;
  Entry<int *> deviceGetCount;
  Entry<> deviceSynchronize;
  Entry<int *, int, int> deviceGetAttribute;
  Entry<char *, int, int> deviceGetPciBusId;
  Entry<DevicePointer *, size_t> memAlloc;
  Entry<DevicePointer> memFree;
  Entry<void **, size_t, unsigned> hostAlloc;
  Entry<DevicePointer *, void *, unsigned> hostGetDevicePointer;
  Entry<void *> hostFree;
  Entry<DevicePointer, uint8_t, size_t, StreamHandle> memsetD8;
  Entry<DevicePointer, uint16_t, size_t, StreamHandle> memsetD16;
  Entry<DevicePointer, uint32_t, size_t, StreamHandle> memsetD32;
  Entry<ModuleHandle> moduleUnload;
  Entry<KernelHandle *, ModuleHandle, const char *> moduleGetFunction;
  Entry<KernelHandle, unsigned, unsigned, unsigned, unsigned, unsigned,
        unsigned, unsigned, StreamHandle, void **, void **>
      launchKernel;
  Entry<StreamHandle *, unsigned> streamCreate;
  Entry<StreamHandle> streamDestroy, streamSynchronize;
  Entry<StreamHandle, EventHandle, unsigned> streamWaitEvent;
  Entry<EventHandle> eventDestroy, eventSynchronize;
  Entry<EventHandle, StreamHandle> eventRecord;
  Entry<float *, EventHandle, EventHandle> eventElapsedTime;
  Entry<StreamHandle, int> streamBeginCapture;
  Entry<StreamHandle, GraphTemplate *> streamEndCapture;
  Entry<StreamHandle, int *> streamIsCapturing;
  Entry<GraphTemplate *, unsigned> graphCreate;
  Entry<GraphNode *, GraphTemplate, const GraphNode *, size_t, const void *>
      graphAddKernelNode;
  Entry<GraphTemplate> graphDestroy;
  Entry<GraphHandle> graphExecDestroy;
  Entry<GraphHandle, StreamHandle> graphLaunch;
};

/// Serves the emulator too, if `options.kind` says so.
Result<std::unique_ptr<Driver>> openHipDriver(const DriverOptions &options);
Result<std::unique_ptr<Driver>> openCudaDriver(const DriverOptions &options);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_VENDORDRIVER_H
