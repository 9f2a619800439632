//===- Strategy.h - Decides which schedule of a task to try next ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGY_H
#define AUTOSCHED_LIB_SEARCH_STRATEGY_H

#include "SearchSpace.h"

#include <memory>

namespace autosched {

/// Proposals and observations need not alternate: several trials are in flight
/// at once. One thread at a time may use a strategy.
class Strategy {
public:
  virtual ~Strategy() = default;

  /// Returns a point that has been neither proposed nor observed, if any is
  /// left.
  virtual std::optional<PointId> propose() = 0;

  /// Tells of a point's time, or that it failed, in this run or an earlier one.
  /// A later observation of the same point replaces it.
  virtual void observe(PointId point, std::optional<double> latencyUs) = 0;
};

/// Starts with the analytical model's best points, spread over different knob
/// values, then searches around the fastest ones. `space` must outlive it.
std::unique_ptr<Strategy> createLocalSearch(const SearchSpace &space,
                                            uint64_t seed);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGY_H
