//===- WorkerClient.h - Checks and times plans in a child process ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_WORKERCLIENT_H
#define AUTOSCHED_RUNTIME_WORKERCLIENT_H

#include "autosched/Runtime/ChildProcess.h"
#include "autosched/Runtime/Driver.h"
#include "autosched/Runtime/LaunchPlan.h"
#include "autosched/Runtime/Timing.h"

namespace autosched::runtime {

struct WorkerOptions {
  DriverOptions driver;
  /// The path of autosched-worker; if empty, the one installed with this code.
  std::string executable;
  /// For opening the device, setting the reference and loading a candidate.
  std::chrono::milliseconds setupTimeout = std::chrono::seconds(120);
  /// For checking and timing a candidate.
  std::chrono::milliseconds measureTimeout = std::chrono::seconds(10);
};

struct ReferenceSummary {
  /// If not, a result is all zeros or has no finite element, and agreeing with
  /// it proves little. `message` then says which.
  bool isConclusive = true;
  std::string message;
};

/// Drives one autosched-worker. A GPU fault, an abort or a hang fails only the
/// request that met it: the next one starts a new worker and restores the
/// reference. One thread at a time may use a client. Several clients may load
/// candidates at once, but the caller should let only one at a time run
/// `setReference` or `measureCandidate`, which use the GPU.
class WorkerClient {
public:
  explicit WorkerClient(WorkerOptions options);
  ~WorkerClient();

  /// Fails, saying what was tried, if no suitable GPU is attached.
  Result<DeviceProperties> describeDevice();

  /// Runs `plan` once on random inputs, and keeps them and its results in place
  /// of the last reference.
  Result<ReferenceSummary> setReference(const LaunchPlan &plan, uint64_t seed);

  /// Loads a plan with the reference's signature, and runs nothing.
  Status loadCandidate(const LaunchPlan &plan);

  /// Runs the loaded candidate on poisoned outputs and, if it agrees with the
  /// reference, times it. A `budgetMs` of about 5 suits a search.
  Result<Timing> measureCandidate(const TimingOptions &options);

private:
  struct Impl;
  std::unique_ptr<Impl> impl;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_WORKERCLIENT_H
