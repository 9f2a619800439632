//===- SweepScores.h - Judges models and strategies on sweeps ---*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_STUDY_SWEEPSCORES_H
#define AUTOSCHED_TOOLS_AUTOSCHED_STUDY_SWEEPSCORES_H

#include "Search/Strategies/Strategy.h"
#include "Sweep.h"

namespace autosched {

struct ScoringOptions {
  StrategyKind strategy = StrategyKind::Evolution;
  unsigned seeds = 1;
  /// Whether to score the problems that constants are fitted to, in place of
  /// the held-out ones.
  bool scoresFitted = false;
  bool listsSweeps = false;
};

/// Prints, as Markdown, the mean share of the best recorded speed that the
/// analytical model's first choices reach, and that searches do. Each search
/// starts with no knowledge of any other.
void printScores(llvm::ArrayRef<SweepSet> sets, const ScoringOptions &options);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_STUDY_SWEEPSCORES_H
