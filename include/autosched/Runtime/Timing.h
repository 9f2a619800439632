//===- Timing.h - How a plan is timed, and the result ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// One graph holds `callsPerGraph` calls, and call i reads copy
// i % `parameterCopies` of the parameters. A sample is:
//
//   overwrite `flushBytes` of scratch memory, if that is not 0;
//   record an event; replay the graph; record an event;
//
// and its value is the time between the events over `callsPerGraph`. The first
// `warmupSamples` are dropped. All work goes to one stream.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_TIMING_H
#define AUTOSCHED_RUNTIME_TIMING_H

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace autosched::runtime {

enum class TimeSource : uint8_t { Measured, Emulated };

/// `measured` or `emulated`.
std::string_view getName(TimeSource source);

/// What is left unset is chosen from the device and a first, rough timing. In
/// the emulator, whose times do not vary, that is one sample of one call.
struct TimingOptions {
  /// Default: enough for a sample of 500 us, at most 100.
  std::optional<uint32_t> callsPerGraph;
  /// Default: as many as fit `budgetMs`, between 3 and 100.
  std::optional<uint32_t> samples;
  /// Default: a tenth of the samples, at least 1.
  std::optional<uint32_t> warmupSamples;
  double budgetMs = 1000;

  /// Makes parameters come from memory, as in a network, not from a warm cache.
  /// It only sets the defaults of the next two, which are otherwise 0 and 1,
  /// and has no effect on a plan without parameters.
  bool rotateParameters = false;
  /// Default: twice the last-level cache.
  std::optional<uint64_t> flushBytes;
  /// Default: enough to fill `flushBytes`, at most `callsPerGraph`.
  std::optional<uint32_t> parameterCopies;

  /// Timing stops early once a call is known to take over three times this.
  std::optional<double> bestUs;
};

/// The time of one call, and the method that gave it.
struct Timing {
  TimeSource source = TimeSource::Measured;
  double meanUs = 0;
  double stddevUs = 0;
  double medianUs = 0;
  double minUs = 0;

  uint32_t callsPerGraph = 1;
  uint32_t parameterCopies = 1;
  uint64_t flushBytes = 0;
  uint32_t samples = 0;
  uint32_t warmupSamples = 0;
  /// If not, the driver has no graphs and the calls were launched one by one.
  bool usedGraph = false;
  /// Whether `bestUs` cut the timing short, leaving a rougher figure.
  bool stoppedEarly = false;

  /// One line with all of the above.
  std::string str() const;
};

/// Some of the steps of a plan's call, by index, in the order to take them.
using StepList = std::vector<uint32_t>;
/// For each stepList, the time of one call in each round.
using RaceTimes = std::vector<std::vector<double>>;

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_TIMING_H
