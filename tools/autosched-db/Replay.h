//===- Replay.h - Times a program at points of its tuning -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_DB_REPLAY_H
#define AUTOSCHED_TOOLS_AUTOSCHED_DB_REPLAY_H

#include "Curve.h"

namespace autosched {

struct ReplayOptions {
  /// The path of the program that was tuned.
  std::string program;
  /// Further options of `--autosched`.
  std::string options;
  /// The driver of `autosched-run`.
  std::string on;
};

/// The time of all the program's public functions together.
struct ReplayedTime {
  double totalUs = 0;
  std::string source;
};

/// For each point of `curve`, compiles the program from the records up to that
/// point, and times it.
llvm::Error replay(
    const Curve &curve, const ReplayOptions &options,
    llvm::function_ref<void(const CurvePoint &, const ReplayedTime &)> report);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_DB_REPLAY_H
