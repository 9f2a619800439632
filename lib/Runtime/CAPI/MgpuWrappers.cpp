//===- MgpuWrappers.cpp - The entry points that gpu-to-llvm calls ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The first code object to be loaded decides the chip, and so the driver. The
// emulator is used if, and only if, the program has loaded its library too:
//
//   mlir-runner --shared-libs=libAutoschedRuntime.so,libAutoschedEmulator.so
//
// Generated code checks no results, so a failure here ends the process.
//
//===----------------------------------------------------------------------===//

#include "../Drivers/CodeObject.h"
#include "autosched/Runtime/Driver.h"

#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>

using namespace autosched::runtime;

static void require(const Status &status) {
  if (status)
    return;
  std::fprintf(stderr, "autosched runtime: error: %s\n",
               status.message().c_str());
  std::fflush(nullptr);
  // Handlers that run at exit would call back into the failed driver.
  std::_Exit(1);
}

template <typename T>
static T take(Result<T> result) {
  require(result);
  return std::move(*result);
}

static DriverOptions chooseDriver(std::string_view codeObject) {
  DriverOptions options{.chip = findTargetChip(codeObject)};
  constexpr const char *emulator = "libAutoschedEmulator.so";
  if (dlopen(emulator, RTLD_NOW | RTLD_NOLOAD)) {
    options.kind = DriverKind::Emulator;
    options.library = emulator;
  }
  return options;
}

static Driver &getDriver(std::string_view codeObject = {}) {
  // Never destroyed: modules are unloaded by destructors that may run later.
  static Driver *driver = take(openDriver(chooseDriver(codeObject))).release();
  // Unloading may come after the driver has shut down, and must not fail then.
  (void)driver->bindThread();
  return *driver;
}

static DevicePointer toDevicePointer(void *address) {
  return reinterpret_cast<DevicePointer>(address);
}

static std::array<uint32_t, 3> toExtents(intptr_t x, intptr_t y, intptr_t z) {
  for (intptr_t extent : {x, y, z})
    if (!std::in_range<uint32_t>(extent))
      require(fail("cannot launch a kernel with an extent of ", extent));
  return {uint32_t(x), uint32_t(y), uint32_t(z)};
}

#pragma GCC visibility push(default)
extern "C" {

ModuleHandle mgpuModuleLoad(const char *data, size_t sizeBytes) {
  std::string_view codeObject(data, sizeBytes);
  return take(getDriver(codeObject).loadModule(codeObject));
}

ModuleHandle mgpuModuleLoadJIT(const char *ptx, int optimizationLevel) {
  return mgpuModuleLoad(ptx, std::string_view(ptx).size());
}

void mgpuModuleUnload(ModuleHandle module) { getDriver().release(module); }

KernelHandle mgpuModuleGetFunction(ModuleHandle module, const char *name) {
  return take(getDriver().getKernel(module, name));
}

void mgpuLaunchKernel(KernelHandle kernel, intptr_t gridX, intptr_t gridY,
                      intptr_t gridZ, intptr_t blockX, intptr_t blockY,
                      intptr_t blockZ, int32_t dynamicLdsBytes,
                      StreamHandle stream, void **arguments, void **extra,
                      size_t numArguments) {
  // A variant that the sizes do not choose.
  if (gridX == 0)
    return;
  require(getDriver().launch({kernel, toExtents(gridX, gridY, gridZ),
                              toExtents(blockX, blockY, blockZ),
                              uint32_t(dynamicLdsBytes), arguments},
                             stream));
}

StreamHandle mgpuStreamCreate() { return take(getDriver().createStream()); }

void mgpuStreamDestroy(StreamHandle stream) { getDriver().release(stream); }

void mgpuStreamSynchronize(StreamHandle stream) {
  require(getDriver().synchronize(stream));
}

void mgpuStreamWaitEvent(StreamHandle stream, EventHandle event) {
  require(getDriver().waitFor(event, stream));
}

EventHandle mgpuEventCreate() { return take(getDriver().createEvent()); }

void mgpuEventDestroy(EventHandle event) { getDriver().release(event); }

void mgpuEventSynchronize(EventHandle event) {
  require(getDriver().synchronize(event));
}

void mgpuEventRecord(EventHandle event, StreamHandle stream) {
  require(getDriver().record(event, stream));
}

void *mgpuMemAlloc(uint64_t sizeBytes, StreamHandle stream,
                   uint8_t isHostShared) {
  if (isHostShared)
    require(fail("host_shared allocations are not supported"));
  return reinterpret_cast<void *>(take(getDriver().allocate(sizeBytes)));
}

void mgpuMemFree(void *address, StreamHandle stream) {
  require(getDriver().synchronize(stream));
  getDriver().release(toDevicePointer(address));
}

void mgpuMemcpy(void *target, void *source, size_t sizeBytes,
                StreamHandle stream) {
  require(getDriver().copyAnywhere(target, source, sizeBytes, stream));
}

void mgpuMemset16(void *target, uint16_t pattern, size_t count,
                  StreamHandle stream) {
  require(getDriver().fill(toDevicePointer(target), pattern, 2, count, stream));
}

void mgpuMemset32(void *target, uint32_t pattern, size_t count,
                  StreamHandle stream) {
  require(getDriver().fill(toDevicePointer(target), pattern, 4, count, stream));
}

} // extern "C"
#pragma GCC visibility pop
