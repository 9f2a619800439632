//===- Timer.cpp - Takes the samples of a timing --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Timer.h"
#include "StepQueue.h"
#include "TimingMethod.h"

#include <algorithm>

namespace autosched::runtime {

/// The most that launching a step on its own is taken to add to its time.
static constexpr double launchGapUs = 10;
/// A candidate this many times slower than the best is not timed precisely.
static constexpr double hopelessFactor = 3;

Result<std::vector<double>>
Timer::takeSamples(const std::function<Status()> &enqueue, uint64_t count,
                   uint64_t flushBytes) {
  // A whole batch is queued before any of it is awaited, so that the GPU does
  // not wait for the host within a sample.
  constexpr uint64_t maxBatch = 256;
  while (events.size() < 2 * std::min(count, maxBatch)) {
    Result<EventHandle> event = driver.createEvent();
    AUTOSCHED_TRY(event);
    events.emplace_back(driver, *event);
  }
  if (flushBytes)
    AUTOSCHED_TRY(flushMemory.resize(driver, flushBytes));

  std::vector<double> samplesUs;
  while (uint64_t batch = std::min(count - samplesUs.size(), maxBatch)) {
    for (uint64_t i = 0; i < batch; ++i) {
      AUTOSCHED_TRY(driver.fill(flushMemory.get(), 0, 1, flushBytes, stream));
      AUTOSCHED_TRY(driver.record(events[2 * i].get(), stream));
      AUTOSCHED_TRY(enqueue());
      AUTOSCHED_TRY(driver.record(events[2 * i + 1].get(), stream));
    }
    AUTOSCHED_TRY(driver.synchronize(events[2 * batch - 1].get()));
    for (uint64_t i = 0; i < batch; ++i) {
      Result<double> elapsedUs =
          driver.getElapsedUs(events[2 * i].get(), events[2 * i + 1].get());
      AUTOSCHED_TRY(elapsedUs);
      samplesUs.push_back(*elapsedUs);
    }
  }
  return samplesUs;
}

Result<double> Timer::timeOnce(const std::function<Status()> &enqueue) {
  Result<std::vector<double>> samplesUs = takeSamples(enqueue, 1, 0);
  AUTOSCHED_TRY(samplesUs);
  return samplesUs->front();
}

/// The least of a few single calls. One would not do: the first pays for lazy
/// loading, and any may be stretched by a pause of the host.
Result<double> Timer::estimate(const TimedCall &call) {
  if (driver.getProperties().driver == DriverKind::Emulator)
    return call.firstUs;
  uint64_t count = call.firstUs < 2 * targetSampleUs ? 3 : 1;
  auto samplesUs = takeSamples([&] { return call.enqueue(0); }, count, 0);
  AUTOSCHED_TRY(samplesUs);
  return std::min(call.firstUs, std::ranges::min(*samplesUs));
}

Timer::Sample Timer::prepareSample(const TimedCall &call,
                                   const Timing &method) {
  auto enqueueCalls = [&call, method]() -> Status {
    for (uint32_t i = 0; i < method.callsPerGraph; ++i)
      AUTOSCHED_TRY(call.enqueue(i % method.parameterCopies));
    return {};
  };
  return {enqueueCalls, captureGraph(driver, stream, enqueueCalls)};
}

Status Timer::enqueue(const Sample &sample) {
  return sample.graph.get() ? driver.replay(sample.graph.get(), stream)
                            : sample.enqueueCalls();
}

Result<Timing> Timer::time(const TimedCall &call,
                           const TimingOptions &options) {
  AUTOSCHED_TRY(checkTimingOptions(options));
  Result<double> roughUs = estimate(call);
  AUTOSCHED_TRY(roughUs);

  Timing method = chooseMethod(options, *roughUs, call.parameterBytes,
                               driver.getProperties());
  // Emulating is slow, and would only repeat the first call's figure.
  if (method.source == TimeSource::Emulated && method.samples == 1 &&
      method.callsPerGraph == 1)
    return summarize({.source = method.source}, {*roughUs});
  if (options.bestUs &&
      *roughUs - launchGapUs * call.numSteps > hopelessFactor * *options.bestUs)
    return summarize({.source = method.source, .stoppedEarly = true},
                     {*roughUs});

  AUTOSCHED_TRY(call.replicateParameters(method.parameterCopies));
  Sample sample = prepareSample(call, method);
  method.usedGraph = sample.graph.get();
  Result<std::vector<double>> samplesUs = takeSamples(
      [&] { return enqueue(sample); },
      uint64_t(method.warmupSamples) + method.samples, method.flushBytes);
  AUTOSCHED_TRY(samplesUs);
  return summarize(
      method, {samplesUs->begin() + method.warmupSamples, samplesUs->end()});
}

Result<RaceTimes> Timer::race(std::span<const TimedCall> calls,
                              const TimingOptions &options) {
  AUTOSCHED_TRY(checkTimingOptions(options));
  if (calls.empty())
    return RaceTimes();
  const TimedCall &first = calls.front();
  Result<double> roughUs = estimate(first);
  AUTOSCHED_TRY(roughUs);
  Timing method = chooseMethod(options, *roughUs, first.parameterBytes,
                               driver.getProperties());
  AUTOSCHED_TRY(first.replicateParameters(method.parameterCopies));
  std::vector<Sample> samples;
  for (const TimedCall &call : calls)
    samples.push_back(prepareSample(call, method));

  // Each round starts with another call, so that none is always first.
  size_t count = calls.size(), taken = 0;
  auto getCall = [&](size_t index) { return (index + index / count) % count; };
  Result<std::vector<double>> samplesUs =
      takeSamples([&] { return enqueue(samples[getCall(taken++)]); },
                  count * (uint64_t(method.warmupSamples) + method.samples),
                  method.flushBytes);
  AUTOSCHED_TRY(samplesUs);
  RaceTimes times(count);
  for (size_t index = count * method.warmupSamples; index < taken; ++index)
    times[getCall(index)].push_back((*samplesUs)[index] / method.callsPerGraph);
  return times;
}

} // namespace autosched::runtime
