//===- CApi.cpp - The functions of autosched-c/Runtime.h ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Model/Model.h"
#include "autosched-c/Runtime.h"
#include "autosched/Runtime/Files.h"

#include <mutex>

using namespace autosched::runtime;

static_assert(AutoschedComplexF64 == int(ElementType::ComplexF64));
static_assert(AutoschedDriverEmulator == int(DriverKind::Emulator));
static_assert(AUTOSCHED_DYNAMIC == dynamicExtent);

struct AutoschedModel : Model {
  using Model::Model;
  std::mutex mutex;
};

struct AutoschedBuffer {
  std::shared_ptr<Driver> driver;
  DeviceMemory memory;
};

static thread_local std::string lastError;

static Failure refuse(std::string message) {
  return {std::move(message), FailureKind::InvalidArgument};
}

/// Runs the body of an entry point. Its plain errors become `fallback`.
static AutoschedStatus guard(auto body,
                             AutoschedStatus fallback = AutoschedError) {
  try {
    Status status = body();
    if (status)
      return AutoschedSuccess;
    lastError = status.message();
    switch (status.failure().kind) {
    case FailureKind::InvalidArgument:
      return AutoschedInvalidArgument;
    case FailureKind::NoDevice:
      return AutoschedNoDevice;
    case FailureKind::WrongChip:
      return AutoschedWrongChip;
    case FailureKind::AssertionFailed:
      return AutoschedAssertionFailed;
    default:
      return fallback;
    }
  } catch (const std::bad_alloc &) {
    lastError = "out of memory";
  } catch (const std::exception &exception) {
    lastError = exception.what();
  }
  return AutoschedError;
}

template <typename... Pointers>
static Status require(Pointers... pointers) {
  return (pointers && ...) ? Status() : refuse("a required pointer is null");
}

/// Like `guard`, and lets one thread at a time use `model`.
static AutoschedStatus withModel(AutoschedModel *model, auto body) {
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(model));
    std::lock_guard lock(model->mutex);
    return body();
  });
}

static StreamHandle unwrap(AutoschedStream stream) {
  return static_cast<StreamHandle>(stream);
}

static bool isKnown(AutoschedElementType type) {
  return unsigned(type) <= AutoschedComplexF64;
}

static Result<std::vector<TensorView>> unwrap(const AutoschedTensor *tensors,
                                              size_t count) {
  AUTOSCHED_TRY(require(tensors || !count));
  std::vector<TensorView> views;
  for (const auto &[type, data, isOnDevice] : std::span(tensors, count)) {
    if (!isKnown(type.elementType))
      return refuse(
          concat("element type ", int(type.elementType), " is unknown"));
    if (type.rank > maxRank)
      return refuse(concat("a tensor has rank ", type.rank,
                           ", but the limit is ", maxRank));
    AUTOSCHED_TRY(require(type.shape || !type.rank));
    views.push_back({ElementType(type.elementType),
                     {type.shape, type.rank},
                     data,
                     isOnDevice});
  }
  return views;
}

const char *autoschedGetLastError() { return lastError.c_str(); }

const char *autoschedElementTypeGetName(AutoschedElementType type) {
  return isKnown(type) ? getName(ElementType(type)).data() : nullptr;
}

size_t autoschedElementTypeGetSize(AutoschedElementType type) {
  return isKnown(type) ? getSizeBytes(ElementType(type)) : 0;
}

AutoschedStatus autoschedModelLoadBytes(const void *bytes, size_t size,
                                        AutoschedModel **model) {
  return guard(
      [&]() -> Status {
        AUTOSCHED_TRY(require(bytes || !size, model));
        Result<SavedModel> saved =
            deserializeModel({static_cast<const char *>(bytes), size});
        AUTOSCHED_TRY(saved);
        *model = new AutoschedModel(std::move(*saved));
        return {};
      },
      AutoschedInvalidModel);
}

AutoschedStatus autoschedModelLoadFile(const char *path,
                                       AutoschedModel **model) {
  std::string bytes;
  AutoschedStatus status = guard(
      [&]() -> Status {
        AUTOSCHED_TRY(require(path, model));
        Result<std::string> contents = readWholeFile(path);
        AUTOSCHED_TRY(contents);
        bytes = std::move(*contents);
        return {};
      },
      AutoschedFileError);
  if (status == AutoschedSuccess)
    status = autoschedModelLoadBytes(bytes.data(), bytes.size(), model);
  if (status == AutoschedInvalidModel)
    lastError = concat("cannot load '", path, "': ", lastError);
  return status;
}

void autoschedModelDestroy(AutoschedModel *model) { delete model; }

static AutoschedStatus serialize(AutoschedModel *model, bool hasTarget,
                                 std::string &bytes) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(hasTarget));
    Result<std::string> serialized = model->serialize();
    AUTOSCHED_TRY(serialized);
    bytes = std::move(*serialized);
    return {};
  });
}

AutoschedStatus autoschedModelSaveFile(AutoschedModel *model,
                                       const char *path) {
  std::string bytes;
  if (AutoschedStatus status = serialize(model, path, bytes))
    return status;
  return guard([&] { return replaceFile(path, {bytes}); }, AutoschedFileError);
}

AutoschedStatus autoschedModelSaveBytes(AutoschedModel *model,
                                        void (*receive)(const void *, size_t,
                                                        void *),
                                        void *context) {
  std::string bytes;
  AutoschedStatus status = serialize(model, receive, bytes);
  if (status == AutoschedSuccess)
    receive(bytes.data(), bytes.size(), context);
  return status;
}

AutoschedStatus autoschedModelSetMetadata(AutoschedModel *model,
                                          const char *key, const char *value) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(key));
    if (value)
      model->getMetadata()[key] = value;
    else
      model->getMetadata().erase(key);
    return {};
  });
}

const char *autoschedModelGetMetadata(AutoschedModel *model, const char *key) {
  std::lock_guard lock(model->mutex);
  auto entry = model->getMetadata().find(key);
  return entry == model->getMetadata().end() ? nullptr : entry->second.c_str();
}

const char *autoschedModelGetName(const AutoschedModel *model) {
  return model->getPlan().name.c_str();
}

const char *autoschedModelGetChip(const AutoschedModel *model) {
  return model->getPlan().chip.c_str();
}

size_t autoschedModelGetNumArguments(const AutoschedModel *model) {
  return model->argumentTypes.size();
}

size_t autoschedModelGetNumInputs(const AutoschedModel *model) {
  return model->inputArguments.size();
}

size_t autoschedModelGetNumResults(const AutoschedModel *model) {
  return model->resultTypes.size();
}

static AutoschedStatus getType(const AutoschedModel *model, bool isResult,
                               size_t index, AutoschedTensorType *type) {
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(model, type));
    const auto &types = isResult ? model->resultTypes : model->argumentTypes;
    if (index >= types.size())
      return refuse(
          concat("there is no ", isResult ? "result " : "argument ", index));
    const auto &[elementType, shape] = types[index];
    *type = {AutoschedElementType(elementType), shape.size(), shape.data()};
    return {};
  });
}

AutoschedStatus autoschedModelGetArgumentType(const AutoschedModel *model,
                                              size_t index,
                                              AutoschedTensorType *type) {
  return getType(model, /*isResult=*/false, index, type);
}

AutoschedStatus autoschedModelGetResultType(const AutoschedModel *model,
                                            size_t index,
                                            AutoschedTensorType *type) {
  return getType(model, /*isResult=*/true, index, type);
}

bool autoschedModelIsParameter(const AutoschedModel *model, size_t index) {
  return index < model->argumentTypes.size() &&
         model->getPlan().arguments[index].isParameter;
}

bool autoschedModelIsParameterSet(AutoschedModel *model, size_t index) {
  std::lock_guard lock(model->mutex);
  return model->isSet(index);
}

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

AutoschedStatus autoschedModelAttach(AutoschedModel *model,
                                     const AutoschedDeviceOptions *options) {
  return withModel(model, [&]() -> Status {
    AutoschedDeviceOptions given =
        options ? *options : AutoschedDeviceOptions();
    if (unsigned(given.driver) > AutoschedDriverEmulator)
      return refuse(concat("driver ", int(given.driver), " is unknown"));
    DriverOptions driver{.kind = DriverKind(given.driver),
                         .library = given.library ? given.library : "",
                         .checksHazards = given.checksHazards};
    if (given.hasOrdinal)
      driver.ordinal = given.ordinal;
    return model->attach(driver, given.defersAssertions);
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

AutoschedStatus autoschedModelCall(AutoschedModel *model,
                                   const AutoschedTensor *inputs,
                                   size_t numInputs,
                                   const AutoschedTensor *results,
                                   size_t numResults, AutoschedStream stream) {
  return withModel(model, [&]() -> Status {
    auto inputViews = unwrap(inputs, numInputs);
    AUTOSCHED_TRY(inputViews);
    auto resultViews = unwrap(results, numResults);
    AUTOSCHED_TRY(resultViews);
    return model->call(*inputViews, *resultViews, unwrap(stream));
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

AutoschedStatus autoschedBufferCreate(AutoschedModel *model, size_t size,
                                      AutoschedBuffer **buffer) {
  return withModel(model, [&]() -> Status {
    AUTOSCHED_TRY(require(buffer));
    Result<std::shared_ptr<Driver>> driver = model->getDriver();
    AUTOSCHED_TRY(driver);
    ThreadBinding binding(**driver);
    DeviceMemory memory;
    AUTOSCHED_TRY(memory.resize(**driver, size));
    *buffer = new AutoschedBuffer{*driver, std::move(memory)};
    return {};
  });
}

void autoschedBufferDestroy(AutoschedBuffer *buffer) {
  if (!buffer)
    return;
  std::unique_ptr<AutoschedBuffer> owner(buffer);
  ThreadBinding binding(*buffer->driver);
  buffer->memory = {};
}

void *autoschedBufferGetData(const AutoschedBuffer *buffer) {
  return reinterpret_cast<void *>(buffer->memory.get());
}

static AutoschedStatus transfer(const AutoschedBuffer *buffer, const void *host,
                                size_t size, auto copy) {
  return guard([&]() -> Status {
    AUTOSCHED_TRY(require(buffer, host || !size));
    if (size > buffer->memory.getSizeBytes())
      return refuse(concat("cannot copy ", size, " bytes: the buffer has ",
                           buffer->memory.getSizeBytes()));
    ThreadBinding binding(*buffer->driver);
    return copy(*buffer->driver, buffer->memory.get());
  });
}

AutoschedStatus autoschedBufferWrite(AutoschedBuffer *buffer,
                                     const void *source, size_t size,
                                     AutoschedStream stream) {
  return transfer(buffer, source, size,
                  [&](Driver &driver, DevicePointer data) {
                    return driver.upload(data, source, size, unwrap(stream));
                  });
}

AutoschedStatus autoschedBufferRead(const AutoschedBuffer *buffer, void *target,
                                    size_t size, AutoschedStream stream) {
  return transfer(buffer, target, size,
                  [&](Driver &driver, DevicePointer data) {
                    return driver.download(target, data, size, unwrap(stream));
                  });
}
