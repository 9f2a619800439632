//===- MockHip.cpp - A HIP library with a gfx90a and a gfx1100 ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Version 5 has the old layout of device properties, and no graphs.
//
//   MOCK_HIP_MINOR  the minor version to report
//   MOCK_HIP_SHOW   a variable, whose value the devices take as their name
//
//===----------------------------------------------------------------------===//

#include "FakeGpu.h"

#include <cstdlib>
#include <cstring>
#include <utility>

static int currentDevice = -1, lastError = 0;

static int describe(char *properties, int device, size_t archOffset,
                    size_t memoryOffset) {
  uint64_t memoryBytes = uint64_t(16) << 30;
  const char *shown = std::getenv("MOCK_HIP_SHOW");
  const char *name = shown ? std::getenv(shown) : nullptr;
  std::strcpy(properties, name     ? name
                          : device ? "Mock Radeon"
                                   : "Mock Instinct");
  std::strcpy(properties + archOffset,
              device ? "gfx1100" : "gfx90a:sramecc+:xnack-");
  std::memcpy(properties + memoryOffset, &memoryBytes, sizeof(memoryBytes));
  return 0;
}

static int give(auto *target, auto value) {
  *target = value;
  return 0;
}

extern "C" {

const char *hipGetErrorName(int error) { return fake::getErrorName(error); }
int hipGetLastError() { return std::exchange(lastError, 0); }
int hipInit(unsigned flags) { return flags != 0; }
int hipRuntimeGetVersion(int *version) {
  const char *minor = std::getenv("MOCK_HIP_MINOR");
  return give(version, MOCK_HIP_MAJOR * 10'000'000 +
                           (minor ? std::atoi(minor) : 3) * 100'000 + 21'153);
}
int hipGetDeviceCount(int *count) { return give(count, 2); }
int hipDeviceSynchronize() { return fake::synchronize(); }
int hipSetDevice(int device) { return give(&currentDevice, device); }
int hipGetDevice(int *device) { return give(device, currentDevice); }
int hipGetDeviceProperties(char *properties, int device) {
  return describe(properties, device, 396, 256);
}

int hipDeviceGetAttribute(int *value, int attribute, int device) {
  switch (attribute) {
  case 19:
    return give(value, fake::cacheBytes);
  case 56:
    return give(value, 1024);
  case 63:
    return give(value, device ? 48 : 104);
  case 74:
    return give(value, 65536);
  case 87:
    return give(value, device ? 32 : 64);
  default:
    return fake::InvalidValue;
  }
}

int hipMalloc(void **pointer, size_t size) {
  return currentDevice < 0 ? 101 : fake::allocate(pointer, size);
}
int hipFree(void *pointer) { return fake::release(pointer); }
int hipHostMalloc(void **pointer, size_t size, unsigned flags) {
  return hipMalloc(pointer, size);
}
int hipHostGetDevicePointer(void **pointer, void *onHost, unsigned flags) {
  return give(pointer, onHost);
}
int hipHostFree(void *pointer) { return fake::release(pointer); }

int hipMemcpyAsync(void *target, const void *source, size_t size, int kind,
                   void *stream) {
  if (kind == 4)
    return fake::copy(target, source, size, fake::isDeviceMemory(target, size),
                      fake::isDeviceMemory(source, size));
  return fake::copy(target, source, size, kind == 1 || kind == 3, kind >= 2);
}
int hipMemsetD8Async(void *target, uint8_t value, size_t count, void *stream) {
  return fake::fill(target, value, 1, count);
}
int hipMemsetD16Async(void *target, uint16_t value, size_t count,
                      void *stream) {
  return fake::fill(target, value, 2, count);
}
int hipMemsetD32Async(void *target, int value, size_t count, void *stream) {
  return fake::fill(target, value, 4, count);
}

int hipModuleLoadData(const void **module, const void *image) {
  return give(module, image);
}
int hipModuleUnload(void *module) { return 0; }
int hipModuleGetFunction(void **kernel, const char *image, const char *name) {
  // Like HIP, this reads the image long after it was loaded.
  return lastError = std::memcmp(image, "\177ELF", 4) != 0
                         ? 200
                         : fake::findKernel(kernel, name);
}
int hipModuleLaunchKernel(void *kernel, unsigned gridX, unsigned gridY,
                          unsigned gridZ, unsigned blockX, unsigned blockY,
                          unsigned blockZ, unsigned ldsBytes, void *stream,
                          void **arguments, void **extra) {
  if (extra)
    return fake::InvalidValue;
  return fake::launch(
      kernel, uint64_t(gridX) * gridY * gridZ * blockX * blockY * blockZ,
      arguments);
}

int hipStreamCreateWithFlags(void **stream, unsigned flags) {
  return flags == 1 ? give(stream, &currentDevice) : fake::InvalidValue;
}
int hipStreamDestroy(void *stream) { return 0; }
int hipStreamSynchronize(void *stream) { return fake::synchronize(); }
int hipStreamWaitEvent(void *stream, void *event, unsigned flags) {
  return flags != 0;
}

int hipEventCreate(void **event) { return give(event, fake::createEvent()); }
int hipEventDestroy(void *event) { return fake::destroyEvent(event); }
int hipEventRecord(void *event, void *stream) { return fake::record(event); }
int hipEventSynchronize(void *event) { return fake::synchronize(); }
int hipEventElapsedTime(float *milliseconds, void *start, void *stop) {
  return fake::getElapsedMs(milliseconds, start, stop);
}

#if MOCK_HIP_MAJOR >= 6
int hipGetDevicePropertiesR0600(char *properties, int device) {
  return describe(properties, device, 1160, 288);
}

int hipStreamBeginCapture(void *stream, int mode) {
  return fake::beginCapture();
}
int hipStreamEndCapture(void *stream, fake::Graph **graph) {
  return give(graph, fake::endCapture());
}
int hipGraphInstantiate(fake::Graph **executable, fake::Graph *graph,
                        void **errorNode, char *log, size_t logSize) {
  return give(executable, new fake::Graph(*graph));
}
int hipGraphLaunch(fake::Graph *executable, void *stream) {
  return fake::replay(*executable);
}
int hipGraphDestroy(fake::Graph *graph) {
  delete graph;
  return 0;
}
int hipGraphExecDestroy(fake::Graph *executable) {
  return hipGraphDestroy(executable);
}
#endif

} // extern "C"
