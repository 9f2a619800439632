//===- Device.cpp - Choosing and describing the device --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <cstring>
#include <unistd.h>

using namespace autosched::emulator;

int autosched::emulator::withDevice(llvm::function_ref<Status(Device &)> body) {
  return withState([&](Device &device) {
    return device.chip ? body(device)
                       : fail(Code::NoDevice,
                              "no chip has been selected for emulation");
  });
}

uint64_t Device::getCapacityBytes() const {
  uint64_t hostBytes =
      uint64_t(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
  return std::min(uint64_t(chip->memoryGiB) << 30, hostBytes / 2);
}

AUTOSCHED_HIP_EXPORT const char *hipGetErrorName(int code) {
  switch (Code(code)) {
  case Code::Success:
    return "hipSuccess";
  case Code::InvalidValue:
    return "hipErrorInvalidValue";
  case Code::OutOfMemory:
    return "hipErrorOutOfMemory";
  case Code::InvalidConfiguration:
    return "hipErrorInvalidConfiguration";
  case Code::NoDevice:
    return "hipErrorNoDevice";
  case Code::InvalidDevice:
    return "hipErrorInvalidDevice";
  case Code::InvalidImage:
    return "hipErrorInvalidImage";
  case Code::NoBinaryForGpu:
    return "hipErrorNoBinaryForGpu";
  case Code::InvalidHandle:
    return "hipErrorInvalidHandle";
  case Code::IllegalState:
    return "hipErrorIllegalState";
  case Code::NotFound:
    return "hipErrorNotFound";
  case Code::IllegalAddress:
    return "hipErrorIllegalAddress";
  case Code::LaunchTimeOut:
    return "hipErrorLaunchTimeOut";
  case Code::LaunchFailure:
    return "hipErrorLaunchFailure";
  case Code::StreamCaptureUnsupported:
    return "hipErrorStreamCaptureUnsupported";
  }
  return "hipErrorUnknown";
}

AUTOSCHED_HIP_EXPORT const char *hipGetErrorString(int code) {
  return hipGetErrorName(code);
}

/// Like `withDevice`, for an entry point that names the device by its number.
static int withOrdinal(int ordinal, llvm::function_ref<Status(Device &)> body) {
  return withDevice([&](Device &device) {
    return ordinal == 0
               ? body(device)
               : fail(Code::InvalidDevice, "there is no device {0}", ordinal);
  });
}

AUTOSCHED_HIP_EXPORT int hipDeviceSynchronize() {
  return withDevice([](Device &) { return Status(); });
}

/// With no GPU, HIP 5 fails here with another code than HIP 6.
AUTOSCHED_HIP_EXPORT int hipInit(unsigned) {
  int code = hipDeviceSynchronize();
  return AUTOSCHED_HIP_MAJOR == 5 && code == int(Code::NoDevice)
             ? int(Code::InvalidDevice)
             : code;
}

AUTOSCHED_HIP_EXPORT int hipRuntimeGetVersion(int *version) {
  constexpr int number = AUTOSCHED_HIP_MAJOR == 5 ? 50'200'000 : 60'300'000;
  return withState([&](Device &) { return giveResult(version, number); });
}

AUTOSCHED_HIP_EXPORT int hipGetDeviceCount(int *count) {
  if (count)
    *count = 0;
  return withDevice([&](Device &) { return giveResult(count, 1); });
}

AUTOSCHED_HIP_EXPORT int hipSetDevice(int ordinal) {
  return withOrdinal(ordinal, [](Device &) { return Status(); });
}

static std::string getDeviceName(const Chip &chip) {
  return "emulated " + chip.name.str();
}

AUTOSCHED_HIP_EXPORT int hipDeviceGetName(char *name, int length, int ordinal) {
  return withOrdinal(ordinal, [&](Device &device) -> Status {
    if (!name || length <= 0)
      return fail(Code::InvalidValue, "there is no room for the name");
    std::snprintf(name, length, "%s", getDeviceName(*device.chip).c_str());
    return {};
  });
}

static unsigned countMultiprocessors(const Chip &chip) {
  return chip.computeUnits / chip.family.unitsPerMultiprocessor;
}

/// Looks up a value of `hipDeviceAttribute_t`.
static std::optional<int> getAttribute(const Device &device, int attribute) {
  const Chip &chip = *device.chip;
  switch (attribute) {
  case 5: // ClockRate
    return chip.clockMHz * 1000;
  case 16: // Integrated
  case 19: // L2CacheSize
  case 59: // MemoryBusWidth
  case 60: // MemoryClockRate
    return 0;
  case 26: // MaxBlockDimX
  case 27: // MaxBlockDimY
  case 28: // MaxBlockDimZ
  case 56: // MaxThreadsPerBlock
    return maxWorkgroupSize;
  case 29: // MaxGridDimX
    return INT32_MAX;
  case 30: // MaxGridDimY
  case 31: // MaxGridDimZ
    return UINT16_MAX;
  case 57: // MaxThreadsPerMultiProcessor
    return chip.family.wavesPerUnit * chip.family.waveSize;
  case 63: // MultiprocessorCount
    return countMultiprocessors(chip);
  case 71: // MaxRegistersPerBlock
    return device.hidesRegisters ? 0 : 65536;
  case 74:    // MaxSharedMemoryPerBlock
  case 10002: // MaxSharedMemoryPerMultiprocessor
    return chip.family.ldsBytes;
  case 87: // WarpSize
    return chip.family.waveSize;
  default:
    return std::nullopt;
  }
}

AUTOSCHED_HIP_EXPORT int hipDeviceGetAttribute(int *value, int attribute,
                                               int ordinal) {
  return withOrdinal(ordinal, [&](Device &device) {
    std::optional<int> found = getAttribute(device, attribute);
    return found ? giveResult(value, device.hidesLimits ? 0 : *found)
                 : fail(Code::InvalidValue, "unknown device attribute {0}",
                        attribute);
  });
}

namespace {
/// The size of one version of `hipDeviceProp_t`, and offsets into it.
struct PropertiesLayout {
  size_t size, gcnArchName, totalGlobalMem, warpSize, multiProcessorCount;
};
} // namespace

static int getProperties(char *properties, int ordinal,
                         const PropertiesLayout &layout) {
  return withOrdinal(ordinal, [&](Device &device) -> Status {
    if (!properties)
      return fail(Code::InvalidValue, "there is no room for the properties");
    const Chip &chip = *device.chip;
    auto put = [&](size_t offset, auto value) {
      std::memcpy(properties + offset, &value, sizeof(value));
    };
    std::memset(properties, 0, layout.size);
    llvm::copy(getDeviceName(chip), properties);
    llvm::copy(chip.name.str() + chip.features.str(),
               properties + layout.gcnArchName);
    put(layout.totalGlobalMem, device.getCapacityBytes());
    put(layout.warpSize, chip.family.waveSize);
    put(layout.multiProcessorCount, countMultiprocessors(chip));
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipGetDeviceProperties(char *properties, int ordinal) {
  return getProperties(properties, ordinal, {792, 396, 256, 276, 336});
}

#if AUTOSCHED_HIP_MAJOR >= 6
AUTOSCHED_HIP_EXPORT int hipGetDevicePropertiesR0600(char *properties,
                                                     int ordinal) {
  return getProperties(properties, ordinal, {1472, 1160, 288, 308, 388});
}
#endif
