//===- Curve.h - How a program's total fell while it was tuned --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_DB_CURVE_H
#define AUTOSCHED_TOOLS_AUTOSCHED_DB_CURVE_H

#include "autosched/Database/Database.h"

namespace autosched {

struct CurvePoint {
  /// Of searching, without the pauses between runs.
  double seconds = 0;
  int64_t trials = 0;
  /// Unset until every task has a time.
  std::optional<double> totalUs;
  /// How many of the curve's records had been stored.
  size_t records = 0;
};

struct Curve {
  std::string device;
  /// The most trusted one that there is. Records of others are left out.
  TimeSource source = TimeSource::Predicted;
  /// Oldest first.
  std::vector<StoredTrial> records;
  /// Tasks of the program that never got a time, and are not in the totals.
  size_t untimedTasks = 0;
  std::vector<CurvePoint> points;
};

/// Follows the program that was tuned last on a device that `device` matches,
/// at up to `maxPoints` evenly spaced records, of which the last is the newest.
llvm::Expected<Curve> traceCurve(Database &database, llvm::StringRef device,
                                 size_t maxPoints);

/// Whether `wanted` is empty, the device's whole key or its chip.
bool matchesDevice(llvm::StringRef key, llvm::StringRef wanted);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_DB_CURVE_H
