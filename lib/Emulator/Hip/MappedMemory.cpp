//===- MappedMemory.cpp - HIP's host memory that kernels can reach --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// It is an allocation of the device, whose storage the host is shown.
//
//===----------------------------------------------------------------------===//

#include "Device.h"

using namespace autosched::emulator;

AUTOSCHED_HIP_EXPORT int hipHostMalloc(void **pointer, size_t size, unsigned) {
  return withDevice([&](Device &device) {
    if (size == 0 || !pointer)
      return giveResult(pointer, nullptr);
    const Allocation *allocation = device.memory.allocate(size);
    if (!allocation)
      return fail(Code::OutOfMemory, "cannot allocate {0} bytes", size);
    // The host's writes cannot be followed.
    device.memory.markWritten(allocation->address, size);
    return giveResult(pointer, allocation->bytes.get());
  });
}

static int
withMapped(const uint8_t *pointer,
           llvm::function_ref<Status(Device &, uint64_t address)> body) {
  return withDevice([&](Device &device) {
    const Allocation *allocation = device.memory.findByHost(pointer);
    if (!allocation)
      return fail(Code::InvalidValue, "{0:x} is not in mapped memory",
                  uintptr_t(pointer));
    return body(device,
                allocation->address + (pointer - allocation->bytes.get()));
  });
}

AUTOSCHED_HIP_EXPORT int
hipHostGetDevicePointer(uintptr_t *result, const uint8_t *pointer, unsigned) {
  return withMapped(pointer, [&](Device &, uint64_t address) {
    return giveResult(result, address);
  });
}

AUTOSCHED_HIP_EXPORT int hipHostFree(const uint8_t *pointer) {
  return withMapped(pointer, [&](Device &device, uint64_t address) -> Status {
    if (!device.memory.release(address))
      return fail(Code::InvalidValue, "no allocation starts at {0:x}",
                  uintptr_t(pointer));
    return {};
  });
}
