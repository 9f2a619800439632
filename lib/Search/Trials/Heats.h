//===- Heats.h - Ranks a few schedules by timing them in turn -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TRIALS_HEATS_H
#define AUTOSCHED_LIB_SEARCH_TRIALS_HEATS_H

#include "TaskBench.h"

namespace autosched {

/// How many of a task's best schedules are timed again, and in how many heats.
/// Noise does not explain a time that is further from the best than the margin.
inline constexpr size_t kMaxFinalists = 8;
inline constexpr double kFinalistMargin = 1.08;
inline constexpr int kFinalHeats = 3;

struct Placing {
  size_t index;
  /// The mean over the heats that it was in.
  Outcome outcome;
};

/// Times `plans` in turn, `heats` times. After each heat the slower half drops
/// out, down to two. Returns all of them, best first, failures too; or
/// none, if no worker is left.
std::vector<Placing> runHeats(Measurer &measurer,
                              llvm::ArrayRef<const runtime::LaunchPlan *> plans,
                              int heats);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TRIALS_HEATS_H
