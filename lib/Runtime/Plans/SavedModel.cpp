//===- SavedModel.cpp - The stored form of a model ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Version 1 is the stored launch plan, which has a version of its own, then the
// parameters and the metadata, each as a count and that many keys and values.
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/SavedModel.h"
#include "StoredForm.h"

namespace autosched::runtime {

template <>
constexpr auto members<SavedParameter> =
    std::tuple(&SavedParameter::spec, &SavedParameter::bytes);

Status SavedModel::checkParameter(size_t index, const TensorSpec &spec) const {
  if (index >= plan.arguments.size())
    return fail("there is no argument ", index);
  if (!plan.arguments[index].isParameter)
    return fail("argument ", index, " is not a parameter");
  AUTOSCHED_TRY(spec.validate());
  TensorSpec type = plan.getArgumentType(index);
  if (!type.admits(spec.elementType, spec.shape))
    return fail("parameter ", index, " has type ", type.str(), ", not ",
                spec.str());
  return {};
}

static void writeMap(ArchiveWriter &writer, const auto &map) {
  writer.write(uint64_t(map.size()));
  for (const auto &[key, value] : map) {
    writer.write(key);
    writer.write(value);
  }
}

template <typename Key, typename Value>
static bool readMap(ArchiveReader &reader, std::map<Key, Value> &map) {
  uint64_t count = 0;
  bool isValid = reader.read(count);
  for (Key key{}; isValid && map.size() < count;)
    isValid = reader.read(key) && !map.contains(key) && reader.read(map[key]);
  return isValid;
}

std::string serializeModel(const SavedModel &model) {
  ArchiveWriter writer;
  writer.write(serializePlan(model.plan));
  writeMap(writer, model.parameters);
  writeMap(writer, model.metadata);
  return modelForm.wrap({savedModelVersion, writer.bytes});
}

Result<SavedModel> deserializeModel(std::string_view bytes) {
  SavedModel model;
  std::string planBytes;
  if (!bytes.starts_with(planForm.magic)) {
    Result<Payload> payload = modelForm.unwrap(bytes);
    AUTOSCHED_TRY(payload);
    ArchiveReader reader(payload->bytes);
    if (!reader.read(planBytes) || !readMap(reader, model.parameters) ||
        !readMap(reader, model.metadata) || !reader.rest.empty())
      return modelForm.failAsCorrupt();
    bytes = planBytes;
  }
  Result<LaunchPlan> plan = deserializePlan(bytes);
  AUTOSCHED_TRY(plan);
  model.plan = std::move(*plan);

  for (const auto &[index, value] : model.parameters) {
    if (Status status = model.checkParameter(index, value.spec); !status)
      return fail("invalid saved model: ", status.message());
    if (value.bytes.size() != value.spec.getSizeBytes())
      return modelForm.failAsCorrupt();
  }
  return model;
}

} // namespace autosched::runtime
