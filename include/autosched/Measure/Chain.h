//===- Chain.h - Joins launch plans -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_MEASURE_CHAIN_H
#define AUTOSCHED_MEASURE_CHAIN_H

#include "autosched/Runtime/LaunchPlan.h"
#include "llvm/ADT/ArrayRef.h"

#include <map>

namespace autosched {

/// One of several calls that follow each other.
struct ChainedCall {
  const runtime::LaunchPlan *plan;
  /// The results of earlier calls that this one reads, by argument.
  std::map<uint32_t, uint32_t> resultOfArgument;
  /// Whose results those are, where it is not the call just before.
  std::map<uint32_t, size_t> callOfArgument;
  /// Other plans of the same function. Their steps follow those of `plan`, on
  /// the same arguments and results.
  std::vector<const runtime::LaunchPlan *> rivals;
};

/// Returns a plan that makes the calls in turn and has all their results. Its
/// arguments are those of theirs that no result feeds. A result does not feed a
/// parameter, an argument of another size, or one of integers, which may be
/// indices.
runtime::LaunchPlan chainPlans(llvm::ArrayRef<ChainedCall> calls);

/// Moves the results into the workspace, where each takes room only from its
/// first step to its last, as the temporaries of a compiled program do.
runtime::LaunchPlan packResults(runtime::LaunchPlan plan);

} // namespace autosched

#endif // AUTOSCHED_MEASURE_CHAIN_H
