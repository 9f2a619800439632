//===- Models.cpp - Loads, saves and describes a model, from C ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Wrappers.h"
#include "autosched/Runtime/Files.h"

using namespace autosched::runtime;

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
    return report(fail("cannot load '", path, "': ", autoschedGetLastError()),
                  status);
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
  if (!key)
    return nullptr;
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
      return refuse("there is no ", isResult ? "result " : "argument ", index);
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

ptrdiff_t autoschedModelGetUpdatedInput(const AutoschedModel *model,
                                        size_t index) {
  return index < model->updatedInputs.size() && model->updatedInputs[index]
             ? ptrdiff_t(*model->updatedInputs[index])
             : -1;
}

bool autoschedModelIsParameterSet(AutoschedModel *model, size_t index) {
  std::lock_guard lock(model->mutex);
  return model->isSet(index);
}
