//===- Buffers.cpp - HIP's allocations, copies and fills ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <cstring>

using namespace autosched::emulator;

AUTOSCHED_HIP_EXPORT int hipMalloc(uintptr_t *pointer, size_t size) {
  return withDevice([&](Device &device) {
    if (size == 0 || !pointer)
      return giveResult(pointer, 0);
    uint64_t capacity = device.getCapacityBytes(),
             used = device.memory.getUsedBytes();
    bool fits = size <= capacity && used <= capacity - size;
    if (const Allocation *allocation =
            fits ? device.memory.allocate(size) : nullptr)
      return giveResult(pointer, allocation->address);
    return fail(Code::OutOfMemory,
                "cannot allocate {0} bytes: {1} of {2} are in use", size, used,
                capacity);
  });
}

AUTOSCHED_HIP_EXPORT int hipFree(uintptr_t pointer) {
  return withDevice([&](Device &device) -> Status {
    if (pointer && !device.memory.release(pointer))
      return fail(Code::InvalidValue, "no allocation starts at {0:x}", pointer);
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipMemGetInfo(size_t *freeBytes, size_t *totalBytes) {
  return withDevice([&](Device &device) {
    uint64_t capacity = device.getCapacityBytes();
    Status status = giveResult(totalBytes, capacity);
    if (status.failed())
      return status;
    return giveResult(
        freeBytes, capacity - std::min(capacity, device.memory.getUsedBytes()));
  });
}

static bool isOnDevice(uintptr_t pointer) { return pointer >= kernargAddress; }

/// Finds the bytes at a device pointer, or at a host pointer.
static Status locate(const Device &device, uintptr_t pointer, size_t size,
                     bool onDevice, uint8_t *&bytes) {
  if (!onDevice) {
    if (!pointer || isOnDevice(pointer))
      return fail(Code::InvalidValue, "{0:x} is not a host address", pointer);
    bytes = reinterpret_cast<uint8_t *>(pointer);
    return {};
  }
  const Allocation *allocation = device.memory.find(pointer, size);
  if (!allocation)
    return fail(Code::InvalidValue,
                "cannot access {0} bytes at device address {1:x}, {2}", size,
                pointer, device.memory.describe(pointer));
  bytes = allocation->at(pointer);
  return {};
}

/// The values of `hipMemcpyKind`.
enum CopyKind {
  HostToHost,
  HostToDevice,
  DeviceToHost,
  DeviceToDevice,
  Inferred
};

static Status copy(Device &device, uintptr_t to, uintptr_t from, size_t size,
                   int kind) {
  if (kind < HostToHost || kind > Inferred)
    return fail(Code::InvalidValue, "unknown kind of copy {0}", kind);
  if (size == 0)
    return {};
  bool toDevice = kind == Inferred ? isOnDevice(to) : kind & HostToDevice;
  bool fromDevice = kind == Inferred ? isOnDevice(from) : kind & DeviceToHost;
  uint8_t *target = nullptr, *source = nullptr;
  Status status = locate(device, to, size, toDevice, target);
  if (!status.failed())
    status = locate(device, from, size, fromDevice, source);
  if (status.failed())
    return status;
  std::memmove(target, source, size);
  device.memory.copyWritten(to, from, size);
  if (toDevice && fromDevice)
    device.nowUs += Device::launchUs;
  return {};
}

AUTOSCHED_HIP_EXPORT int hipMemcpyAsync(uintptr_t to, uintptr_t from,
                                        size_t size, int kind, void *stream) {
  return withDevice([&](Device &device) {
    return device.submit(stream, [=](Device &device) {
      return copy(device, to, from, size, kind);
    });
  });
}

AUTOSCHED_HIP_EXPORT int hipMemcpy(uintptr_t to, uintptr_t from, size_t size,
                                   int kind) {
  return hipMemcpyAsync(to, from, size, kind, nullptr);
}

template <typename T>
static int fill(uintptr_t pointer, T value, size_t count, void *stream) {
  Command command = [=](Device &device) -> Status {
    if (count == 0)
      return {};
    uint8_t *bytes = nullptr;
    size_t size = llvm::SaturatingMultiply(count, sizeof(T));
    Status status = locate(device, pointer, size, /*onDevice=*/true, bytes);
    for (size_t offset = 0; bytes && offset < size; offset += sizeof(T))
      std::memcpy(bytes + offset, &value, sizeof(T));
    device.memory.markWritten(pointer, size);
    return status;
  };
  return withDevice(
      [&](Device &device) { return device.submit(stream, command); });
}

AUTOSCHED_HIP_EXPORT int hipMemset(uintptr_t pointer, int value, size_t size) {
  return fill<uint8_t>(pointer, value, size, nullptr);
}

AUTOSCHED_HIP_EXPORT int hipMemsetD8Async(uintptr_t pointer, uint8_t value,
                                          size_t count, void *stream) {
  return fill(pointer, value, count, stream);
}

AUTOSCHED_HIP_EXPORT int hipMemsetD16Async(uintptr_t pointer, uint16_t value,
                                           size_t count, void *stream) {
  return fill(pointer, value, count, stream);
}

AUTOSCHED_HIP_EXPORT int hipMemsetD32Async(uintptr_t pointer, int value,
                                           size_t count, void *stream) {
  return fill(pointer, value, count, stream);
}
