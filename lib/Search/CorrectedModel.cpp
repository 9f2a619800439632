//===- CorrectedModel.cpp - The analytical model, corrected by times ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CorrectedModel.h"

#include <array>
#include <cmath>

using namespace autosched;

/// The variance of timing noise, relative to that of the model's error.
static constexpr double kNoise = 0.03;

/// How alike the errors of two points are, by the steps between their knobs.
static constexpr auto kSimilarityByDistance = [] {
  constexpr double perStep = 0.85;
  std::array<double, 64> table{1};
  for (size_t distance = 1; distance < table.size(); ++distance)
    table[distance] = table[distance - 1] * perStep;
  return table;
}();

double CorrectedModel::getSimilarity(PointId first, PointId second) const {
  SearchSpace::Coordinates left = space.getCoordinates(first);
  SearchSpace::Coordinates right = space.getCoordinates(second);
  if (left.front() != right.front())
    return 0;
  size_t distance = 0;
  for (size_t axis = 1; axis < left.size(); ++axis)
    distance += std::abs(left[axis] - right[axis]);
  return distance < kSimilarityByDistance.size()
             ? kSimilarityByDistance[distance]
             : 0;
}

/// Replaces `values` with the solution of `matrix * x = values`, by Cholesky's
/// method. `matrix` is the lower triangle of a positive definite one.
static void solve(std::vector<std::vector<double>> matrix,
                  std::vector<double> &values) {
  size_t size = values.size();
  for (size_t i = 0; i < size; ++i) {
    std::vector<double> &row = matrix[i];
    for (size_t j = 0; j <= i; ++j) {
      double rest = row[j];
      for (size_t k = 0; k < j; ++k)
        rest -= row[k] * matrix[j][k];
      row[j] = j == i ? std::sqrt(rest) : rest / matrix[j][j];
    }
    for (size_t k = 0; k < i; ++k)
      values[i] -= row[k] * values[k];
    values[i] /= row[i];
  }
  for (size_t i = size; i-- > 0;) {
    values[i] /= matrix[i][i];
    for (size_t k = 0; k < i; ++k)
      values[k] -= matrix[i][k] * values[i];
  }
}

CorrectedModel::CorrectedModel(const SearchSpace &space,
                               llvm::ArrayRef<Observation> observations)
    : space(space) {
  std::vector<std::vector<double>> similarities;
  for (auto [point, latencyUs] : observations) {
    std::vector<double> &row = similarities.emplace_back();
    for (PointId earlier : points)
      row.push_back(getSimilarity(point, earlier));
    row.push_back(1 + kNoise);
    points.push_back(point);
    weights.push_back(std::log(latencyUs / space.getPredictedUs(point)));
    meanError += weights.back() / double(observations.size());
  }
  for (double &error : weights)
    error -= meanError;
  solve(std::move(similarities), weights);
}

double CorrectedModel::predictLog(PointId point) const {
  double result = std::log(space.getPredictedUs(point)) + meanError;
  for (size_t index = 0; index < points.size(); ++index)
    result += weights[index] * getSimilarity(point, points[index]);
  return result;
}
