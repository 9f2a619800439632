//===- SavedModel.cpp - Fuzzes the reader of saved models and launch plans ===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No mutation would pass a checksum, so an input is also tried as a payload: a
// plan's, or after `|model|`, the parameters and metadata that follow a plan.
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/SavedModel.h"
#include "Harness.h"
#include "StoredForm.h"

using namespace autosched::fuzz;
using namespace autosched::runtime;

static void load(std::string_view bytes) {
  Result<SavedModel> model = deserializeModel(bytes);
  if (!model)
    return;
  Result<SavedModel> copy = deserializeModel(serializeModel(*model));
  require(copy && *copy == *model);

  LaunchPlan &plan = model->plan;
  require(!plan.str().empty());
  for (size_t i = 0; i < plan.results.size(); ++i)
    require(plan.getResultType(i).admits(plan.results[i].elementType,
                                         plan.results[i].shape));
  for (int64_t extent : {int64_t(0), int64_t(37), int64_t(-1), INT64_MAX}) {
    (void)plan.resize(std::vector(plan.sizes.extents.size(), extent));
    // Whether or not they were refused, the plan can still be run.
    require(bool(plan.validate()));
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  constexpr std::string_view separator = "|model|";
  std::string_view bytes = toText(data, size);
  load(bytes);
  size_t end = bytes.find(separator);
  for (uint32_t version = 1; version <= launchPlanVersion; ++version) {
    std::string plan = planForm.wrap({version, bytes.substr(0, end)});
    load(end == bytes.npos
             ? plan
             : modelForm.wrap({savedModelVersion,
                               concat(encode(plan),
                                      bytes.substr(end + separator.size()))}));
  }
  return 0;
}
