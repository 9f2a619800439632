//===- FaultyGpu.cpp - A HIP library that passes for a real GPU -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It forwards to the emulator, hides that it does, and misbehaves on request:
//
//   FAULTY_EMULATOR  the path of libAutoschedEmulator.so
//   FAULTY_VERSION   the patch level of HIP to report
//   FAULTY_SKIP=n    launches of a process's n-th module do nothing
//   FAULTY_ABORT=n   launches of a process's n-th module abort it
//   FAULTY_ONCE      a file; only the process that creates it aborts
//   FAULTY_BROKEN    every launch fails
//   FAULTY_LOCK      a file; a launch fails if another process is in one
//
//===----------------------------------------------------------------------===//

#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

static constexpr int kLaunchFailure = 719;

static int modulesLoaded = 0;

static int getSetting(const char *name) {
  const char *value = std::getenv(name);
  return value ? std::atoi(value) : 0;
}

static bool mayAbort() {
  const char *path = std::getenv("FAULTY_ONCE");
  return !path || open(path, O_CREAT | O_EXCL, 0600) >= 0;
}

template <typename... Arguments>
static int forward(const char *name, Arguments... arguments) {
  static void *emulator = [] {
    void *library = dlopen(std::getenv("FAULTY_EMULATOR"), RTLD_NOW);
    reinterpret_cast<int (*)(const char *)>(
        dlsym(library, "autoschedEmulatorSelectChip"))("gfx803");
    return library;
  }();
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(emulator, name))(
      arguments...);
}

// These take at most six integers or pointers, which all travel in registers.
#define FORWARD(name)                                                          \
  int name(long a, long b, long c, long d, long e, long f) {                   \
    return forward(#name, a, b, c, d, e, f);                                   \
  }

extern "C" {
FORWARD(hipDeviceGetAttribute)
FORWARD(hipEventCreate)
FORWARD(hipEventDestroy)
FORWARD(hipEventRecord)
FORWARD(hipEventSynchronize)
FORWARD(hipFree)
FORWARD(hipGetDeviceCount)
FORWARD(hipGetDeviceProperties)
FORWARD(hipGetDevicePropertiesR0600)
FORWARD(hipInit)
FORWARD(hipMalloc)
FORWARD(hipMemcpyAsync)
FORWARD(hipMemsetD16Async)
FORWARD(hipMemsetD32Async)
FORWARD(hipMemsetD8Async)
FORWARD(hipModuleGetFunction)
FORWARD(hipModuleUnload)
FORWARD(hipSetDevice)
FORWARD(hipStreamCreate)
FORWARD(hipStreamDestroy)
FORWARD(hipStreamSynchronize)
FORWARD(hipStreamWaitEvent)

int hipRuntimeGetVersion(int *version) {
  *version = 70'000'000 + getSetting("FAULTY_VERSION");
  return 0;
}

/// A slow GPU needs few repetitions, which keeps the tests quick.
int hipEventElapsedTime(float *milliseconds, void *start, void *stop) {
  int code = forward(__func__, milliseconds, start, stop);
  *milliseconds *= 100'000;
  return code;
}

int hipModuleLoadData(void **module, const void *image) {
  ++modulesLoaded;
  return forward(__func__, module, image);
}

int hipModuleLaunchKernel(void *kernel, unsigned gridX, unsigned gridY,
                          unsigned gridZ, unsigned blockX, unsigned blockY,
                          unsigned blockZ, unsigned ldsBytes, void *stream,
                          void **arguments, void **extra) {
  if (modulesLoaded == getSetting("FAULTY_SKIP"))
    return 0;
  if (modulesLoaded == getSetting("FAULTY_ABORT") && mayAbort())
    _exit(EXIT_FAILURE);
  if (getSetting("FAULTY_BROKEN"))
    return kLaunchFailure;

  int lock = -1;
  if (const char *path = std::getenv("FAULTY_LOCK")) {
    lock = open(path, O_RDWR | O_CREAT, 0600);
    if (flock(lock, LOCK_EX | LOCK_NB) != 0)
      return kLaunchFailure;
    // Long enough for launches that took no turns to meet.
    usleep(10'000);
  }
  int code = forward(__func__, kernel, gridX, gridY, gridZ, blockX, blockY,
                     blockZ, ldsBytes, stream, arguments, extra);
  close(lock);
  return code;
}
}
