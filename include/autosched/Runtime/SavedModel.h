//===- SavedModel.h - A launch plan with its parameters -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_SAVEDMODEL_H
#define AUTOSCHED_RUNTIME_SAVEDMODEL_H

#include "autosched/Runtime/LaunchPlan.h"

#include <map>

namespace autosched::runtime {

struct SavedParameter {
  TensorSpec spec;
  std::string bytes;

  bool operator==(const SavedParameter &) const = default;
};

/// What is deployed. autosched-c/Runtime.h has the functions that call it.
struct SavedModel {
  LaunchPlan plan;
  /// By the index of their argument. Some may be left for the caller to set.
  std::map<uint32_t, SavedParameter> parameters;
  std::map<std::string, std::string> metadata;

  /// Checks that argument `index` is a parameter that can have this type.
  Status checkParameter(size_t index, const TensorSpec &spec) const;
  bool operator==(const SavedModel &) const = default;
};

/// The newest format that this release reads, and the one that it writes.
inline constexpr uint32_t savedModelVersion = 1;

std::string serializeModel(const SavedModel &model);
/// Takes a bare launch plan too. Refuses input that is truncated, corrupt,
/// invalid or of a newer version.
Result<SavedModel> deserializeModel(std::string_view bytes);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_SAVEDMODEL_H
