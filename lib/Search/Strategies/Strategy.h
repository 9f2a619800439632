//===- Strategy.h - Decides which schedule to try next ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGIES_STRATEGY_H
#define AUTOSCHED_LIB_SEARCH_STRATEGIES_STRATEGY_H

#include "LearnedModel.h"

#include <memory>

namespace autosched {

/// Picks the points of one search space that are to be tried. Proposals and
/// observations need not alternate: several trials are in flight at once. One
/// thread at a time may use a strategy.
class Strategy {
public:
  virtual ~Strategy() = default;

  /// Returns a point that has been neither proposed nor observed, if any is
  /// left. `isEnding` says that the budget is nearly spent.
  virtual std::optional<PointId> propose(bool isEnding) = 0;

  /// Tells of a point's time, or that it failed, in this run or an earlier one.
  /// A later observation of the same point replaces it.
  virtual void observe(PointId point, std::optional<double> latencyUs) = 0;

  /// Whether a proposal is to be confirmed before it is tried.
  virtual bool needsProfile(PointId point) const { return false; }

  /// Tells of the time that a proposal's profile predicts. If the result is
  /// false, the proposal is withdrawn, and may come again later.
  virtual bool confirm(PointId point, double profiledUs) { return true; }

  /// Tells of a point that is likely to be good.
  virtual void suggest(PointId point) {}

  /// Whether a long run of trials without a gain is a reason to stop.
  virtual bool converges() const { return false; }
};

enum class StrategyKind {
  /// Evolves schedules under the learned model, and ends by coordinate descent.
  Evolution,
  /// Every legal point is as likely as any other.
  Random,
  /// All points, in the analytical model's order.
  Exhaustive,
};

/// A time is a gain only if it is below this share of the best so far.
inline constexpr double kNoticeableGain = 0.99;

/// The share of a budget after which `isEnding` holds.
inline constexpr double kEndingShare = 0.88;

/// `space` and `model` must outlive the strategy. It tells the model what it
/// observes, but leaves it to the caller to have it trained.
std::unique_ptr<Strategy> createStrategy(StrategyKind kind,
                                         const SearchSpace &space,
                                         LearnedModel &model, uint64_t seed);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGIES_STRATEGY_H
