//===- PlanSerialization.cpp - The stored form of a launch plan -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A magic string, the header, and the plan in the encoding of Archive.h. The
// lists of members below are version 1 of the format. New kinds of steps and of
// kernel arguments take new tags, and negative extents are reserved for size
// expressions. Any change needs a new version and a reader for the old ones.
//
//===----------------------------------------------------------------------===//

#include "Archive.h"
#include "autosched/Runtime/LaunchPlan.h"

namespace autosched::runtime {

static constexpr std::string_view planMagic = "ASCHPLAN";

namespace {
struct PlanHeader {
  uint32_t version;
  uint64_t payloadBytes;
  uint64_t checksum;
};
} // namespace

template <>
constexpr auto members<PlanHeader> = std::tuple(
    &PlanHeader::version, &PlanHeader::payloadBytes, &PlanHeader::checksum);
template <>
constexpr auto members<TensorSpec> =
    std::tuple(&TensorSpec::elementType, &TensorSpec::shape);
template <>
constexpr auto members<RandomHints> = std::tuple(
    &RandomHints::fanIn, &RandomHints::minInteger, &RandomHints::maxInteger);
template <>
constexpr auto members<PlanArgument> = std::tuple(
    &PlanArgument::spec, &PlanArgument::isParameter, &PlanArgument::hints);
template <>
constexpr auto members<Buffer> = std::tuple(
    &Buffer::storage, &Buffer::index, &Buffer::offsetBytes, &Buffer::sizeBytes);
template <>
constexpr auto members<Scalar> = std::tuple(&Scalar::bits, &Scalar::sizeBytes);
template <>
constexpr auto members<LaunchStep> =
    std::tuple(&LaunchStep::codeObject, &LaunchStep::kernel, &LaunchStep::grid,
               &LaunchStep::block, &LaunchStep::dynamicLdsBytes,
               &LaunchStep::arguments);
template <>
constexpr auto members<CopyStep> =
    std::tuple(&CopyStep::source, &CopyStep::target);
template <>
constexpr auto members<FillStep> =
    std::tuple(&FillStep::target, &FillStep::pattern);
template <>
constexpr auto members<LaunchPlan> =
    std::tuple(&LaunchPlan::name, &LaunchPlan::chip, &LaunchPlan::codeObjects,
               &LaunchPlan::arguments, &LaunchPlan::results,
               &LaunchPlan::constants, &LaunchPlan::persistentBytes,
               &LaunchPlan::workspaceBytes, &LaunchPlan::onceSteps,
               &LaunchPlan::callSteps, &LaunchPlan::assertions);

std::string serializePlan(const LaunchPlan &plan) {
  std::string payload = encode(plan);
  PlanHeader header{launchPlanVersion, payload.size(), getChecksum(payload)};
  return concat(planMagic, encode(header), payload);
}

Result<LaunchPlan> deserializePlan(std::string_view bytes) {
  if (!bytes.starts_with(planMagic))
    return fail("this is not a launch plan");
  ArchiveReader reader(bytes.substr(planMagic.size()));
  PlanHeader header{};
  bool hasHeader = reader.read(header);
  if (header.version > launchPlanVersion)
    return fail("the launch plan has version ", header.version,
                ", but this release reads up to version ", launchPlanVersion);
  if (!hasHeader || reader.rest.size() < header.payloadBytes)
    return fail("the launch plan is truncated");

  std::optional<LaunchPlan> plan;
  if (header.version != 0 && reader.rest.size() == header.payloadBytes &&
      getChecksum(reader.rest) == header.checksum)
    plan = decode<LaunchPlan>(reader.rest);
  if (!plan)
    return fail("the launch plan is corrupt");
  AUTOSCHED_TRY(plan->validate());
  return std::move(*plan);
}

} // namespace autosched::runtime
