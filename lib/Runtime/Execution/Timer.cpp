//===- Timer.cpp - Implements the method of Timing.h ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Timer.h"
#include "../Format.h"
#include "StepQueue.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autosched::runtime {

/// Long enough to dwarf the resolution of events and the start of a graph.
static constexpr double targetSampleUs = 500;
static constexpr uint32_t maxDefaultCalls = 100;
static constexpr uint32_t minDefaultSamples = 3;
static constexpr uint32_t maxDefaultSamples = 100;
/// The most that launching a step on its own is taken to add to its time.
static constexpr double launchGapUs = 10;
/// A middling memory bandwidth, only to fit the flushes into the budget.
static constexpr double flushBytesPerUs = 1e6;
/// A candidate this many times slower than the best is not timed precisely.
static constexpr double hopelessFactor = 3;

std::string_view getName(TimeSource source) {
  return source == TimeSource::Measured ? "measured" : "emulated";
}

static std::string formatUs(double timeUs) {
  return formatDigits(std::round(timeUs * 1000) / 1000, 6) + " us";
}

std::string Timing::str() const {
  std::string text =
      concat("mean ", formatUs(meanUs), ", standard deviation ",
             formatUs(stddevUs), ", median ", formatUs(medianUs), " (",
             getName(source), "; ", countOf(samples, "sample"), " of ",
             countOf(callsPerGraph, "call"), usedGraph ? " in a graph" : "");
  if (warmupSamples)
    text += concat(" after ", warmupSamples, " to warm up");
  if (parameterCopies > 1)
    text += concat("; ", parameterCopies, " copies of the parameters");
  if (flushBytes)
    text += concat("; ", flushBytes, " bytes flushed");
  return concat(text, stoppedEarly ? "; stopped early)" : ")");
}

/// HIP does not report the Infinity Cache behind L2, so chips that may have one
/// are given the largest of their kind.
static uint64_t getLastLevelCacheBytes(const DeviceProperties &device) {
  constexpr uint64_t mebibyte = 1 << 20;
  const std::string &chip = device.chip;
  if (chip.starts_with("gfx94") || chip.starts_with("gfx95"))
    return 256 * mebibyte;
  if (chip.starts_with("gfx103") || chip.starts_with("gfx11") ||
      chip.starts_with("gfx12"))
    return 128 * mebibyte;
  return device.l2CacheBytes ? device.l2CacheBytes : 8 * mebibyte;
}

static Status validate(const TimingOptions &options) {
  constexpr uint32_t maxCount = 1'000'000;
  for (auto [name, count] :
       {std::pair("calls per graph", options.callsPerGraph),
        {"samples", options.samples},
        {"parameter copies", options.parameterCopies}})
    if (count && (*count == 0 || *count > maxCount))
      return fail("the number of ", name, " is ", *count,
                  ", but must be from 1 to ", maxCount);
  if (!(options.budgetMs >= 0))
    return fail("the time budget must not be negative");
  return {};
}

/// Fills in what `options` leave open, for a call of about `roughUs`.
static Timing chooseMethod(const TimingOptions &options, double roughUs,
                           uint64_t parameterBytes,
                           const DeviceProperties &device) {
  auto clampCount = [](double count, uint32_t low, uint32_t high) {
    return uint32_t(std::clamp<double>(count, low, high));
  };
  Timing method;
  method.samples = 1;
  if (device.driver == DriverKind::Emulator) {
    method.source = TimeSource::Emulated;
  } else {
    roughUs = std::max(roughUs, 1.0);
    method.callsPerGraph = options.callsPerGraph.value_or(
        clampCount(std::ceil(targetSampleUs / roughUs), 1, maxDefaultCalls));
    bool rotates = options.rotateParameters && parameterBytes;
    method.flushBytes = options.flushBytes.value_or(
        rotates ? 2 * getLastLevelCacheBytes(device) : 0);
    if (rotates)
      method.parameterCopies =
          clampCount(std::ceil(double(method.flushBytes) / parameterBytes), 1,
                     method.callsPerGraph);
    double sampleUs =
        roughUs * method.callsPerGraph + method.flushBytes / flushBytesPerUs;
    method.samples = options.samples.value_or(
        clampCount(1000 * options.budgetMs / sampleUs, minDefaultSamples,
                   maxDefaultSamples));
    method.warmupSamples = std::max(method.samples / 10, 1U);
  }
  method.callsPerGraph = options.callsPerGraph.value_or(method.callsPerGraph);
  method.samples = options.samples.value_or(method.samples);
  method.warmupSamples = options.warmupSamples.value_or(method.warmupSamples);
  method.flushBytes = options.flushBytes.value_or(method.flushBytes);
  method.parameterCopies =
      std::min(options.parameterCopies.value_or(method.parameterCopies),
               parameterBytes ? method.callsPerGraph : 1);
  return method;
}

static Timing summarize(Timing timing, std::vector<double> samplesUs) {
  size_t count = timing.samples = samplesUs.size();
  for (double &sample : samplesUs)
    sample /= timing.callsPerGraph;
  std::sort(samplesUs.begin(), samplesUs.end());
  timing.minUs = samplesUs.front();
  timing.medianUs = (samplesUs[(count - 1) / 2] + samplesUs[count / 2]) / 2;
  timing.meanUs =
      std::accumulate(samplesUs.begin(), samplesUs.end(), 0.0) / count;
  double squares = 0;
  for (double sample : samplesUs)
    squares += (sample - timing.meanUs) * (sample - timing.meanUs);
  timing.stddevUs = count > 1 ? std::sqrt(squares / (count - 1)) : 0;
  return timing;
}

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
  AUTOSCHED_TRY(validate(options));
  const DeviceProperties &device = driver.getProperties();
  bool isEmulated = device.driver == DriverKind::Emulator;
  Result<double> roughUs = isEmulated ? call.firstUs : estimate(call);
  AUTOSCHED_TRY(roughUs);

  Timing method = chooseMethod(options, *roughUs, call.parameterBytes, device);
  // Emulating is slow, and would only repeat the first call's figure.
  if (isEmulated && method.samples == 1 && method.callsPerGraph == 1)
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
  AUTOSCHED_TRY(validate(options));
  if (calls.empty())
    return RaceTimes();
  const DeviceProperties &device = driver.getProperties();
  const TimedCall &first = calls.front();
  Result<double> roughUs =
      device.driver == DriverKind::Emulator ? first.firstUs : estimate(first);
  AUTOSCHED_TRY(roughUs);
  Timing method = chooseMethod(options, *roughUs, first.parameterBytes, device);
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
