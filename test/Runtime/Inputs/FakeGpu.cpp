//===- FakeGpu.cpp - The GPU behind the mock drivers ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "FakeGpu.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <map>
#include <string>
#include <unistd.h>
#include <utility>

namespace fake {

namespace {
struct Arguments {
  float *input;
  const float *weights;
  float *output;
  uint32_t *status;
  int32_t count;
};
using Kernel = void (*)(const Arguments &);
} // namespace

static std::map<const char *, size_t, std::greater<>> allocations;
static Graph *capturing = nullptr;
static Error fault = Success;
static double clockUs = 0;
/// The weights in the cache, oldest first.
static std::deque<const void *> cache;

static void multiply(const Arguments &arguments) {
  for (int32_t i = 0; i < arguments.count; ++i)
    arguments.output[i] = arguments.input[i] * arguments.weights[i];
}

static std::map<std::string, Kernel> kernels = {
    {"multiply", multiply},
    {"slow",
     [](const Arguments &arguments) {
       multiply(arguments);
       clockUs += 995;
     }},
    {"jittery",
     [](const Arguments &arguments) {
       static int numCalls = 0;
       multiply(arguments);
       clockUs += ++numCalls % 4 == 0 ? 8 : 0;
     }},
    {"skip_last",
     [](const Arguments &arguments) {
       Arguments shorter = arguments;
       --shorter.count;
       multiply(shorter);
     }},
    {"zero",
     [](const Arguments &arguments) {
       std::fill_n(arguments.output, arguments.count, 0);
     }},
    {"spoil_input",
     [](const Arguments &arguments) {
       multiply(arguments);
       arguments.input[0] += 1;
     }},
    {"fail_assertion",
     [](const Arguments &arguments) { *arguments.status = 2; }},
    {"fault", [](const Arguments &) { fault = IllegalAddress; }},
    {"abort",
     [](const Arguments &) {
       std::fputs("Memory access fault by GPU node-1\n", stderr);
       std::abort();
     }},
    {"hang", [](const Arguments &) { pause(); }},
};

static Error enqueue(std::function<void()> work, double gapUs = 0) {
  if (capturing) {
    capturing->push_back(std::move(work));
    return Success;
  }
  clockUs += gapUs;
  work();
  return Success;
}

const char *getErrorName(int error) {
  return error == NotFound         ? "NotFound"
         : error == OutOfMemory    ? "OutOfMemory"
         : error == IllegalAddress ? "IllegalAddress"
                                   : "OtherError";
}

Error allocate(void **pointer, size_t sizeBytes) {
  if (capturing || sizeBytes == 0)
    return InvalidValue;
  if (sizeBytes > (1 << 30))
    return OutOfMemory;
  *pointer = std::aligned_alloc(256, (sizeBytes + 255) / 256 * 256);
  allocations[static_cast<char *>(*pointer)] = sizeBytes;
  return Success;
}

Error release(void *pointer) {
  if (!allocations.erase(static_cast<char *>(pointer)))
    std::abort();
  std::free(pointer);
  return Success;
}

bool isDeviceMemory(const void *pointer, size_t sizeBytes) {
  const auto *begin = static_cast<const char *>(pointer);
  auto it = allocations.lower_bound(begin);
  return it != allocations.end() && begin + sizeBytes <= it->first + it->second;
}

Error copy(void *target, const void *source, size_t sizeBytes,
           bool targetIsOnDevice, bool sourceIsOnDevice) {
  if (isDeviceMemory(target, sizeBytes) != targetIsOnDevice ||
      isDeviceMemory(source, sizeBytes) != sourceIsOnDevice)
    return InvalidValue;
  return enqueue([=] { std::memcpy(target, source, sizeBytes); });
}

Error fill(void *target, uint32_t pattern, size_t patternBytes, size_t count) {
  if (!isDeviceMemory(target, patternBytes * count))
    return InvalidValue;
  return enqueue([=] {
    for (size_t i = 0; i < count; ++i)
      std::memcpy(static_cast<char *>(target) + i * patternBytes, &pattern,
                  patternBytes);
    if (patternBytes * count >= cacheBytes)
      cache.clear();
  });
}

Error findKernel(void **kernel, const char *name) {
  auto it = kernels.find(name);
  if (it == kernels.end())
    return NotFound;
  *kernel = &it->second;
  return Success;
}

Error launch(void *kernel, uint64_t numThreads, void **arguments) {
  auto pointer = [&](int index) {
    return *static_cast<float **>(arguments[index]);
  };
  Arguments values = {pointer(0), pointer(1), pointer(2),
                      *static_cast<uint32_t **>(arguments[3]),
                      *static_cast<int32_t *>(arguments[4])};
  size_t sizeBytes = values.count * sizeof(float);
  for (int index : {0, 1, 2})
    if (numThreads < uint64_t(values.count) ||
        !isDeviceMemory(pointer(index), sizeBytes))
      return InvalidValue;

  auto work = [=] {
    bool isCached = std::ranges::count(cache, values.weights);
    if (!isCached)
      cache.push_back(values.weights);
    if (cache.size() * sizeBytes > cacheBytes)
      cache.pop_front();
    clockUs += isCached ? 5 : 7;
    (*static_cast<Kernel *>(kernel))(values);
  };
  return enqueue(work, /*gapUs=*/4);
}

Error synchronize() { return capturing ? CaptureUnsupported : fault; }

void *createEvent() { return new double(-1); }

Error destroyEvent(void *event) {
  delete static_cast<double *>(event);
  return Success;
}

Error record(void *event) {
  *static_cast<double *>(event) = clockUs;
  return capturing ? CaptureUnsupported : Success;
}

Error getElapsedMs(float *milliseconds, void *start, void *stop) {
  double startUs = *static_cast<double *>(start);
  double stopUs = *static_cast<double *>(stop);
  *milliseconds = (stopUs - startUs) / 1000;
  return startUs < 0 || stopUs < 0 ? InvalidHandle : Success;
}

Error beginCapture() {
  if (capturing)
    return CaptureUnsupported;
  capturing = new Graph;
  return Success;
}

Graph *endCapture() { return std::exchange(capturing, nullptr); }

Error replay(const Graph &graph) {
  for (const auto &work : graph)
    work();
  return Success;
}

} // namespace fake
