//===- WorkerProtocol.h - Messages between a client and its worker --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A worker gets an `OpenRequest` first. Each reply is a `Reply` of the
// request's `Answer`. Nothing here is stored, so both ends need the very same
// version.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_WORKERPROTOCOL_H
#define AUTOSCHED_LIB_RUNTIME_WORKERPROTOCOL_H

#include "Archive.h"
#include "autosched/Runtime/WorkerClient.h"

namespace autosched::runtime {

inline constexpr uint32_t workerProtocolVersion = 1;

struct OpenRequest {
  using Answer = DeviceProperties;
  uint32_t version = workerProtocolVersion;
  DriverOptions options;
};

struct ReferenceRequest {
  using Answer = ReferenceSummary;
  std::string plan;
  uint64_t seed = 0;
};

struct LoadRequest {
  using Answer = std::monostate;
  std::string plan;
};

struct MeasureRequest {
  using Answer = Timing;
  TimingOptions options;
};

using Request =
    std::variant<OpenRequest, ReferenceRequest, LoadRequest, MeasureRequest>;

template <typename Answer>
using Reply = std::variant<Failure, Answer>;

template <>
inline constexpr auto members<OpenRequest> =
    std::tuple(&OpenRequest::version, &OpenRequest::options);
template <>
inline constexpr auto members<ReferenceRequest> =
    std::tuple(&ReferenceRequest::plan, &ReferenceRequest::seed);
template <>
inline constexpr auto members<LoadRequest> = std::tuple(&LoadRequest::plan);
template <>
inline constexpr auto members<MeasureRequest> =
    std::tuple(&MeasureRequest::options);
template <>
inline constexpr auto members<std::monostate> = std::tuple();
template <>
inline constexpr auto members<Failure> =
    std::tuple(&Failure::message, &Failure::kind);
template <>
inline constexpr auto members<DriverOptions> = std::tuple(
    &DriverOptions::kind, &DriverOptions::chip, &DriverOptions::library);
template <>
inline constexpr auto members<DeviceProperties> = std::tuple(
    &DeviceProperties::driver, &DeviceProperties::chip, &DeviceProperties::name,
    &DeviceProperties::runtimeVersion, &DeviceProperties::computeUnits,
    &DeviceProperties::waveSize, &DeviceProperties::maxThreadsPerWorkgroup,
    &DeviceProperties::ldsBytesPerWorkgroup, &DeviceProperties::clockKHz,
    &DeviceProperties::memoryBytes, &DeviceProperties::l2CacheBytes);
template <>
inline constexpr auto members<ReferenceSummary> =
    std::tuple(&ReferenceSummary::isConclusive, &ReferenceSummary::message);
template <>
inline constexpr auto members<TimingOptions> =
    std::tuple(&TimingOptions::callsPerGraph, &TimingOptions::samples,
               &TimingOptions::warmupSamples, &TimingOptions::budgetMs,
               &TimingOptions::rotateParameters, &TimingOptions::flushBytes,
               &TimingOptions::parameterCopies, &TimingOptions::bestUs);
template <>
inline constexpr auto members<Timing> =
    std::tuple(&Timing::source, &Timing::meanUs, &Timing::stddevUs,
               &Timing::medianUs, &Timing::minUs, &Timing::callsPerGraph,
               &Timing::parameterCopies, &Timing::flushBytes, &Timing::samples,
               &Timing::warmupSamples, &Timing::usedGraph,
               &Timing::stoppedEarly);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_WORKERPROTOCOL_H
