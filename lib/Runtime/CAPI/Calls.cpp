//===- Calls.cpp - Attaches, calls and times a model, from C --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wrappers.h"

#include <algorithm>

using namespace autosched::runtime;

static_assert(AutoschedDriverEmulator == int(DriverKind::Emulator));

AutoschedStatus autoschedModelInferResultShape(AutoschedModel *model,
                                               const AutoschedTensor *inputs,
                                               size_t numInputs, size_t index,
                                               int64_t *shape) {
  return withModel(model, [&]() -> Status {
    auto views = unwrap(inputs, numInputs);
    AUTOSCHED_TRY(views);
    Result<TensorSpec> type = model->inferResult(*views, index);
    AUTOSCHED_TRY(type);
    AUTOSCHED_TRY(require(shape || type->shape.empty()));
    std::ranges::copy(type->shape, shape);
    return {};
  });
}

static Result<DriverOptions> unwrap(const AutoschedDeviceOptions *options) {
  AutoschedDeviceOptions given = options ? *options : AutoschedDeviceOptions();
  if (unsigned(given.driver) > AutoschedDriverEmulator)
    return refuse("driver ", int(given.driver), " is unknown");
  DriverOptions driver{.kind = DriverKind(given.driver),
                       .library = given.library ? given.library : "",
                       .checksHazards = given.checksHazards};
  if (given.hasOrdinal)
    driver.ordinal = given.ordinal;
  return driver;
}

AutoschedStatus autoschedModelAttach(AutoschedModel *model,
                                     const AutoschedDeviceOptions *options) {
  return withModel(model, [&]() -> Status {
    Result<DriverOptions> driver = unwrap(options);
    AUTOSCHED_TRY(driver);
    return model->attach(*driver, options && options->defersAssertions);
  });
}

AutoschedStatus autoschedDescribeGpu(const AutoschedDeviceOptions *options,
                                     const char **description) {
  static thread_local std::string text;
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(description));
    Result<DriverOptions> wanted = unwrap(options);
    AUTOSCHED_TRY(wanted);
    wanted->bindsThread = false;
    Result<std::unique_ptr<Driver>> driver = openDriver(*wanted);
    AUTOSCHED_TRY(driver);
    const DeviceProperties &gpu = (*driver)->getProperties();
    text =
        concat(gpu.chip, ",", gpu.computeUnits, ",", gpu.maxThreadsPerWorkgroup,
               ",", gpu.ldsBytesPerWorkgroup, ",", gpu.name);
    *description = text.c_str();
    return {};
  });
}

AutoschedStatus autoschedModelGetDevice(AutoschedModel *model,
                                        AutoschedDeviceInfo *info) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(info));
    Result<std::shared_ptr<Driver>> driver = model->getDriver();
    AUTOSCHED_TRY(driver);
    const DeviceProperties &device = (*driver)->getProperties();
    *info = {AutoschedDriver(device.driver), device.ordinals.front(),
             device.name.c_str(), device.chip.c_str(),
             device.runtimeVersion.c_str()};
    return {};
  });
}

AutoschedStatus autoschedModelSetParameter(AutoschedModel *model, size_t index,
                                           const AutoschedTensor *value,
                                           AutoschedStream stream) {
  return withModel(model, [&]() -> Status {
    auto views = unwrap(value, 1);
    AUTOSCHED_TRY(views);
    return model->setParameter(index, views->front(), unwrap(stream));
  });
}

AutoschedStatus
autoschedModelReadParameter(AutoschedModel *model, size_t index,
                            void (*receive)(const AutoschedTensor *, void *),
                            void *context) {
  SavedParameter value;
  AutoschedStatus status = withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(receive));
    Result<SavedParameter> read = model->readParameter(index);
    AUTOSCHED_TRY(read);
    value = std::move(*read);
    return {};
  });
  if (status != AutoschedSuccess)
    return status;
  const auto &[elementType, shape] = value.spec;
  AutoschedTensor tensor = {
      {AutoschedElementType(elementType), shape.size(), shape.data()},
      value.bytes.data(),
      /*isOnDevice=*/false};
  receive(&tensor, context);
  return status;
}

AutoschedStatus autoschedModelInferWorkspaceSize(AutoschedModel *model,
                                                 const AutoschedTensor *inputs,
                                                 size_t numInputs,
                                                 size_t *sizeBytes) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(sizeBytes));
    auto views = unwrap(inputs, numInputs);
    AUTOSCHED_TRY(views);
    Result<CallSizes> sizes = model->inferSizes(*views);
    AUTOSCHED_TRY(sizes);
    *sizeBytes = sizes->workspaceBytes;
    return {};
  });
}

static AutoschedStatus call(AutoschedModel *model,
                            const AutoschedTensor *inputs, size_t numInputs,
                            const AutoschedTensor *results, size_t numResults,
                            std::optional<Operand> workspace,
                            AutoschedStream stream) {
  return withModel(model, [&]() -> Status {
    auto inputViews = unwrap(inputs, numInputs);
    AUTOSCHED_TRY(inputViews);
    auto resultViews = unwrap(results, numResults);
    AUTOSCHED_TRY(resultViews);
    return model->call(*inputViews, *resultViews, workspace, unwrap(stream));
  });
}

AutoschedStatus autoschedModelCall(AutoschedModel *model,
                                   const AutoschedTensor *inputs,
                                   size_t numInputs,
                                   const AutoschedTensor *results,
                                   size_t numResults, AutoschedStream stream) {
  return call(model, inputs, numInputs, results, numResults, std::nullopt,
              stream);
}

AutoschedStatus autoschedModelCallWithWorkspace(
    AutoschedModel *model, const AutoschedTensor *inputs, size_t numInputs,
    const AutoschedTensor *results, size_t numResults, void *workspace,
    size_t sizeBytes, AutoschedStream stream) {
  return call(model, inputs, numInputs, results, numResults,
              Operand{workspace, sizeBytes, /*isOnDevice=*/true}, stream);
}

AutoschedStatus autoschedModelObserveSteps(AutoschedModel *model,
                                           void (*observe)(const char *,
                                                           void *),
                                           void *context) {
  return withModel(model, [&] {
    model->observer = {observe, context};
    return Status();
  });
}

AutoschedStatus autoschedModelSynchronize(AutoschedModel *model) {
  return withModel(model, [&] { return model->synchronize(); });
}

static TimingOptions unwrap(const AutoschedBenchmarkOptions &given) {
  TimingOptions options{.rotateParameters = given.rotateParameters};
  if (given.budgetMs != 0)
    options.budgetMs = given.budgetMs;
  if (given.samples)
    options.samples = given.samples;
  if (given.callsPerGraph)
    options.callsPerGraph = given.callsPerGraph;
  return options;
}

AutoschedStatus
autoschedModelBenchmark(AutoschedModel *model, const AutoschedTensor *inputs,
                        size_t numInputs, AutoschedStream stream,
                        const AutoschedBenchmarkOptions *options,
                        AutoschedTiming *timing) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(timing));
    auto views = unwrap(inputs, inputs ? numInputs : 0);
    AUTOSCHED_TRY(views);
    Result<Timing> time = model->benchmark(
        inputs ? std::optional<std::span<const TensorView>>(*views)
               : std::nullopt,
        unwrap(stream), options ? unwrap(*options) : TimingOptions());
    AUTOSCHED_TRY(time);
    *timing = {.isEmulated = time->source == TimeSource::Emulated,
               .meanUs = time->meanUs,
               .stddevUs = time->stddevUs,
               .medianUs = time->medianUs,
               .minUs = time->minUs,
               .samples = time->samples,
               .warmupSamples = time->warmupSamples,
               .callsPerGraph = time->callsPerGraph,
               .usedGraph = time->usedGraph};
    return {};
  });
}
