//===- Save.cpp - Writes a function as a model for deployment -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Save.h"
#include "autosched/Plan/Extraction.h"
#include "autosched/Runtime/Files.h"
#include "autosched/Runtime/Npy.h"
#include "autosched/Runtime/SavedModel.h"

using namespace mlir;
using namespace autosched::runtime;

static Status readParameter(SavedModel &model, uint32_t index,
                            const std::string &path) {
  Result<std::vector<int64_t>> shape = readNpyShape(path);
  AUTOSCHED_TRY(shape);
  TensorSpec spec = model.plan.arguments[index].spec;
  if (model.plan.getArgumentType(index).admits(spec.elementType, *shape))
    spec.shape = *shape;
  Result<HostTensor> tensor = readNpy(path, spec);
  AUTOSCHED_TRY(tensor);
  model.parameters[index] = {
      spec,
      {reinterpret_cast<char *>(tensor->bytes.data()), tensor->bytes.size()}};
  return {};
}

static Status save(SavedModel model, ArrayRef<std::string> parameters,
                   const std::string &path) {
  SmallVector<uint32_t> indices;
  for (auto [index, argument] : llvm::enumerate(model.plan.arguments))
    if (argument.isParameter)
      indices.push_back(index);
  if (parameters.size() > indices.size())
    return fail("got ", parameters.size(), " --parameter, but @",
                model.plan.name, " has ", indices.size());
  for (auto [index, file] : llvm::zip(indices, parameters))
    if (Status status = readParameter(model, index, file); !status)
      return fail("argument ", index, ": ", status.message());
  return replaceFile(path, {serializeModel(model)});
}

LogicalResult autosched::saveModel(func::FuncOp entry,
                                   ArrayRef<std::string> parameters,
                                   const std::string &path) {
  FailureOr<LaunchPlan> plan =
      extractResizablePlan(entry->getParentOfType<ModuleOp>(), entry.getName());
  if (failed(plan))
    return failure();
  if (Status status = save({std::move(*plan)}, parameters, path); !status)
    return emitError(entry.getLoc()) << status.message();
  return success();
}
