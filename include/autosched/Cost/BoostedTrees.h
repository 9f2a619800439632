//===- BoostedTrees.h - Regression by XGBoost -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_COST_BOOSTEDTREES_H
#define AUTOSCHED_COST_BOOSTEDTREES_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <vector>

namespace autosched {

/// Training data. A feature that is NaN is missing.
struct Examples {
  /// One row for each label.
  std::vector<float> features;
  std::vector<float> labels;
  std::vector<float> weights;
};

/// A trained model. It works on the caller's thread alone, and any number of
/// threads may use it at once.
class BoostedTrees {
public:
  /// Minimises the weighted squared error. There must be an example.
  static llvm::Expected<std::unique_ptr<BoostedTrees>>
  train(const Examples &examples, uint64_t seed);
  BoostedTrees(const BoostedTrees &) = delete;
  BoostedTrees &operator=(const BoostedTrees &) = delete;
  ~BoostedTrees();

  /// One value for each row of `features`.
  llvm::Expected<std::vector<float>>
  predict(llvm::ArrayRef<float> features) const;

private:
  explicit BoostedTrees(size_t width) : width(width) {}

  size_t width;
  void *booster = nullptr;
};

} // namespace autosched

#endif // AUTOSCHED_COST_BOOSTEDTREES_H
