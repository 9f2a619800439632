//===- Evolution.h - The default strategy -----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_STRATEGIES_EVOLUTION_H
#define AUTOSCHED_LIB_SEARCH_STRATEGIES_EVOLUTION_H

#include "Breeding.h"
#include "GaussianProcess.h"
#include "Strategy.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/SetVector.h"

namespace autosched {

/// Proposes, in this order of precedence:
///
///   openers    the analytical model's first choice, each family's first, and
///              what is good for similar tasks;
///   descent    every second time once gains have stalled, and always when the
///              budget is ending: a point one knob from one of the fastest;
///   offspring  the most promising of a population that is bred from the
///              fastest points and judged by the models.
///
/// A point's expected time is the learned model's, corrected by a Gaussian
/// process over this task's own trials. Its promise also counts how unsure that
/// is, which spreads the trials out. An offspring whose profile is much worse
/// than its estimate is put back, and competes again with that against it.
class Evolution : public Strategy {
public:
  Evolution(const SearchSpace &space, LearnedModel &model, uint64_t seed);

  std::optional<PointId> propose(bool isEnding) override;
  void observe(PointId point, std::optional<double> latencyUs) override;
  bool needsProfile(PointId point) const override {
    return unconfirmed.contains(point);
  }
  bool confirm(PointId point, double profiledUs) override;
  void suggest(PointId point) override { openers.push_back(point); }
  bool converges() const override { return true; }

private:
  /// A time or its logarithm, and the point that has it.
  using Scored = std::pair<double, PointId>;

  void updatePriors(llvm::ArrayRef<PointId> points);
  void fit();
  /// The expected logarithm of each point's time, in order.
  std::vector<Scored> score(llvm::ArrayRef<PointId> points);
  /// Like `score`, less what each point's uncertainty allows for; best first.
  std::vector<Scored> hope(llvm::ArrayRef<PointId> points);
  std::vector<PointId> getFastest(size_t count) const;
  void evolve();
  std::optional<PointId> takeOpener();
  std::optional<PointId> descend();
  std::optional<PointId> takeOffspring();

  const SearchSpace &space;
  LearnedModel &model;
  Breeder breeder;
  /// The points that have been proposed or observed.
  llvm::BitVector isTaken;
  llvm::SetVector<PointId> inFlight;
  Observations observed;
  std::optional<Scored> fastest;
  size_t proposalsSinceGain = 0;

  /// The learned model's predictions, as of that many trainings.
  llvm::DenseMap<PointId, double> priors;
  int64_t trainingsOfPriors = 0;
  /// Unset when observations have outdated it.
  std::optional<GaussianProcess> correction;

  llvm::DenseSet<PointId> unconfirmed;
  /// For each confirmed point, the logarithm of its profile's time over its
  /// estimate's; and for each that was put back, what counts against it.
  llvm::MapVector<PointId, double> surprises;
  llvm::DenseMap<PointId, double> penalties;

  /// The last goes first.
  std::vector<PointId> openers;
  std::vector<PointId> offspring;
  size_t proposalsSinceEvolving = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_STRATEGIES_EVOLUTION_H
