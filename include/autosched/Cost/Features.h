//===- Features.h - What the learned model knows of a schedule --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_COST_FEATURES_H
#define AUTOSCHED_COST_FEATURES_H

#include "autosched/Cost/KernelProfile.h"

#include <vector>

namespace autosched {

struct FeatureDescription {
  llvm::StringRef name;
  llvm::StringRef meaning;
};

/// In the order of `appendFeatures`.
std::vector<FeatureDescription> describeFeatures();

/// Appends the features of a schedule that launches `kernels`. They need no
/// compiling, and are NaN if there are no kernels to go by.
void appendFeatures(llvm::ArrayRef<KernelProfile> kernels, const Device &device,
                    std::vector<float> &row);

} // namespace autosched

#endif // AUTOSCHED_COST_FEATURES_H
