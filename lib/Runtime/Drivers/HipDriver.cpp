//===- HipDriver.cpp - HIP from version 5.3, and the emulator behind it ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AmdCard.h"
#include "CodeObject.h"
#include "HipLibrary.h"
#include "autosched/Emulator/Emulator.h"
#include "autosched/Runtime/ChildProcess.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>

// A test defines this to check each entry against HIP's own header.
#ifndef AUTOSCHED_HIP_ENTRY
#define AUTOSCHED_HIP_ENTRY(entry, name) entry, #name
#endif

/// Finds a function of Emulator.h, or null if the library is a real HIP.
#define AUTOSCHED_FIND(library, name) (library).find<decltype(name)>(#name)

namespace autosched::runtime {

namespace {
// The values of hip_runtime_api.h, which have not changed since HIP 5.0.
enum DeviceAttribute {
  ClockRate = 5,
  L2CacheSize = 19,
  MaxThreadsPerBlock = 56,
  MultiprocessorCount = 63,
  MaxRegistersPerBlock = 71,
  MaxSharedMemoryPerBlock = 74,
  WarpSize = 87,
};
enum CopyKind { HostToDevice = 1, DeviceToHost, DeviceToDevice, Inferred };
constexpr unsigned hostMallocMapped = 2, hostMallocCoherent = 0x4000'0000;

struct KernelNodeParams {
  std::array<uint32_t, 3> blockDim;
  void **extra;
  KernelHandle func;
  std::array<uint32_t, 3> gridDim;
  void **kernelParams;
  uint32_t sharedMemBytes;
};

/// Offsets into hipDeviceProp_t, the only source of the chip's name. The
/// device's name is at 0.
struct PropertiesLayout {
  size_t gcnArchName;
  size_t totalGlobalMem;
};
constexpr PropertiesLayout hip5Layout = {396, 256};
constexpr PropertiesLayout hip6Layout = {1160, 288};
constexpr size_t maxPropertiesBytes = 4096;

class HipDriver final : public VendorDriver {
public:
  Status open(const DriverOptions &options);

  Status bindThread() override { return call(setDevice, device); }
  std::optional<intptr_t> getThreadBinding() override {
    Result<int> current = query(getDevice);
    if (!current || *current == device)
      return std::nullopt;
    return *current;
  }
  void restoreThreadBinding(intptr_t binding) override {
    (void)call(setDevice, binding);
  }

  Status upload(DevicePointer target, const void *source, uint64_t sizeBytes,
                StreamHandle stream) override {
    AUTOSCHED_TRY(
        transfer(toAddress(target), source, sizeBytes, HostToDevice, stream));
    return synchronize(stream);
  }
  Status download(void *target, DevicePointer source, uint64_t sizeBytes,
                  StreamHandle stream) override {
    AUTOSCHED_TRY(
        transfer(target, toAddress(source), sizeBytes, DeviceToHost, stream));
    return synchronize(stream);
  }
  Status copy(DevicePointer target, DevicePointer source, uint64_t sizeBytes,
              StreamHandle stream) override {
    return transfer(toAddress(target), toAddress(source), sizeBytes,
                    DeviceToDevice, stream);
  }
  Status copyAnywhere(void *target, const void *source, uint64_t sizeBytes,
                      StreamHandle stream) override {
    return transfer(target, source, sizeBytes, Inferred, stream);
  }

  Result<ModuleHandle> loadModule(std::string_view codeObject) override;
  using VendorDriver::release;
  void release(ModuleHandle module) override;

  Result<EventHandle> createEvent() override { return query(eventCreate); }

  void markUnwritten(DevicePointer pointer, uint64_t sizeBytes) override {
    if (auto *mark = AUTOSCHED_FIND(loaded, autoschedEmulatorMarkUnwritten))
      mark(pointer, sizeBytes);
  }
  std::vector<KernelCounters> takeCounters() override;

private:
  static void *toAddress(DevicePointer pointer) {
    return reinterpret_cast<void *>(pointer);
  }
  Status transfer(void *target, const void *source, uint64_t sizeBytes,
                  CopyKind kind, StreamHandle stream) {
    return sizeBytes
               ? call(memcpyAsync, target, source, sizeBytes, kind, stream)
               : Status();
  }

  Status start(const DriverOptions &options);
  Status bindEntries(VendorLibrary &library);
  Status startEmulator(VendorLibrary &library, const std::string &chip);
  bool countsWgps(std::string_view chip) const;
  Status queryDevice(int ordinal) override;
  std::string describeError(int code) const override;
  unsigned getMappedMemoryFlags() const override {
    return hostMallocMapped | hostMallocCoherent;
  }
  Result<GraphNode> addNode(GraphTemplate graph,
                            std::span<const GraphNode> after,
                            const KernelLaunch &launch) override {
    KernelNodeParams node = {.blockDim = launch.block,
                             .func = launch.kernel,
                             .gridDim = launch.grid,
                             .kernelParams = launch.arguments,
                             .sharedMemBytes = launch.dynamicLdsBytes};
    return query(graphAddKernelNode, graph,
                 after.empty() ? nullptr : after.data(), after.size(), &node);
  }
  Result<GraphHandle> instantiate(GraphTemplate graph) override {
    return query(graphInstantiate, graph, nullptr, nullptr, 0);
  }

  VendorLibrary loaded;
  int device = 0;
  std::string runtimeVersion;
  PropertiesLayout layout = hip6Layout;
  /// HIP reads a module's image until the module is unloaded.
  std::map<ModuleHandle, std::vector<char>> images;
  std::mutex imagesMutex;

  const char *(*getErrorName)(int) = nullptr;
  /// Null unless this is the emulator.
  decltype(autoschedEmulatorGetLastError) *getEmulatorError = nullptr;
  /// Null unless this driver has chosen the emulator's chip.
  Entry<const char *> selectChip;
  Entry<unsigned> init;
  Entry<int *> runtimeGetVersion;
  Entry<int> setDevice;
  Entry<int *> getDevice;
  Entry<void *, int> getDeviceProperties;
  Entry<void *, const void *, size_t, int, StreamHandle> memcpyAsync;
  Entry<ModuleHandle *, const void *> moduleLoadData;
  Entry<EventHandle *> eventCreate;
  Entry<GraphHandle *, GraphTemplate, void **, char *, size_t> graphInstantiate;
};
} // namespace

static Result<VendorLibrary> openLibrary(const DriverOptions &options) {
  if (options.kind != DriverKind::Emulator)
    return openHipLibrary(options.library);
  if (!options.library.empty())
    return VendorLibrary::open({options.library});
  Result<std::string> path = findInstalledFile("lib/libAutoschedEmulator.so");
  AUTOSCHED_TRY(path);
  return VendorLibrary::open({*path});
}

Status HipDriver::bindEntries(VendorLibrary &library) {
  getErrorName = library.find<const char *(int)>("hipGetErrorName");
  library.bindIfPresent(AUTOSCHED_HIP_ENTRY(getLastError, hipGetLastError));
  library.bind(AUTOSCHED_HIP_ENTRY(init, hipInit));
  library.bind(AUTOSCHED_HIP_ENTRY(runtimeGetVersion, hipRuntimeGetVersion));
  library.bind(AUTOSCHED_HIP_ENTRY(deviceGetCount, hipGetDeviceCount));
  library.bind(AUTOSCHED_HIP_ENTRY(deviceSynchronize, hipDeviceSynchronize));
  library.bind(AUTOSCHED_HIP_ENTRY(setDevice, hipSetDevice));
  library.bindIfPresent(AUTOSCHED_HIP_ENTRY(getDevice, hipGetDevice));
  library.bind(AUTOSCHED_HIP_ENTRY(deviceGetAttribute, hipDeviceGetAttribute));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(deviceGetPciBusId, hipDeviceGetPCIBusId));
  // The plain symbol fills the old layout in every version.
  if (!library.bindIfPresent(AUTOSCHED_HIP_ENTRY(
          getDeviceProperties, hipGetDevicePropertiesR0600))) {
    library.bind(
        AUTOSCHED_HIP_ENTRY(getDeviceProperties, hipGetDeviceProperties));
    layout = hip5Layout;
  }
  library.bind(AUTOSCHED_HIP_ENTRY(memAlloc, hipMalloc));
  library.bind(AUTOSCHED_HIP_ENTRY(memFree, hipFree));
  library.bind(AUTOSCHED_HIP_ENTRY(hostAlloc, hipHostMalloc));
  library.bind(
      AUTOSCHED_HIP_ENTRY(hostGetDevicePointer, hipHostGetDevicePointer));
  library.bind(AUTOSCHED_HIP_ENTRY(hostFree, hipHostFree));
  library.bind(AUTOSCHED_HIP_ENTRY(memcpyAsync, hipMemcpyAsync));
  library.bind(AUTOSCHED_HIP_ENTRY(memsetD8, hipMemsetD8Async));
  library.bind(AUTOSCHED_HIP_ENTRY(memsetD16, hipMemsetD16Async));
  library.bind(AUTOSCHED_HIP_ENTRY(memsetD32, hipMemsetD32Async));
  library.bind(AUTOSCHED_HIP_ENTRY(moduleLoadData, hipModuleLoadData));
  library.bind(AUTOSCHED_HIP_ENTRY(moduleUnload, hipModuleUnload));
  library.bind(AUTOSCHED_HIP_ENTRY(moduleGetFunction, hipModuleGetFunction));
  library.bind(AUTOSCHED_HIP_ENTRY(launchKernel, hipModuleLaunchKernel));
  library.bind(AUTOSCHED_HIP_ENTRY(streamCreate, hipStreamCreateWithFlags));
  library.bind(AUTOSCHED_HIP_ENTRY(streamDestroy, hipStreamDestroy));
  library.bind(AUTOSCHED_HIP_ENTRY(streamSynchronize, hipStreamSynchronize));
  library.bind(AUTOSCHED_HIP_ENTRY(streamWaitEvent, hipStreamWaitEvent));
  library.bind(AUTOSCHED_HIP_ENTRY(eventCreate, hipEventCreate));
  library.bind(AUTOSCHED_HIP_ENTRY(eventDestroy, hipEventDestroy));
  library.bind(AUTOSCHED_HIP_ENTRY(eventRecord, hipEventRecord));
  library.bind(AUTOSCHED_HIP_ENTRY(eventSynchronize, hipEventSynchronize));
  library.bind(AUTOSCHED_HIP_ENTRY(eventElapsedTime, hipEventElapsedTime));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(streamBeginCapture, hipStreamBeginCapture));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(streamEndCapture, hipStreamEndCapture));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(graphInstantiate, hipGraphInstantiate));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(streamIsCapturing, hipStreamIsCapturing));
  library.bindIfPresent(AUTOSCHED_HIP_ENTRY(graphCreate, hipGraphCreate));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(graphAddKernelNode, hipGraphAddKernelNode));
  library.bindIfPresent(AUTOSCHED_HIP_ENTRY(graphDestroy, hipGraphDestroy));
  library.bindIfPresent(
      AUTOSCHED_HIP_ENTRY(graphExecDestroy, hipGraphExecDestroy));
  library.bindIfPresent(AUTOSCHED_HIP_ENTRY(graphLaunch, hipGraphLaunch));
  return library.checkComplete();
}

Status HipDriver::startEmulator(VendorLibrary &library,
                                const std::string &chip) {
  library.bind(selectChip, "autoschedEmulatorSelectChip");
  return call(selectChip, chip.empty() ? "gfx803" : chip.c_str());
}

Status HipDriver::open(const DriverOptions &options) {
  Result<VendorLibrary> library = openLibrary(options);
  AUTOSCHED_TRY(library);
  loaded = *library;
  AUTOSCHED_TRY(bindEntries(loaded));
  Status started = start(options);
  if (started || options.kind == DriverKind::Emulator)
    return started;
  return Failure{concat(started.message(), " (this HIP is ", loaded.getPath(),
                        "; AUTOSCHED_HIP_LIBRARY chooses another)"),
                 started.failure().kind};
}

Status HipDriver::start(const DriverOptions &options) {
  // Known by its symbols, so that under no name does it pass for a real GPU.
  getEmulatorError = AUTOSCHED_FIND(loaded, autoschedEmulatorGetLastError);
  if (options.kind == DriverKind::Emulator)
    AUTOSCHED_TRY(startEmulator(loaded, options.chip));
  if (auto *enable = AUTOSCHED_FIND(loaded, autoschedEmulatorCheckHazards);
      enable && options.checksHazards)
    enable(true);
  if (auto *enable = AUTOSCHED_FIND(loaded, autoschedEmulatorCountEvents);
      enable && options.countsEvents)
    enable(true);

  Result<int> version = query(runtimeGetVersion);
  AUTOSCHED_TRY(version);
  runtimeVersion = concat("HIP ", *version / 10'000'000, ".",
                          *version / 100'000 % 100, ".", *version % 100'000);
  // comgr reads code objects of version 5 since its commit e440094.
  if (*version < 50'300'000 && !getEmulatorError)
    return fail(
        runtimeVersion,
        " is too old to load the kernels: version 5.3 or later is needed");

  // Counting comes first, since without a GPU hipInit gives a misleading error.
  if (Result<int> count = query(deviceGetCount);
      !count && count.failure().kind == FailureKind::NoDevice)
    return Failure{concat("no AMD GPU found by ", runtimeVersion),
                   FailureKind::NoDevice};
  Result<int> ordinal = chooseDevice(options);
  AUTOSCHED_TRY(ordinal);
  device = *ordinal;
  AUTOSCHED_TRY(call(init, 0));
  return options.bindsThread ? bindThread() : Status();
}

/// Whether HIP counts pairs of CUs. The emulator has no switch for that.
bool HipDriver::countsWgps(std::string_view chip) const {
  const char *mode =
      getEmulatorError ? nullptr : std::getenv("GPU_ENABLE_WGP_MODE");
  if (mode && std::strcmp(mode, "true") != 0 &&
      std::strtol(mode, nullptr, 10) == 0)
    return false;
  return chip.starts_with("gfx10") || chip.starts_with("gfx11") ||
         chip.starts_with("gfx120");
}

Status HipDriver::queryDevice(int ordinal) {
  alignas(8) char raw[maxPropertiesBytes] = {};
  AUTOSCHED_TRY(call(getDeviceProperties, raw, ordinal));
  auto getString = [&](size_t offset) {
    return std::string(raw + offset, strnlen(raw + offset, 256));
  };
  std::string target = getString(layout.gcnArchName);
  if (!target.starts_with("gfx"))
    return fail("device ", ordinal, " is not an AMD GPU");

  auto get = [&](int attribute) { return getAttribute(attribute, ordinal); };
  properties = {
      .driver = getEmulatorError ? DriverKind::Emulator : DriverKind::Hip,
      .chip = target.substr(0, target.find(':')),
      .name = getString(0),
      .runtimeVersion = runtimeVersion,
      .computeUnits = get(MultiprocessorCount) * (countsWgps(target) ? 2 : 1),
      .waveSize = get(WarpSize),
      .maxThreadsPerWorkgroup = get(MaxThreadsPerBlock),
      .ldsBytesPerWorkgroup = get(MaxSharedMemoryPerBlock),
      .clockKHz = get(ClockRate),
      .registersPerWorkgroup = get(MaxRegistersPerBlock),
      .l2CacheBytes = get(L2CacheSize),
  };
  std::memcpy(&properties.memoryBytes, raw + layout.totalGlobalMem,
              sizeof(properties.memoryBytes));
  return {};
}

std::string HipDriver::describeError(int code) const {
  const char *name = getErrorName ? getErrorName(code) : nullptr;
  std::string text = name ? name : concat("error ", code);
  if (getEmulatorError && *getEmulatorError())
    return concat(getEmulatorError(), " (", text, ")");
  return text;
}

Result<ModuleHandle> HipDriver::loadModule(std::string_view codeObject) {
  AUTOSCHED_TRY(checkLoadable(codeObject, selectChip.function != nullptr));
  // A process has one emulator, which another driver may have made another
  // chip.
  if (selectChip.function)
    AUTOSCHED_TRY(call(selectChip, properties.chip.c_str()));
  std::vector<char> image(codeObject.begin(), codeObject.end());
  Result<ModuleHandle> module = query(moduleLoadData, image.data());
  AUTOSCHED_TRY(module);
  std::lock_guard lock(imagesMutex);
  images[*module] = std::move(image);
  return module;
}

std::vector<KernelCounters> HipDriver::takeCounters() {
  std::vector<KernelCounters> kernels;
  auto receive = [](void *list, const char *kernel,
                    const emulator::Counters *counters) {
    static_cast<decltype(kernels) *>(list)->push_back({kernel, *counters});
  };
  if (auto *take = AUTOSCHED_FIND(loaded, autoschedEmulatorTakeCounters))
    take(receive, &kernels);
  return kernels;
}

void HipDriver::release(ModuleHandle module) {
  std::lock_guard lock(imagesMutex);
  VendorDriver::release(module);
  images.erase(module);
}

Result<std::unique_ptr<Driver>> openHipDriver(const DriverOptions &options) {
  auto driver = std::make_unique<HipDriver>();
  Status status = driver->open(options);
  if (status)
    return driver;
  if (options.kind != DriverKind::Emulator &&
      status.failure().kind != FailureKind::WrongChip)
    if (std::optional<std::string> card = describeAmdCard())
      return fail(status.message(), "; ", *card);
  return status.failure();
}

} // namespace autosched::runtime
