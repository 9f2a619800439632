//===- Measurer.cpp - Checks and times candidates on a shared GPU ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Measurer.h"

using namespace autosched;
using namespace autosched::runtime;

std::unique_lock<std::mutex> Measurer::takeTurn() {
  Stopwatch stopwatch(times.waiting);
  return std::unique_lock(gpuTurn);
}

/// Does the slow parts of setting a reference that need no turn: opening the
/// device, and having CUDA's driver compile the PTX into its cache.
Status Measurer::warmUp(const LaunchPlan &plan) {
  Stopwatch stopwatch(times.loading);
  Result<DeviceProperties> device = worker.describeDevice();
  AUTOSCHED_TRY(device);
  if (device->driver != DriverKind::Cuda)
    return {};
  AUTOSCHED_TRY(worker.setReference({.chip = plan.chip}, /*seed=*/0));
  return worker.loadCandidate(
      {.chip = plan.chip, .codeObjects = plan.codeObjects});
}

Result<ReferenceSummary> Measurer::use(const Reference &reference) {
  if (current == &reference)
    return summary;
  current = nullptr;
  AUTOSCHED_TRY(warmUp(reference.plan));
  std::unique_lock turn = takeTurn();
  Stopwatch stopwatch(times.references);
  Result<ReferenceSummary> result =
      worker.setReference(reference.plan, reference.seed, reference.precision);
  if (result) {
    current = &reference;
    summary = *result;
  }
  return result;
}

Result<Timing> Measurer::measure(const LaunchPlan &plan,
                                 const TimingOptions &options) {
  {
    Stopwatch stopwatch(times.loading);
    AUTOSCHED_TRY(worker.loadCandidate(plan));
  }
  std::unique_lock turn = takeTurn();
  Stopwatch stopwatch(times.timing);
  return worker.measureCandidate(options);
}
