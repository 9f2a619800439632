//===- BoostedTrees.cpp - Regression by XGBoost ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Cost/BoostedTrees.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>
#include <xgboost/c_api.h>

using namespace autosched;
using namespace llvm;

static constexpr int kTrees = 60;

/// Few and shallow trees, since training takes a core from the trials. The
/// penalty keeps a leaf with few examples near 0, where the analytical model
/// stands uncorrected.
static constexpr std::pair<const char *, const char *> kParameters[] = {
    {"objective", "reg:squarederror"},
    {"base_score", "0"},
    {"tree_method", "hist"},
    {"max_bin", "64"},
    {"max_depth", "5"},
    {"eta", "0.15"},
    {"lambda", "6"},
    {"min_child_weight", "2"},
    {"colsample_bytree", "0.5"},
    {"nthread", "1"},
    {"verbosity", "0"}};

static Error getLastError() {
  return createStringError(Twine("XGBoost fails: ") + XGBGetLastError());
}

BoostedTrees::~BoostedTrees() {
  if (booster)
    XGBoosterFree(booster);
}

Expected<std::unique_ptr<BoostedTrees>>
BoostedTrees::train(const Examples &examples, uint64_t seed) {
  size_t rows = examples.labels.size();
  std::unique_ptr<BoostedTrees> trees(
      new BoostedTrees(examples.features.size() / rows));
  DMatrixHandle data = nullptr;
  if (XGDMatrixCreateFromMat_omp(examples.features.data(), rows, trees->width,
                                 NAN, &data, /*nthread=*/1))
    return getLastError();
  scope_exit freeData([&] { XGDMatrixFree(data); });
  if (XGDMatrixSetFloatInfo(data, "label", examples.labels.data(), rows) ||
      XGDMatrixSetFloatInfo(data, "weight", examples.weights.data(), rows) ||
      XGBoosterCreate(&data, 1, &trees->booster) ||
      XGBoosterSetParam(trees->booster, "seed",
                        std::to_string(seed % INT32_MAX).c_str()))
    return getLastError();
  for (auto [name, value] : kParameters)
    if (XGBoosterSetParam(trees->booster, name, value))
      return getLastError();
  for (int tree = 0; tree < kTrees; ++tree)
    if (XGBoosterUpdateOneIter(trees->booster, tree, data))
      return getLastError();
  return trees;
}

Expected<std::vector<float>>
BoostedTrees::predict(ArrayRef<float> features) const {
  size_t rows = features.size() / width;
  if (rows == 0)
    return std::vector<float>();
  // NumPy's array interface, through which XGBoost reads the rows in place.
  std::string array =
      formatv(R"({{"data": [{0}, true], "shape": [{1}, {2}], )"
              R"("typestr": "<f4", "version": 3})",
              reinterpret_cast<uintptr_t>(features.data()), rows, width);
  constexpr const char *wanted =
      R"({"type": 0, "training": false, "iteration_begin": 0, )"
      R"("iteration_end": 0, "strict_shape": false, "cache_id": 0, )"
      R"("missing": NaN})";
  const bst_ulong *shape = nullptr;
  bst_ulong rank = 0;
  const float *values = nullptr;
  if (XGBoosterPredictFromDense(booster, array.c_str(), wanted, nullptr, &shape,
                                &rank, &values))
    return getLastError();
  return std::vector(values, values + rows);
}
