//===- Timer.h - Takes the samples of a timing ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMER_H
#define AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMER_H

#include "../Drivers/DeviceResources.h"
#include "autosched/Runtime/Timing.h"

#include <functional>
#include <span>
#include <vector>

namespace autosched::runtime {

/// What the timer needs to know of a plan.
struct TimedCall {
  /// Queues one call, which reads the given copy of the parameters.
  std::function<Status(uint32_t copy)> enqueue;
  std::function<Status(uint32_t count)> replicateParameters;
  uint64_t parameterBytes = 0;
  size_t numSteps = 0;
  /// The time of one call that has already been made, launch gaps included.
  double firstUs = 0;
};

/// Times work on one stream by the method that Timing.h describes. It keeps its
/// events and scratch memory from one timing to the next.
class Timer {
public:
  Timer(Driver &driver, StreamHandle stream) : driver(driver), stream(stream) {}

  /// Waits for what `enqueue` queues, and returns its time.
  Result<double> timeOnce(const std::function<Status()> &enqueue);

  Result<Timing> time(const TimedCall &call, const TimingOptions &options);

  /// The calls share their parameters, and are timed by the first one's method.
  Result<RaceTimes> race(std::span<const TimedCall> calls,
                         const TimingOptions &options);

private:
  /// The calls of one sample, as a graph if the driver has graphs.
  struct Sample {
    std::function<Status()> enqueueCalls;
    Owned<GraphHandle> graph;
  };

  Sample prepareSample(const TimedCall &call, const Timing &method);
  Status enqueue(const Sample &sample);
  Result<std::vector<double>>
  takeSamples(const std::function<Status()> &enqueue, uint64_t count,
              uint64_t flushBytes);
  Result<double> estimate(const TimedCall &call);

  Driver &driver;
  StreamHandle stream;
  std::vector<Owned<EventHandle>> events;
  DeviceMemory flushMemory;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMER_H
