//===- FakeGpu.h - The GPU behind the mock drivers ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Memory is the host's, kernels are C++ functions that are found by name, and
// time is simulated. A kernel takes 5 us, or 7 us if its weights are not in a
// cache of `cacheBytes`, and 4 us more if it is launched outside a graph. All
// kernels take (input, weights, output, status word, i32 count); see
// FakeGpu.cpp. The error codes are those that HIP and CUDA share.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TEST_RUNTIME_INPUTS_FAKEGPU_H
#define AUTOSCHED_TEST_RUNTIME_INPUTS_FAKEGPU_H

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

namespace fake {

enum Error {
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  InvalidHandle = 400,
  NotFound = 500,
  IllegalAddress = 700,
  CaptureUnsupported = 900,
};

inline constexpr int cacheBytes = 16384;

using Graph = std::vector<std::function<void()>>;

const char *getErrorName(int error);

Error allocate(void **pointer, size_t sizeBytes);
Error release(void *pointer);
bool isDeviceMemory(const void *pointer, size_t sizeBytes);
Error copy(void *target, const void *source, size_t sizeBytes,
           bool targetIsOnDevice, bool sourceIsOnDevice);
Error fill(void *target, uint32_t pattern, size_t patternBytes, size_t count);

Error findKernel(void **kernel, const char *name);
Error launch(void *kernel, uint64_t numThreads, void **arguments);
/// After a fault, this and every later synchronisation fail.
Error synchronize();

void *createEvent();
Error destroyEvent(void *event);
Error record(void *event);
Error getElapsedMs(float *milliseconds, void *start, void *stop);

Error beginCapture();
Graph *endCapture();
Error replay(const Graph &graph);

} // namespace fake

#endif // AUTOSCHED_TEST_RUNTIME_INPUTS_FAKEGPU_H
