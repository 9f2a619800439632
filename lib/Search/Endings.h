//===- Endings.h - Why a search, or the tuning of a task, ends ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_ENDINGS_H
#define AUTOSCHED_LIB_SEARCH_ENDINGS_H

namespace autosched {

/// What ended a search.
enum class StopReason {
  NoSearch,
  Trials,
  Seconds,
  Converged,
  Interrupted,
  Error
};

/// Why a task gets no more trials.
enum class Finish { NoGain, NearRoofline, Exhausted, Given, Unmeasurable };

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_ENDINGS_H
