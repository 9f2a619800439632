//===- GaussianProcess.cpp - Interpolates between schedules ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GaussianProcess.h"

#include <array>
#include <cmath>
#include <numeric>

using namespace autosched;

/// The variance of timing noise, relative to that of the errors.
static constexpr double kNoise = 0.03;
/// The deviation that errors are taken to have beforehand, and how many
/// observations that belief is worth.
static constexpr double kUsualDeviation = 0.15;
static constexpr double kUsualDeviationWeight = 8;

/// How alike the errors of two points are, by the steps between their knobs.
static constexpr auto kCovarianceByDistance = [] {
  constexpr double perStep = 0.85;
  std::array<double, 64> table{1};
  for (size_t distance = 1; distance < table.size(); ++distance)
    table[distance] = table[distance - 1] * perStep;
  return table;
}();

static double dot(llvm::ArrayRef<double> first, const double *second) {
  return std::inner_product(first.begin(), first.end(), second, 0.0);
}

double GaussianProcess::getCovariance(PointId first, PointId second) const {
  SearchSpace::Coordinates left = space.getCoordinates(first);
  SearchSpace::Coordinates right = space.getCoordinates(second);
  if (left.front() != right.front())
    return 0;
  size_t distance = 0;
  for (size_t axis = 1; axis < left.size(); ++axis)
    distance += std::abs(left[axis] - right[axis]);
  return kCovarianceByDistance[std::min(distance,
                                        kCovarianceByDistance.size() - 1)];
}

std::vector<double> GaussianProcess::project(PointId point) const {
  std::vector<double> result;
  result.reserve(points.size() + 1);
  for (auto [other, row] : llvm::zip_equal(points, factor))
    result.push_back((getCovariance(point, other) - dot(result, row.data())) /
                     row.back());
  return result;
}

void GaussianProcess::expect(PointId point) {
  std::vector<double> row = project(point);
  row.push_back(std::sqrt(std::max(kNoise, 1 + kNoise - dot(row, row.data()))));
  factor.push_back(std::move(row));
  points.push_back(point);
}

GaussianProcess::GaussianProcess(const SearchSpace &space,
                                 llvm::ArrayRef<PointId> observed,
                                 llvm::ArrayRef<double> errors)
    : space(space) {
  for (double error : errors)
    meanError += error / double(errors.size());
  for (auto [point, error] : llvm::zip_equal(observed, errors)) {
    expect(point);
    weights.push_back((error - meanError - dot(weights, factor.back().data())) /
                      factor.back().back());
  }
  scale =
      std::sqrt((dot(weights, weights.data()) +
                 kUsualDeviationWeight * kUsualDeviation * kUsualDeviation) /
                (double(weights.size()) + kUsualDeviationWeight));
  for (size_t i = weights.size(); i-- > 0;) {
    weights[i] /= factor[i][i];
    for (size_t k = 0; k < i; ++k)
      weights[k] -= factor[i][k] * weights[i];
  }
}

double GaussianProcess::getMean(PointId point) const {
  double mean = meanError;
  for (size_t index = 0; index < weights.size(); ++index)
    mean += weights[index] * getCovariance(point, points[index]);
  return mean;
}

double GaussianProcess::getDeviation(PointId point) const {
  std::vector<double> known = project(point);
  return scale * std::sqrt(std::max(0.0, 1 - dot(known, known.data())));
}
