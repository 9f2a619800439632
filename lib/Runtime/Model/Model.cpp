//===- Model.cpp - A saved model that can be called -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Model.h"
#include "../Format.h"
#include "autosched/Runtime/Executor.h"

#include <algorithm>

namespace autosched::runtime {

Model::Model(SavedModel model) : saved(std::move(model)) {
  const LaunchPlan &plan = saved.plan;
  tunedExtents = plan.getExtents();
  for (uint32_t i = 0; i < plan.arguments.size(); ++i) {
    argumentTypes.push_back(plan.getArgumentType(i));
    if (!plan.arguments[i].isParameter)
      inputArguments.push_back(i);
  }
  for (size_t i = 0; i < plan.results.size(); ++i) {
    auto update = std::ranges::find(plan.updates, i, &Update::result);
    std::optional<size_t> input;
    if (update != plan.updates.end()) {
      if (plan.arguments[update->argument].isParameter)
        continue;
      input = std::ranges::find(inputArguments, update->argument) -
              inputArguments.begin();
    }
    planResults.push_back(i);
    resultTypes.push_back(plan.getResultType(i));
    updatedInputs.push_back(input);
  }
}

Result<SavedParameter> Model::readParameter(size_t index) {
  if (!isSet(index))
    return refuse("parameter ", index, " is not set");
  SavedParameter value = saved.parameters.at(index);
  if (!session)
    return value;
  ThreadBinding binding(*driver);
  AUTOSCHED_TRY(binding.status);
  value.bytes.resize(value.spec.getSizeBytes());
  AUTOSCHED_TRY(session->readParameter(index, value.bytes));
  return value;
}

Result<Model::Parameters> Model::readParameters() {
  Parameters parameters;
  for (const auto &entry : saved.parameters) {
    Result<SavedParameter> value = readParameter(entry.first);
    AUTOSCHED_TRY(value);
    parameters[entry.first] = std::move(*value);
  }
  return parameters;
}

Result<std::string> Model::serialize() {
  AUTOSCHED_TRY(saved.plan.resize(tunedExtents));
  if (!session)
    return serializeModel(saved);
  Result<Parameters> parameters = readParameters();
  AUTOSCHED_TRY(parameters);
  return serializeModel({saved.plan, std::move(*parameters), saved.metadata});
}

/// Tells a machine with the wrong GPU from one with none.
static Failure explainMissingDevice(DriverOptions options,
                                    const Failure &failure) {
  std::string chip = std::exchange(options.chip, "");
  if (options.kind == DriverKind::Emulator && !chip.starts_with("gfx"))
    return {concat("the model was compiled for ", chip,
                   ", but the emulator runs only AMD chips"),
            FailureKind::WrongChip};
  if (options.kind != DriverKind::Emulator &&
      failure.kind != FailureKind::Error)
    if (Result<std::unique_ptr<Driver>> other = openDriver(options)) {
      const DeviceProperties &device = (*other)->getProperties();
      return {concat("the model was compiled for ", chip, ", but the GPU is a ",
                     device.chip, " (", device.name,
                     "); compile it again with device=", device.chip),
              FailureKind::WrongChip};
    }
  return {failure.message, FailureKind::NoDevice};
}

Status Model::attach(DriverOptions options, bool defersAssertions) {
  options.chip = saved.plan.chip;
  options.bindsThread = false;
  Result<std::unique_ptr<Driver>> opened = openDriver(options);
  if (!opened)
    return explainMissingDevice(options, opened.failure());
  // A failure that is still to be reported would go with the old session.
  if (!saved.plan.assertions.empty())
    AUTOSCHED_TRY(synchronize());
  Result<Parameters> moved = session ? readParameters() : Parameters();
  AUTOSCHED_TRY(moved);

  ThreadBinding binding(**opened);
  AUTOSCHED_TRY(binding.status);
  auto fresh =
      std::make_unique<Session>(**opened, saved.plan, defersAssertions);
  AUTOSCHED_TRY(fresh->load());
  for (auto &[index, value] : session ? *moved : saved.parameters)
    AUTOSCHED_TRY(fresh->setParameter(
        index, {value.bytes.data(), value.bytes.size(), false}, nullptr));

  detach();
  driver = std::move(*opened);
  session = std::move(fresh);
  for (auto &[index, value] : saved.parameters)
    std::string().swap(value.bytes);
  return {};
}

void Model::detach() {
  if (!session)
    return;
  ThreadBinding binding(*driver);
  session.reset();
}

Result<std::shared_ptr<Driver>> Model::getDriver() {
  AUTOSCHED_TRY(attachByDefault());
  return driver;
}

Status Model::setParameter(size_t index, const TensorView &value,
                           StreamHandle stream) {
  SavedParameter parameter{value.getSpec()};
  if (Status status = saved.checkParameter(index, parameter.spec); !status)
    return refuse(status.message());
  uint64_t sizeBytes = parameter.spec.getSizeBytes();
  if (sizeBytes && !value.data)
    return refuse("the data of parameter ", index, " is null");

  if (session || value.isOnDevice) {
    AUTOSCHED_TRY(attachByDefault());
    ThreadBinding binding(*driver);
    AUTOSCHED_TRY(binding.status);
    saved.parameters.erase(index);
    AUTOSCHED_TRY(session->setParameter(
        index, {value.data, sizeBytes, value.isOnDevice}, stream));
  } else if (sizeBytes) {
    parameter.bytes.assign(static_cast<const char *>(value.data), sizeBytes);
  }
  saved.parameters[index] = std::move(parameter);
  return {};
}

Result<std::vector<int64_t>>
Model::getExtents(std::optional<std::span<const TensorView>> inputs) const {
  if (inputs && inputs->size() != inputArguments.size())
    return refuse("got ", countOf(inputs->size(), "input"),
                  ", but the model takes ", inputArguments.size());
  for (size_t i = 0; inputs && i < inputs->size(); ++i) {
    const TensorSpec &type = argumentTypes[inputArguments[i]];
    const TensorView &input = (*inputs)[i];
    if (!type.admits(input.elementType, input.shape))
      return refuse("input ", i, " has type ", input.getSpec().str(),
                    ", but the model takes ", type.str());
  }

  std::vector<int64_t> extents = tunedExtents;
  for (size_t i = 0; i < extents.size(); ++i) {
    auto [argument, dimension] = saved.plan.sizes.extents[i];
    auto input = std::ranges::find(inputArguments, argument);
    if (isSet(argument))
      extents[i] = saved.parameters.at(argument).spec.shape[dimension];
    else if (inputs && input != inputArguments.end())
      extents[i] = (*inputs)[input - inputArguments.begin()].shape[dimension];
  }
  return extents;
}

Result<CallSizes> Model::inferSizes(std::span<const TensorView> inputs) {
  Result<std::vector<int64_t>> extents = getExtents(inputs);
  AUTOSCHED_TRY(extents);
  if (!session) {
    if (Status status = saved.plan.resize(*extents); !status)
      return refuse(status.message());
    return CallSizes{saved.plan.results, saved.plan.workspaceBytes};
  }
  ThreadBinding binding(*driver);
  return session->chooseExtents(*extents);
}

Result<TensorSpec> Model::inferResult(std::span<const TensorView> inputs,
                                      size_t index) {
  if (index >= resultTypes.size())
    return refuse("there is no result ", index);
  Result<CallSizes> sizes = inferSizes(inputs);
  AUTOSCHED_TRY(sizes);
  return sizes->results[planResults[index]];
}

/// `view` has been found to have a valid type.
static Operand toOperand(const TensorView &view) {
  uint64_t sizeBytes = getSizeBytes(view.elementType);
  for (int64_t extent : view.shape)
    sizeBytes *= extent;
  return {view.data, sizeBytes, view.isOnDevice};
}

static Status checkWorkspace(const Operand &workspace, uint64_t neededBytes) {
  constexpr uintptr_t alignmentBytes = 256;
  if (uint64_t bytes = workspace.data ? workspace.sizeBytes : 0;
      bytes < neededBytes)
    return refuse("the workspace has ", bytes, " bytes, but the call needs ",
                  neededBytes);
  if (uintptr_t(workspace.data) % alignmentBytes != 0)
    return refuse("the workspace is not aligned to ", alignmentBytes, " bytes");
  return {};
}

Status Model::checkMemory(std::span<Operand> operands) const {
  size_t numInputs = inputArguments.size();
  auto describe = [&](size_t i) {
    return i < numInputs ? concat("input ", i)
                         : concat("result ", i - numInputs);
  };
  auto overlap = [](const Operand &first, const Operand &second) {
    auto start = uintptr_t(first.data), other = uintptr_t(second.data);
    return std::max(start, other) <
           std::min(start + first.sizeBytes, other + second.sizeBytes);
  };
  auto isInPlace = [&](size_t i) {
    std::optional<size_t> input = updatedInputs[i - numInputs];
    return input && operands[*input].data == operands[i].data;
  };
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].sizeBytes && !operands[i].data)
      return refuse("the data of ", describe(i), " is null");
    for (size_t other = 0; i >= numInputs && other < i; ++other) {
      if (!overlap(operands[i], operands[other]))
        continue;
      if (!isInPlace(i) || (other >= numInputs && !isInPlace(other)))
        return refuse(describe(i), " overlaps ", describe(other));
      operands[i].overlapsInput |= other != updatedInputs[i - numInputs];
    }
  }
  return {};
}

Status Model::call(std::span<const TensorView> inputs,
                   std::span<const TensorView> results,
                   std::optional<Operand> workspace, StreamHandle stream) {
  if (saved.parameters.size() + inputArguments.size() != argumentTypes.size())
    for (size_t i = 0; i < argumentTypes.size(); ++i)
      if (saved.plan.arguments[i].isParameter && !isSet(i))
        return refuse("parameter ", i, " is not set");
  if (results.size() != resultTypes.size())
    return refuse("got ", countOf(results.size(), "result"),
                  ", but the model gives ", resultTypes.size());
  Result<std::vector<int64_t>> extents = getExtents(inputs);
  AUTOSCHED_TRY(extents);
  AUTOSCHED_TRY(attachByDefault());
  ThreadBinding binding(*driver);
  AUTOSCHED_TRY(binding.status);
  Result<CallSizes> sizes = session->chooseExtents(*extents);
  AUTOSCHED_TRY(sizes);
  if (workspace)
    AUTOSCHED_TRY(checkWorkspace(*workspace, sizes->workspaceBytes));

  std::vector<Operand> operands;
  std::ranges::transform(inputs, std::back_inserter(operands), toOperand);
  for (size_t i = 0; i < results.size(); ++i) {
    const TensorSpec &type = sizes->results[planResults[i]];
    if (!type.admits(results[i].elementType, results[i].shape))
      return refuse("result ", i, " has type ", results[i].getSpec().str(),
                    ", but the model gives ", type.str());
    operands.push_back(toOperand(results[i]));
  }
  AUTOSCHED_TRY(checkMemory(operands));
  return session->call(operands, workspace, stream, observer);
}

Status Model::synchronize() {
  if (!session)
    return {};
  ThreadBinding binding(*driver);
  AUTOSCHED_TRY(binding.status);
  return session->synchronize();
}

Result<Timing>
Model::benchmark(std::optional<std::span<const TensorView>> inputs,
                 StreamHandle stream, const TimingOptions &options) {
  Result<std::vector<int64_t>> extents = getExtents(inputs);
  AUTOSCHED_TRY(extents);
  if (Status status = saved.plan.resize(*extents); !status)
    return refuse(status.message());
  AUTOSCHED_TRY(attachByDefault());
  AUTOSCHED_TRY(synchronize());

  ThreadBinding binding(*driver);
  if (inputs && std::ranges::any_of(*inputs, &TensorView::isOnDevice))
    AUTOSCHED_TRY(driver->synchronize(stream));
  Executor executor(*driver);
  AUTOSCHED_TRY(executor.load(saved.plan));
  for (uint32_t i = 0, numInputs = 0; i < argumentTypes.size(); ++i) {
    const auto &[spec, isParameter, hints] = saved.plan.arguments[i];
    if (isSet(i)) {
      AUTOSCHED_TRY(executor.copyInput(i, session->getParameter(i)));
    } else if (!isParameter && inputs) {
      const void *data = (*inputs)[numInputs].data;
      if (spec.getSizeBytes() && !data)
        return refuse("the data of input ", numInputs, " is null");
      AUTOSCHED_TRY(executor.copyInput(i, data));
      ++numInputs;
    } else {
      AUTOSCHED_TRY(
          executor.setInput(i, makeRandomTensor(spec, i, isParameter, hints)));
    }
  }
  return executor.time(options);
}

} // namespace autosched::runtime
