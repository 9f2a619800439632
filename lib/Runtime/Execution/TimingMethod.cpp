//===- TimingMethod.cpp - How many samples to take, and what they say -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TimingMethod.h"
#include "../Format.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace autosched::runtime {

static constexpr uint32_t maxDefaultCalls = 100;
static constexpr uint32_t minDefaultSamples = 3;
static constexpr uint32_t maxDefaultSamples = 100;
/// A middling memory bandwidth, only to fit the flushes into the budget.
static constexpr double flushBytesPerUs = 1e6;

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

Status checkTimingOptions(const TimingOptions &options) {
  constexpr uint32_t maxCount = 1'000'000;
  for (auto [name, count] :
       {std::pair("calls per graph", options.callsPerGraph),
        {"samples", options.samples},
        {"parameter copies", options.parameterCopies}})
    if (count && (*count == 0 || *count > maxCount))
      return fail("the number of ", name, " is ", *count,
                  ", but must be from 1 to ", maxCount);
  if (options.warmupSamples > maxCount)
    return fail("the number of warm-up samples is ", *options.warmupSamples,
                ", but must be at most ", maxCount);
  if (!(options.budgetMs >= 0))
    return fail("the time budget must not be negative");
  return {};
}

static uint32_t clampCount(double count, uint32_t low, uint32_t high) {
  return uint32_t(std::clamp<double>(count, low, high));
}

Timing chooseMethod(const TimingOptions &options, double roughUs,
                    uint64_t parameterBytes, const DeviceProperties &device) {
  // Emulated times do not vary, so by default there is one sample of one call.
  bool isMeasured = device.driver != DriverKind::Emulator;
  bool rotates = isMeasured && options.rotateParameters && parameterBytes;
  roughUs = std::max(roughUs, 1.0);

  Timing method;
  method.source = isMeasured ? TimeSource::Measured : TimeSource::Emulated;
  method.callsPerGraph = options.callsPerGraph.value_or(
      isMeasured
          ? clampCount(std::ceil(targetSampleUs / roughUs), 1, maxDefaultCalls)
          : 1);
  method.flushBytes = options.flushBytes.value_or(
      rotates ? 2 * getLastLevelCacheBytes(device) : 0);
  double copies = options.parameterCopies.value_or(1);
  if (!options.parameterCopies && rotates)
    copies = std::ceil(double(method.flushBytes) / parameterBytes);
  method.parameterCopies =
      clampCount(copies, 1, parameterBytes ? method.callsPerGraph : 1);

  double sampleUs =
      roughUs * method.callsPerGraph + method.flushBytes / flushBytesPerUs;
  method.samples = options.samples.value_or(
      isMeasured ? clampCount(1000 * options.budgetMs / sampleUs,
                              minDefaultSamples, maxDefaultSamples)
                 : 1);
  method.warmupSamples = options.warmupSamples.value_or(
      isMeasured ? std::max(method.samples / 10, 1U) : 0);
  return method;
}

Timing summarize(Timing timing, std::vector<double> samplesUs) {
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

} // namespace autosched::runtime
