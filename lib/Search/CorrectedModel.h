//===- CorrectedModel.h - The analytical model, corrected by times --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_CORRECTEDMODEL_H
#define AUTOSCHED_LIB_SEARCH_CORRECTEDMODEL_H

#include "SearchSpace.h"

namespace autosched {

struct Observation {
  PointId point;
  double latencyUs;
};

/// Learns how far the analytical model errs, by kernel ridge regression on the
/// logarithm of the time over the prediction. Points with similar knobs are
/// taken to err alike, and far from any observation the model's order stands.
class CorrectedModel {
public:
  /// Takes time cubic in the number of observations.
  CorrectedModel(const SearchSpace &space,
                 llvm::ArrayRef<Observation> observations);

  /// The logarithm of the expected time in microseconds.
  double predictLog(PointId point) const;

private:
  double getSimilarity(PointId first, PointId second) const;

  const SearchSpace &space;
  std::vector<PointId> points;
  std::vector<double> weights;
  double meanError = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_CORRECTEDMODEL_H
