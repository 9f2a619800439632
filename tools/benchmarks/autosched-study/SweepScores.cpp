//===- SweepScores.cpp - Judges models and strategies on sweeps -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SweepScores.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

using namespace autosched;
using llvm::formatv;

static constexpr unsigned kBudgets[] = {32, 64};

/// Of the best recorded speed: for the first choice, the first ten, and a
/// search with each budget.
using Shares = std::array<double, 2 + std::size(kBudgets)>;

/// Points that the model cannot tell apart count as one choice, their first.
static double tryFirstChoices(const Sweep &sweep, unsigned count) {
  const SearchSpace &space = sweep.getSpace();
  double bestUs = INFINITY;
  for (PointId point = 0; point < space.size() && count > 0; ++point) {
    if (point > 0 &&
        space.getPredictedUs(point) == space.getPredictedUs(point - 1))
      continue;
    bestUs = std::min(bestUs, sweep.getRecordedUs(point));
    --count;
  }
  return sweep.getBestUs() / bestUs;
}

static double search(const Sweep &sweep, StrategyKind kind, unsigned budget,
                     uint64_t seed) {
  const SearchSpace &space = sweep.getSpace();
  LearnedModel model(&space, seed);
  std::unique_ptr<Strategy> strategy = createStrategy(kind, space, model, seed);
  double bestUs = INFINITY;
  for (unsigned trial = 0; trial < budget; ++trial) {
    model.trainIfDue();
    std::optional<PointId> point =
        strategy->propose(trial >= kEndingShare * budget);
    if (!point)
      break;
    strategy->observe(*point, sweep.getRecordedUs(*point));
    bestUs = std::min(bestUs, sweep.getRecordedUs(*point));
  }
  return sweep.getBestUs() / bestUs;
}

static Shares score(const Sweep &sweep, const ScoringOptions &options) {
  Shares shares = {tryFirstChoices(sweep, 1), tryFirstChoices(sweep, 10)};
  for (auto [index, budget] : llvm::enumerate(kBudgets))
    for (unsigned seed = 0; seed < options.seeds; ++seed)
      shares[2 + index] +=
          search(sweep, options.strategy, budget, seed) / options.seeds;
  return shares;
}

static void printRow(llvm::StringRef name, size_t sweeps, const Shares &sums) {
  llvm::outs() << formatv("| {0} | {1} |", name, sweeps);
  for (double sum : sums)
    llvm::outs() << formatv(" {0:f3} |", sum / double(sweeps));
  llvm::outs() << "\n";
}

void autosched::printScores(llvm::ArrayRef<SweepSet> sets,
                            const ScoringOptions &options) {
  llvm::outs() << "| Set | Sweeps | First choice | First ten |";
  for (unsigned budget : kBudgets)
    llvm::outs() << " " << budget << " trials |";
  llvm::outs() << "\n|---|---|---|---|---|---|\n";
  for (const SweepSet &set : sets) {
    Shares sums = {};
    size_t count = 0;
    for (const std::unique_ptr<Sweep> &sweep : set.sweeps) {
      if (sweep->isHeldOut == options.scoresFitted)
        continue;
      Shares shares = score(*sweep, options);
      if (options.listsSweeps)
        printRow(sweep->getName(), 1, shares);
      for (auto [sum, share] : llvm::zip_equal(sums, shares))
        sum += share;
      ++count;
    }
    printRow(set.name, count, sums);
  }
}
