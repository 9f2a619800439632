//===- Models.cpp - Binds autosched-c/Runtime.h ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <span>
#include <utility>

using namespace autosched;
using namespace autosched::python;
using Shape = std::vector<int64_t>;

[[noreturn]] static void raiseError(AutoschedStatus status,
                                    const char *message) {
  nb::object text = nb::steal(PyUnicode_DecodeUTF8(
      message, Py_ssize_t(std::strlen(message)), "replace"));
  nb::object kind =
      nb::module_::import_("autosched._errors")
          .attr(status == AutoschedInvalidArgument ? "ArgumentError"
                : status == AutoschedNoDevice      ? "NoDeviceError"
                : status == AutoschedWrongChip     ? "WrongChipError"
                                                   : "RunError");
  PyErr_SetObject(kind.ptr(), text.ptr());
  throw nb::python_error();
}

/// Calls the C API without the GIL, and raises its failure.
static void invoke(auto function, auto... arguments) {
  AutoschedStatus status;
  {
    nb::gil_scoped_release unlocked;
    status = function(arguments...);
  }
  if (status != AutoschedSuccess)
    raiseError(status, autoschedGetLastError());
}

static void *toPointer(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void *>(address);
}

static AutoschedStream toStream(uintptr_t handle) {
  return static_cast<AutoschedStream>(toPointer(handle));
}

namespace {
struct Buffer {
  std::unique_ptr<AutoschedBuffer, void (*)(AutoschedBuffer *)> handle;
  std::pair<int, int> device;
};

struct Model {
  explicit Model(AutoschedModel *model);
  AutoschedModel *get() const { return owner.get(); }

  /// The device's type and number, as in DLPack.
  std::pair<int, int> getDevice() const;
  /// Also refuses an array on another GPU, whose address means nothing here.
  AutoschedTensor describeHere(const Input &array,
                               AutoschedElementType expected) const;
  template <typename Array>
  std::vector<AutoschedTensor>
  describeAll(const std::vector<Array> &arrays,
              const std::vector<AutoschedTensorType> &types) const;

  std::unique_ptr<AutoschedModel, void (*)(AutoschedModel *)> owner;
  std::vector<AutoschedTensorType> arguments, inputs, results;
  std::optional<std::pair<int, int>> device;
  /// Keeps other threads from taking the failure of a call that waits.
  std::unique_ptr<std::mutex> turn = std::make_unique<std::mutex>();
};
} // namespace

Model::Model(AutoschedModel *model)
    : owner(model, autoschedModelDestroy),
      arguments(autoschedModelGetNumArguments(model)),
      results(autoschedModelGetNumResults(model)) {
  for (size_t index = 0; index < arguments.size(); ++index) {
    invoke(autoschedModelGetArgumentType, model, index, &arguments[index]);
    if (!autoschedModelIsParameter(model, index))
      inputs.push_back(arguments[index]);
  }
  for (size_t index = 0; index < results.size(); ++index)
    invoke(autoschedModelGetResultType, model, index, &results[index]);
}

std::pair<int, int> Model::getDevice() const {
  if (!device)
    throw nb::value_error("the model is not attached to a device");
  return *device;
}

AutoschedTensor Model::describeHere(const Input &array,
                                    AutoschedElementType expected) const {
  AutoschedTensor tensor = describe(array, expected);
  int type = array.device_type();
  if (type == nb::device::cuda_managed::value)
    type = nb::device::cuda::value;
  if (tensor.isOnDevice && std::pair(type, array.device_id()) != getDevice())
    throw nb::value_error(("an array is on another device than the model, "
                           "which is on GPU " +
                           std::to_string(getDevice().second))
                              .c_str());
  return tensor;
}

template <typename Array>
std::vector<AutoschedTensor>
Model::describeAll(const std::vector<Array> &arrays,
                   const std::vector<AutoschedTensorType> &types) const {
  std::vector<AutoschedTensor> tensors;
  tensors.reserve(arrays.size());
  // The runtime reports a wrong count.
  for (size_t index = 0; index < arrays.size(); ++index)
    tensors.push_back(describeHere(
        Input(arrays[index]),
        index < types.size() ? types[index].elementType : AutoschedF32));
  return tensors;
}

static std::vector<std::pair<std::string, Shape>>
listTypes(const std::vector<AutoschedTensorType> &types) {
  std::vector<std::pair<std::string, Shape>> list;
  list.reserve(types.size());
  for (const AutoschedTensorType &type : types)
    list.emplace_back(autoschedElementTypeGetName(type.elementType),
                      Shape(type.shape, type.shape + type.rank));
  return list;
}

static void bindStorage(nb::class_<Model> &models) {
  models
      .def_static("load_file",
                  [](const nb::bytes &path) {
                    AutoschedModel *model = nullptr;
                    invoke(autoschedModelLoadFile, path.c_str(), &model);
                    return Model(model);
                  })
      .def_static("load_bytes",
                  [](const nb::bytes &bytes) {
                    AutoschedModel *model = nullptr;
                    invoke(autoschedModelLoadBytes, bytes.data(), bytes.size(),
                           &model);
                    return Model(model);
                  })
      .def("save_file",
           [](Model &model, const nb::bytes &path) {
             invoke(autoschedModelSaveFile, model.get(), path.c_str());
           })
      .def("set_metadata",
           [](Model &model, const char *key, const char *value) {
             invoke(autoschedModelSetMetadata, model.get(), key, value);
           })
      .def("get_metadata", [](Model &model, const char *key) -> nb::object {
        const char *value = autoschedModelGetMetadata(model.get(), key);
        return value ? nb::object(nb::bytes(value)) : nb::none();
      });
}

static void bindSignature(nb::class_<Model> &models) {
  models
      .def("name",
           [](Model &model) {
             return nb::bytes(autoschedModelGetName(model.get()));
           })
      .def("chip",
           [](Model &model) { return autoschedModelGetChip(model.get()); })
      .def("arguments", [](Model &model) { return listTypes(model.arguments); })
      .def("results", [](Model &model) { return listTypes(model.results); })
      .def("is_parameter",
           [](Model &model, size_t index) {
             return autoschedModelIsParameter(model.get(), index);
           })
      .def("updated_input",
           [](Model &model, size_t index) {
             return autoschedModelGetUpdatedInput(model.get(), index);
           })
      .def("is_parameter_set",
           [](Model &model, size_t index) {
             nb::gil_scoped_release unlocked;
             return autoschedModelIsParameterSet(model.get(), index);
           })
      .def("infer_shapes", [](Model &model, const std::vector<Shape> &given) {
        std::vector<AutoschedTensor> inputs;
        for (size_t index = 0; index < given.size(); ++index)
          inputs.push_back(
              {{index < model.inputs.size() ? model.inputs[index].elementType
                                            : AutoschedF32,
                given[index].size(), given[index].data()}});
        std::vector<Shape> shapes;
        for (size_t index = 0; index < model.results.size(); ++index)
          invoke(autoschedModelInferResultShape, model.get(), inputs.data(),
                 inputs.size(), index,
                 shapes.emplace_back(model.results[index].rank).data());
        return shapes;
      });
}

static std::string attach(Model &model, AutoschedDriver driver,
                          std::optional<int32_t> ordinal, bool checksHazards,
                          const nb::bytes &library) {
  AutoschedDeviceOptions options = {.driver = driver,
                                    .hasOrdinal = ordinal.has_value(),
                                    .ordinal = ordinal.value_or(0),
                                    .library = library.c_str(),
                                    .checksHazards = checksHazards,
                                    .defersAssertions = true};
  invoke(autoschedModelAttach, model.get(), &options);
  AutoschedDeviceInfo info;
  invoke(autoschedModelGetDevice, model.get(), &info);
  // Only the emulator can use its memory, so that must not pass for a GPU's.
  constexpr int extensionDevice = 12;
  model.device = {info.driver == AutoschedDriverCuda  ? nb::device::cuda::value
                  : info.driver == AutoschedDriverHip ? nb::device::rocm::value
                                                      : extensionDevice,
                  info.ordinal};
  return info.name;
}

static nb::bytes describeGpu(AutoschedDriver driver, int32_t ordinal,
                             const nb::bytes &library) {
  AutoschedDeviceOptions options = {.driver = driver,
                                    .hasOrdinal = true,
                                    .ordinal = ordinal,
                                    .library = library.c_str()};
  const char *description = nullptr;
  invoke(autoschedDescribeGpu, &options, &description);
  return nb::bytes(description);
}

static nb::dict benchmark(Model &model, const std::vector<Input> &arrays,
                          uintptr_t stream, double budgetMs, uint32_t samples,
                          bool rotateParameters) {
  std::vector<AutoschedTensor> inputs = model.describeAll(arrays, model.inputs);
  AutoschedBenchmarkOptions options = {.budgetMs = budgetMs,
                                       .samples = samples,
                                       .rotateParameters = rotateParameters};
  AutoschedTiming timing;
  invoke(autoschedModelBenchmark, model.get(),
         inputs.empty() ? nullptr : inputs.data(), inputs.size(),
         toStream(stream), &options, &timing);
  nb::dict fields;
  fields["source"] = timing.isEmulated ? "emulated" : "measured";
  fields["median_us"] = timing.medianUs;
  fields["mean_us"] = timing.meanUs;
  fields["stddev_us"] = timing.stddevUs;
  fields["min_us"] = timing.minUs;
  fields["samples"] = timing.samples;
  fields["calls_per_graph"] = timing.callsPerGraph;
  return fields;
}

static void call(Model &model, const std::vector<Input> &inputArrays,
                 const std::vector<Output> &resultArrays, uintptr_t stream,
                 bool waits) {
  auto inputs = model.describeAll(inputArrays, model.inputs);
  auto results = model.describeAll(resultArrays, model.results);
  invoke([&] {
    std::lock_guard lock(*model.turn);
    AutoschedStatus status =
        autoschedModelCall(model.get(), inputs.data(), inputs.size(),
                           results.data(), results.size(), toStream(stream));
    return status || !waits ? status : autoschedModelSynchronize(model.get());
  });
}

static size_t getSizeBytes(const AutoschedTensorType &type) {
  size_t size = autoschedElementTypeGetSize(type.elementType);
  for (int64_t extent : std::span(type.shape, type.rank))
    size *= extent;
  return size;
}

/// Returns its shape and its bytes.
static std::pair<Shape, nb::bytearray> readParameter(Model &model,
                                                     size_t index) {
  using Copy = std::pair<Shape, std::string>;
  auto receive = [](const AutoschedTensor *value, void *context) {
    auto &[shape, bytes] = *static_cast<Copy *>(context);
    shape.assign(value->type.shape, value->type.shape + value->type.rank);
    bytes.assign(static_cast<const char *>(value->data),
                 getSizeBytes(value->type));
  };
  Copy copy;
  invoke(autoschedModelReadParameter, model.get(), index, +receive, &copy);
  return {copy.first, nb::bytearray(copy.second.data(), copy.second.size())};
}

namespace {
/// The tensors of a call, with no data yet.
struct Operands {
  /// `extents` are the dynamic ones of the inputs, and then of the results.
  Operands(const Model &model, const Shape &extents);

  Shape shapes;
  std::vector<AutoschedTensor> tensors;
};
} // namespace

Operands::Operands(const Model &model, const Shape &extents) {
  size_t next = 0;
  for (const auto *types : {&model.inputs, &model.results}) {
    for (const AutoschedTensorType &type : *types) {
      for (int64_t extent : std::span(type.shape, type.rank))
        shapes.push_back(extent < 0 ? extents.at(next++) : extent);
      tensors.push_back({type});
    }
  }
  const int64_t *shape = shapes.data();
  for (AutoschedTensor &tensor : tensors)
    tensor.type.shape = std::exchange(shape, shape + tensor.type.rank);
}

static size_t inferWorkspace(Model &model, const Shape &extents) {
  Operands operands(model, extents);
  size_t sizeBytes = 0;
  invoke(autoschedModelInferWorkspaceSize, model.get(), operands.tensors.data(),
         model.inputs.size(), &sizeBytes);
  return sizeBytes;
}

/// A call on bare addresses, which costs little for hundreds of weights. With a
/// workspace, all are on the device; without, all are on the host.
static void callAt(Model &model, const Shape &extents,
                   const std::vector<uintptr_t> &addresses,
                   const std::vector<size_t> &sizes,
                   std::optional<std::pair<uintptr_t, size_t>> workspace,
                   uintptr_t stream) {
  Operands operands(model, extents);
  for (size_t index = 0; index < operands.tensors.size(); ++index) {
    AutoschedTensor &tensor = operands.tensors[index];
    if (sizes.at(index) != getSizeBytes(tensor.type))
      raiseError(AutoschedInvalidArgument,
                 "a tensor has another size than it was compiled for");
    tensor.data = toPointer(addresses.at(index));
    tensor.isOnDevice = workspace.has_value();
  }
  size_t numInputs = model.inputs.size(), numResults = model.results.size();
  const AutoschedTensor *inputs = operands.tensors.data();
  invoke([&] {
    std::lock_guard lock(*model.turn);
    if (!workspace)
      return autoschedModelCall(model.get(), inputs, numInputs,
                                inputs + numInputs, numResults,
                                toStream(stream));
    return autoschedModelCallWithWorkspace(
        model.get(), inputs, numInputs, inputs + numInputs, numResults,
        toPointer(workspace->first), workspace->second, toStream(stream));
  });
}

/// Runs `work`, and `observe` before each step of the calls that it makes.
static void observeSteps(Model &model, const nb::callable &work,
                         const nb::callable &observe) {
  auto notify = [](const char *kernel, void *context) {
    nb::gil_scoped_acquire locked;
    nb::handle function = static_cast<PyObject *>(context);
    try {
      function(kernel ? kernel : "");
    } catch (nb::python_error &error) {
      error.discard_as_unraisable(function);
    }
  };
  invoke(autoschedModelObserveSteps, model.get(), +notify, observe.ptr());
  auto stop = [](AutoschedModel *observed) {
    nb::gil_scoped_release unlocked;
    autoschedModelObserveSteps(observed, nullptr, nullptr);
  };
  std::unique_ptr<AutoschedModel, decltype(stop)> guard(model.get());
  work();
}

static void bindCalls(nb::class_<Model> &models) {
  models
      .def("attach", attach, nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("device", [](Model &model) { return model.device; })
      .def(
          "set_parameter",
          [](Model &model, size_t index, const Input &array, uintptr_t stream) {
            AutoschedTensor value = model.describeHere(
                array, model.arguments.at(index).elementType);
            invoke(autoschedModelSetParameter, model.get(), index, &value,
                   toStream(stream));
          })
      .def("read_parameter", readParameter)
      .def("call", call)
      .def("infer_workspace", inferWorkspace)
      .def("call_at", callAt, nb::arg(), nb::arg(), nb::arg(), nb::arg().none(),
           nb::arg())
      .def("observe_steps", observeSteps)
      .def("synchronize",
           [](Model &model) {
             invoke([&] {
               std::lock_guard lock(*model.turn);
               return autoschedModelSynchronize(model.get());
             });
           })
      .def("benchmark", benchmark)
      .def("allocate", [](Model &model, size_t size) {
        std::pair<int, int> device = model.getDevice();
        AutoschedBuffer *buffer = nullptr;
        invoke(autoschedBufferCreate, model.get(), size, &buffer);
        return Buffer{{buffer, autoschedBufferDestroy}, device};
      });
}

/// A DLPack view that keeps the buffer alive.
static nb::ndarray<nb::array_api> view(Buffer &buffer,
                                       const std::vector<size_t> &shape,
                                       const std::string &typeName,
                                       bool isUnsigned) {
  for (int number = AutoschedI1; number <= AutoschedComplexF64; ++number) {
    auto type = AutoschedElementType(number);
    if (typeName == autoschedElementTypeGetName(type))
      return {autoschedBufferGetData(buffer.handle.get()),
              shape.size(),
              shape.data(),
              nb::find(buffer),
              /*strides=*/nullptr,
              getDtype(type, isUnsigned),
              buffer.device.first,
              buffer.device.second};
  }
  throw nb::type_error("unknown element type");
}

static void bindBuffers(nb::module_ &module) {
  using Bytes = nb::ndarray<uint8_t, nb::c_contig, nb::device::cpu>;
  using ConstBytes = nb::ndarray<const uint8_t, nb::c_contig, nb::device::cpu>;
  nb::class_<Buffer>(module, "Buffer")
      .def("view", view)
      .def("write",
           [](Buffer &buffer, const ConstBytes &source) {
             invoke(autoschedBufferWrite, buffer.handle.get(), source.data(),
                    source.size(), nullptr);
           })
      .def("read", [](Buffer &buffer, const Bytes &target) {
        invoke(autoschedBufferRead, buffer.handle.get(), target.data(),
               target.size(), nullptr);
      });
}

void python::bindModels(nb::module_ &module) {
  nb::enum_<AutoschedDriver>(module, "Driver")
      .value("AUTO", AutoschedDriverAuto)
      .value("HIP", AutoschedDriverHip)
      .value("CUDA", AutoschedDriverCuda)
      .value("EMULATOR", AutoschedDriverEmulator);
  module.def("describe_gpu", describeGpu);
  bindBuffers(module);
  nb::class_<Model> models(module, "Model");
  bindStorage(models);
  bindSignature(models);
  bindCalls(models);
}
