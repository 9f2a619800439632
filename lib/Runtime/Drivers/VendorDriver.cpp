//===- VendorDriver.cpp - What HIP and the CUDA driver have in common -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "VendorDriver.h"
#include "../Format.h"

#include <algorithm>
#include <dlfcn.h>
#include <link.h>

namespace autosched::runtime {

Result<VendorLibrary>
VendorLibrary::open(const std::vector<std::string> &paths) {
  Failure failure{"", FailureKind::NoDevice};
  for (const std::string &path : paths) {
    VendorLibrary library;
    library.handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (link_map *object = nullptr; library.handle) {
      dlinfo(library.handle, RTLD_DI_LINKMAP, static_cast<void *>(&object));
      library.path = object->l_name;
      return library;
    }
    // A library that exists but does not load says more than one that is
    // absent.
    std::string error = dlerror();
    if (failure.kind == FailureKind::NoDevice)
      failure = {error, error.starts_with(path + ": cannot open")
                            ? FailureKind::NoDevice
                            : FailureKind::Error};
  }
  return failure;
}

void *VendorLibrary::findSymbol(const char *name) const {
  return dlsym(handle, name);
}

Status VendorLibrary::checkComplete() const {
  if (!missing.empty())
    return fail(path, " lacks ", join(missing));
  return {};
}

Failure VendorDriver::takeFailure(const char *function, int code) const {
  Failure failure{concat(function, " failed: ", describeError(code)),
                  code == outOfMemoryError ? FailureKind::OutOfMemory
                  : code == noDeviceError  ? FailureKind::NoDevice
                                           : FailureKind::Error};
  // HIP keeps an error until it is read. PyTorch would take it for its own.
  if (getLastError.function)
    getLastError.function();
  return failure;
}

Result<int> VendorDriver::chooseDevice(const DriverOptions &options) {
  Result<int> count = query(deviceGetCount);
  AUTOSCHED_TRY(count);
  std::vector<std::string> others;
  FailureKind kind = FailureKind::WrongChip;
  for (int ordinal = 0; ordinal < *count; ++ordinal) {
    if (options.ordinal && ordinal != *options.ordinal)
      continue;
    Status status = queryDevice(ordinal);
    if (status && (options.chip.empty() || properties.canRun(options.chip))) {
      AUTOSCHED_TRY(locateDevice(ordinal, *count));
      return ordinal;
    }
    others.push_back(status ? properties.chip : status.message());
    if (!status)
      kind = FailureKind::Error;
  }
  if (others.empty() && options.ordinal)
    return fail("there is no device ", *options.ordinal, " among its ", *count);
  if (others.empty())
    return Failure{"the driver reports no device", FailureKind::NoDevice};
  return Failure{concat("none of its devices (", join(others), ") can be used"),
                 kind};
}

Status VendorDriver::locateDevice(int ordinal, int count) {
  DeviceProperties chosen = properties;
  std::vector<int> ordinals = {ordinal};
  for (int other = ordinal + 1; other < count; ++other)
    if (queryDevice(other) && properties.isSameModel(chosen))
      ordinals.push_back(other);
  AUTOSCHED_TRY(queryDevice(ordinal));
  properties.ordinals = std::move(ordinals);
  char busId[64] = {};
  properties.busId = call(deviceGetPciBusId, busId, sizeof(busId) - 1, ordinal)
                         ? busId
                         : concat(ordinal);
  return {};
}

int64_t VendorDriver::getAttribute(int attribute, int device) const {
  Result<int> value = query(deviceGetAttribute, attribute, device);
  return value ? std::max(*value, 0) : 0;
}

Result<DevicePointer> VendorDriver::allocate(uint64_t sizeBytes) {
  // CUDA refuses an empty allocation, and HIP returns null for it. LLVM widens
  // a short load up to its alignment, which is at most 16 bytes.
  constexpr uint64_t granule = 16;
  uint64_t padding = sizeBytes == 0 ? granule : -sizeBytes % granule;
  Result<DevicePointer> pointer =
      query(memAlloc, std::max(sizeBytes, sizeBytes + padding));
  if (!pointer)
    return Failure{
        concat("cannot allocate ", sizeBytes, " bytes: ", pointer.message()),
        pointer.failure().kind};
  return pointer;
}

Result<MappedMemory> VendorDriver::allocateMapped(uint64_t sizeBytes) {
  Result<void *> onHost = query(hostAlloc, sizeBytes, getMappedMemoryFlags());
  AUTOSCHED_TRY(onHost);
  Result<DevicePointer> onDevice = query(hostGetDevicePointer, *onHost, 0);
  if (onDevice)
    return MappedMemory{*onHost, *onDevice};
  release(MappedMemory{*onHost});
  return onDevice.failure();
}

Status VendorDriver::fill(DevicePointer target, uint32_t pattern,
                          unsigned patternBytes, uint64_t count,
                          StreamHandle stream) {
  if (count == 0)
    return {};
  if (patternBytes == 1)
    return call(memsetD8, target, pattern, count, stream);
  if (patternBytes == 2)
    return call(memsetD16, target, pattern, count, stream);
  assert(patternBytes == 4 && "a pattern has 1, 2 or 4 bytes");
  return call(memsetD32, target, pattern, count, stream);
}

Result<KernelHandle> VendorDriver::getKernel(ModuleHandle module,
                                             const std::string &name) {
  Result<KernelHandle> kernel = query(moduleGetFunction, module, name.c_str());
  if (!kernel)
    return fail("cannot load kernel '", name, "': ", kernel.message());
  return kernel;
}

Status VendorDriver::launch(const KernelLaunch &launch, StreamHandle stream) {
  const auto &[kernel, grid, block, dynamicLdsBytes, arguments] = launch;
  return call(launchKernel, kernel, grid[0], grid[1], grid[2], block[0],
              block[1], block[2], dynamicLdsBytes, stream, arguments, nullptr);
}

Status VendorDriver::synchronize(StreamHandle stream) {
  return call(streamSynchronize, stream);
}

Status VendorDriver::record(EventHandle event, StreamHandle stream) {
  return call(eventRecord, event, stream);
}

Status VendorDriver::synchronize(EventHandle event) {
  return call(eventSynchronize, event);
}

Status VendorDriver::waitFor(EventHandle event, StreamHandle stream) {
  return call(streamWaitEvent, stream, event, 0);
}

Result<double> VendorDriver::getElapsedUs(EventHandle start, EventHandle stop) {
  Result<float> milliseconds = query(eventElapsedTime, start, stop);
  AUTOSCHED_TRY(milliseconds);
  return 1000.0 * *milliseconds;
}

Status VendorDriver::beginCapture(StreamHandle stream) {
  // A capture that could not be ended would leave the stream unusable.
  if (!streamEndCapture.function)
    return fail("the driver lacks ", streamEndCapture.name);
  constexpr int threadLocalMode = 1;
  return call(streamBeginCapture, stream, threadLocalMode);
}

Result<GraphHandle> VendorDriver::endCapture(StreamHandle stream) {
  GraphTemplate captured = nullptr;
  AUTOSCHED_TRY(call(streamEndCapture, stream, &captured));
  Result<GraphHandle> graph = instantiate(captured);
  (void)call(graphDestroy, captured);
  return graph;
}

Result<GraphHandle>
VendorDriver::buildGraph(std::span<const KernelLaunch> launches) {
  Result<GraphTemplate> nodes = query(graphCreate, 0);
  AUTOSCHED_TRY(nodes);
  auto build = [&]() -> Result<GraphHandle> {
    GraphNode last = nullptr;
    for (const KernelLaunch &launch : launches) {
      Result<GraphNode> node = addNode(*nodes, {&last, last ? 1U : 0U}, launch);
      AUTOSCHED_TRY(node);
      last = *node;
    }
    return instantiate(*nodes);
  };
  Result<GraphHandle> graph = build();
  (void)call(graphDestroy, *nodes);
  return graph;
}

Status VendorDriver::replay(GraphHandle graph, StreamHandle stream) {
  return call(graphLaunch, graph, stream);
}

bool VendorDriver::isCapturing(StreamHandle stream) {
  int status = 0;
  return call(streamIsCapturing, stream, &status) && status != 0;
}

// Releasing fails only after an earlier fault, which has been reported.
void VendorDriver::release(DevicePointer pointer) {
  (void)call(memFree, pointer);
}
void VendorDriver::release(MappedMemory memory) {
  (void)call(hostFree, memory.onHost);
}
void VendorDriver::release(ModuleHandle module) {
  (void)call(moduleUnload, module);
}
void VendorDriver::release(StreamHandle stream) {
  (void)call(streamDestroy, stream);
}
void VendorDriver::release(EventHandle event) {
  (void)call(eventDestroy, event);
}
void VendorDriver::release(GraphHandle graph) {
  (void)call(graphExecDestroy, graph);
}

} // namespace autosched::runtime
