//===- Record.h - What is kept of one trial -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DATABASE_RECORD_H
#define AUTOSCHED_DATABASE_RECORD_H

#include "llvm/ADT/StringRef.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace autosched {

/// Where a time comes from, in rising order of trust.
enum class TimeSource { Predicted, Emulated, Measured };

/// Why a trial has no time, in the order of a trial's steps.
enum class TrialFailureKind {
  /// The schedule did not apply, or the verifier refused its kernels.
  Rejected,
  /// The compiler crashed or missed its deadline.
  CompilerFault,
  /// The kernels did not load, faulted or missed their deadline.
  DeviceFault,
  /// The kernels' output differs from the plain schedule's.
  WrongResult,
};

llvm::StringRef stringify(TimeSource source);
llvm::StringRef stringify(TrialFailureKind kind);
std::optional<TimeSource> parseTimeSource(llvm::StringRef text);
std::optional<TrialFailureKind> parseFailureKind(llvm::StringRef text);

struct TrialFailure {
  TrialFailureKind kind;
  std::string message;
};

/// One schedule of one task, tried on one device.
struct TrialRecord {
  std::string sketch;
  /// The value of each knob, by name.
  std::map<std::string, int64_t> decisions;
  /// The `transform.named_sequence` that those decisions gave.
  std::string sequence;

  /// The time holds for this code, these numerics and this runtime only.
  std::string codeHash;
  std::string numerics;
  std::string runtime;
  /// The overridden limits, under which alone a rejection holds.
  std::string limits;

  TimeSource source = TimeSource::Predicted;
  /// Meaningless if the trial failed.
  double latencyUs = 0;
  std::optional<TrialFailure> failure;
  /// Set when a schedule that was tried before is timed again. Such a record
  /// is no new trial, and its time replaces the earlier ones.
  bool isRetiming = false;
  /// Set on the retiming of the schedule that a run chose in the end.
  bool isWinner = false;
};

/// For example "gemm tile_m=64 tile_n=32".
std::string describeDecisions(const TrialRecord &record);

} // namespace autosched

#endif // AUTOSCHED_DATABASE_RECORD_H
