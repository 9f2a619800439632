//===- GaussianProcess.h - Interpolates between schedules -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGIES_GAUSSIANPROCESS_H
#define AUTOSCHED_LIB_SEARCH_STRATEGIES_GAUSSIANPROCESS_H

#include "../Schedules/SearchSpace.h"

#include <array>

namespace autosched {

/// Takes points with similar knobs and kernels to err alike. Unlike trees, it
/// learns from a single trial, and knows where it is unsure. Far from any
/// observation it predicts their mean.
class GaussianProcess {
public:
  /// Takes time cubic in the number of points.
  GaussianProcess(const SearchSpace &space, llvm::ArrayRef<PointId> points,
                  llvm::ArrayRef<double> errors);

  /// Counts a point whose trial is under way as known, though not its error.
  void expect(PointId point);

  double getMean(PointId point) const;
  /// Takes time quadratic in the number of points.
  double getDeviation(PointId point) const;

private:
  /// Where a point lies: its knobs, and the logarithms of its kernels' sizes.
  struct Place {
    SearchSpace::Coordinates coordinates;
    std::array<double, 6> sizes;
    bool hasSizes = false;
  };

  Place getPlace(PointId point) const;
  static double getCovariance(const Place &first, const Place &second);
  /// The covariances of `place` with `places`, divided by `factor`.
  std::vector<double> project(const Place &place) const;

  const SearchSpace &space;
  /// Those with an error come first, and have a weight.
  std::vector<Place> places;
  std::vector<double> weights;
  /// The rows of the Cholesky factor of the points' covariances.
  std::vector<std::vector<double>> factor;
  double meanError = 0;
  double scale = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGIES_GAUSSIANPROCESS_H
