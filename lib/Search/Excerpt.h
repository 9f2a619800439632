//===- Excerpt.h - A task between its neighbours in the program -*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_EXCERPT_H
#define AUTOSCHED_LIB_SEARCH_EXCERPT_H

#include "TuningTask.h"
#include "autosched/Measure/Chain.h"

namespace autosched {

/// One call of a task, with the calls before and after it. Timed together, they
/// find the caches as the program leaves them. The whole program would too, but
/// its noise would hide the difference between two schedules of one task.
class Excerpt {
public:
  /// Gives a task's best plan so far, or null.
  using PlanOfTask =
      llvm::function_ref<const runtime::LaunchPlan *(llvm::StringRef name)>;

  /// Returns nothing if no call of `task` has a neighbour with a plan.
  static std::optional<Excerpt> find(const TuningTask &task,
                                     PlanOfTask getPlan);

  /// The excerpt, with `plan` in the task's place.
  runtime::LaunchPlan with(const runtime::LaunchPlan &plan) const;

private:
  llvm::SmallVector<ChainedCall, 3> calls;
  size_t place = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_EXCERPT_H
