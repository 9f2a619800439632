//===- Modules.cpp - HIP's modules and launches ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Device.h"

#include <cstring>

using namespace autosched::emulator;

AUTOSCHED_HIP_EXPORT int hipModuleLoadData(void **handle, const void *image) {
  return withDevice([&](Device &device) {
    if (!handle || !image)
      return fail(Code::InvalidValue, "an argument is null");
    auto module = std::make_shared<Module>(*device.chip, device.memory);
    Status status = module->code.load(*device.chip, image);
    if (!status.failed())
      *handle = device.modules.add(module);
    return status;
  });
}

AUTOSCHED_HIP_EXPORT int hipModuleUnload(void *handle) {
  return withDevice([&](Device &device) -> Status {
    std::shared_ptr<Module> module = device.modules.find(handle);
    if (!module)
      return badHandle("module");
    for (void *function : llvm::make_second_range(module->functionHandles))
      device.functions.erase(function);
    device.modules.erase(handle);
    return {};
  });
}

AUTOSCHED_HIP_EXPORT int hipModuleGetFunction(void **function, void *handle,
                                              const char *name) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Module> module = device.modules.find(handle);
    if (!module)
      return badHandle("module");
    for (const Kernel &kernel : module->code.getKernels()) {
      if (kernel.name != llvm::StringRef(name))
        continue;
      void *&known = module->functionHandles[&kernel];
      if (!known)
        known = device.functions.add(
            std::make_shared<Function>(Function{module, &kernel}));
      return giveResult(function, known);
    }
    return fail(Code::NotFound, "the code object has no kernel '{0}'",
                llvm::StringRef(name));
  });
}

AUTOSCHED_HIP_EXPORT int hipFuncGetAttribute(int *value, int attribute,
                                             void *handle) {
  enum { MaxThreads = 0, LdsBytes = 1, ScratchBytes = 3, Registers = 4 };
  return withDevice([&](Device &device) {
    std::shared_ptr<Function> function = device.functions.find(handle);
    if (!function)
      return badHandle("function");
    const Kernel &kernel = *function->kernel;
    switch (attribute) {
    case MaxThreads:
      return giveResult(value, kernel.maxThreads);
    case LdsBytes:
      return giveResult(value, kernel.descriptor.group_segment_fixed_size);
    case ScratchBytes:
      return giveResult(value, kernel.descriptor.private_segment_fixed_size);
    case Registers:
      return giveResult(value, kernel.vgprCount);
    default:
      return fail(Code::InvalidValue, "unknown function attribute {0}",
                  attribute);
    }
  });
}

/// Copies the arguments from one of HIP's two forms: a pointer to each, or the
/// list {1, buffer, 2, &size, 3}.
static Status packArguments(Launch &launch, void **pointers, void **extra) {
  const Kernel &kernel = *launch.kernel;
  auto hasMarker = [&](size_t index, uintptr_t marker) {
    return reinterpret_cast<uintptr_t>(extra[index]) == marker;
  };
  if (extra && (pointers || !hasMarker(0, 1) || !hasMarker(2, 2) ||
                !hasMarker(4, 3) || !extra[1] || !extra[3]))
    return fail(Code::InvalidValue,
                "the arguments of kernel '{0}' are in neither of HIP's forms",
                kernel.name);

  launch.arguments.resize(kernel.kernargBytes);
  for (auto [index, argument] : llvm::enumerate(kernel.arguments)) {
    if (argument.isHidden())
      continue;
    const void *value = pointers ? pointers[index] : nullptr;
    if (extra &&
        argument.offset + argument.size <= *static_cast<size_t *>(extra[3]))
      value = static_cast<char *>(extra[1]) + argument.offset;
    if (!value)
      return fail(Code::InvalidValue, "argument {0} of kernel '{1}' is missing",
                  index, kernel.name);
    std::memcpy(&launch.arguments[argument.offset], value, argument.size);
  }
  return {};
}

/// Runs a launch, and advances the clock as if each compute unit issued one
/// instruction in each cycle.
static Status run(Device &device, const Chip &chip, const Launch &launch) {
  Counters counters;
  Status status = launch.run(chip, device.memory, device.options, counters);
  if (status.failed() && device.abortsOnFault) {
    std::fprintf(stderr, "%s: %s\n",
                 status.code == Code::IllegalAddress
                     ? "Memory access fault by GPU node-1"
                     : "Queue error",
                 status.message.c_str());
    std::abort();
  }
  uint64_t instructions = counters[Counter::Instructions];
  device.instructionCount += instructions;
  device.nowUs += Device::launchUs +
                  double(instructions) / chip.computeUnits / chip.clockMHz;
  if (device.options.countsEvents)
    device.counters[launch.kernel->name] += counters;
  return status;
}

AUTOSCHED_HIP_EXPORT int
hipModuleLaunchKernel(void *handle, unsigned gridX, unsigned gridY,
                      unsigned gridZ, unsigned blockX, unsigned blockY,
                      unsigned blockZ, unsigned dynamicLdsBytes, void *stream,
                      void **pointers, void **extra) {
  return withDevice([&](Device &device) {
    std::shared_ptr<Function> function = device.functions.find(handle);
    if (!function)
      return badHandle("function");
    Launch launch = {function->kernel,
                     {gridX, gridY, gridZ},
                     {blockX, blockY, blockZ},
                     dynamicLdsBytes};
    Status status = launch.verify(function->module->chip);
    if (!status.failed())
      status = packArguments(launch, pointers, extra);
    if (status.failed())
      return status;
    return device.submit(stream, [function, launch](Device &device) {
      return run(device, function->module->chip, launch);
    });
  });
}

/// Its grid counts threads; the emulator needs whole workgroups.
AUTOSCHED_HIP_EXPORT int
hipExtModuleLaunchKernel(void *handle, unsigned threadsX, unsigned threadsY,
                         unsigned threadsZ, unsigned blockX, unsigned blockY,
                         unsigned blockZ, size_t dynamicLdsBytes, void *stream,
                         void **pointers, void **extra, void *start, void *stop,
                         unsigned) {
  // What does not divide gives an empty grid, which the launch refuses.
  auto divide = [](unsigned threads, unsigned block) {
    return block && threads % block == 0 ? threads / block : 0;
  };
  int code = start ? hipEventRecord(start, stream) : 0;
  if (!code)
    code = hipModuleLaunchKernel(
        handle, divide(threadsX, blockX), divide(threadsY, blockY),
        divide(threadsZ, blockZ), blockX, blockY, blockZ,
        std::min<size_t>(dynamicLdsBytes, UINT32_MAX), stream, pointers, extra);
  return code || !stop ? code : hipEventRecord(stop, stream);
}
