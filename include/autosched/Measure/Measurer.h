//===- Measurer.h - Checks and times candidates on a shared GPU -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_MEASURE_MEASURER_H
#define AUTOSCHED_MEASURE_MEASURER_H

#include "autosched/Runtime/WorkerClient.h"

#include <chrono>
#include <mutex>

namespace autosched {

/// The program whose output a candidate must reproduce.
struct Reference {
  runtime::LaunchPlan plan;
  /// Of the random inputs.
  uint64_t seed = 0;
  /// The type that candidates may round to where the reference does not.
  std::string precision;
};

/// Seconds spent in each part of measuring.
struct MeasuringTimes {
  /// Starting workers and loading code, which overlaps all else.
  double loading = 0;
  /// Waiting for another measurer to leave the GPU.
  double waiting = 0;
  /// These two have the GPU to themselves.
  double references = 0;
  double timing = 0;
};

/// One worker process. Measurers that share a GPU load code at the same time,
/// which for PTX is most of a trial, but take turns to run it. One thread at a
/// time may use a measurer.
class Measurer {
public:
  /// `gpuTurn` is common to all measurers of the GPU.
  Measurer(const runtime::WorkerOptions &options, std::mutex &gpuTurn)
      : worker(options), gpuTurn(gpuTurn) {}

  /// Makes `reference`, which must outlive its use, the one to check against.
  /// Costs nothing if it is already.
  runtime::Result<runtime::ReferenceSummary> use(const Reference &reference);

  /// Times `plan` if its output agrees with the reference's.
  runtime::Result<runtime::Timing>
  measure(const runtime::LaunchPlan &plan,
          const runtime::TimingOptions &options);

  const MeasuringTimes &getTimes() const { return times; }

private:
  std::unique_lock<std::mutex> takeTurn();
  runtime::Status warmUp(const runtime::LaunchPlan &plan);

  runtime::WorkerClient worker;
  std::mutex &gpuTurn;
  const Reference *current = nullptr;
  runtime::ReferenceSummary summary;
  MeasuringTimes times;
};

/// Adds the seconds that it lives to a total.
class Stopwatch {
public:
  explicit Stopwatch(double &totalSeconds) : totalSeconds(totalSeconds) {}
  ~Stopwatch() {
    std::chrono::duration<double> age =
        std::chrono::steady_clock::now() - start;
    totalSeconds += age.count();
  }

private:
  double &totalSeconds;
  std::chrono::steady_clock::time_point start =
      std::chrono::steady_clock::now();
};

} // namespace autosched

#endif // AUTOSCHED_MEASURE_MEASURER_H
