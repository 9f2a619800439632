//===- TimingMethod.h - How many samples to take, and what they say -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMINGMETHOD_H
#define AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMINGMETHOD_H

#include "autosched/Runtime/Driver.h"
#include "autosched/Runtime/Timing.h"

namespace autosched::runtime {

/// Long enough to dwarf the resolution of events and the start of a graph.
inline constexpr double targetSampleUs = 500;

Status checkTimingOptions(const TimingOptions &options);

/// Fills in what `options` leave open, for a call of about `roughUs` that reads
/// `parameterBytes` of parameters. The result has no times yet.
Timing chooseMethod(const TimingOptions &options, double roughUs,
                    uint64_t parameterBytes, const DeviceProperties &device);

/// Gives `timing` the statistics of one call, from the times of whole samples.
Timing summarize(Timing timing, std::vector<double> samplesUs);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_EXECUTION_TIMINGMETHOD_H
