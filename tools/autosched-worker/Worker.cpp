//===- Worker.cpp - Checks and times candidates on one GPU ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Worker.h"
#include "autosched/Runtime/Compare.h"

#include <algorithm>

namespace autosched::runtime {

template <typename T>
Result<typename T::Answer> Worker::answerInTurn(const T &request) {
  if constexpr (requires { request.turn; }) {
    if (!lock.acquire(request.turn))
      return std::nullopt;
    auto result = answer(request);
    lock.release();
    AUTOSCHED_TRY(result);
    return std::move(*result);
  } else {
    return answer(request);
  }
}

std::string Worker::handle(std::string_view message) {
  std::optional<Request> request = decode<Request>(message);
  if (!request || (!executor && !std::holds_alternative<OpenRequest>(*request)))
    return encode(Reply<std::monostate>(
        Failure{"the request is malformed", FailureKind::Lost}));
  return std::visit(
      [&](const auto &kind) { return encode(toReply(answerInTurn(kind))); },
      *request);
}

Result<OpenedDevice> Worker::answer(const OpenRequest &request) {
  executor.reset();
  Result<std::unique_ptr<Driver>> opened = openDriver(request.options);
  AUTOSCHED_TRY(opened);
  driver = std::move(*opened);
  executor = std::make_unique<Executor>(*driver);

  const DeviceProperties &device = driver->getProperties();
  Result<GpuLock> created = device.driver == DriverKind::Emulator
                                ? GpuLock()
                                : GpuLock::create(device);
  lock = created ? *created : GpuLock();
  return OpenedDevice{device, created ? "" : created.message()};
}

/// On AMD's GPUs a load empties the caches, so it waits for another's timing to
/// end. It does not outwait a kernel that hangs.
Status Worker::load(LaunchPlan plan) {
  bool hasTurn = driver->getProperties().driver == DriverKind::Hip &&
                 lock.acquire({.waitMs = 10'000, .holdMs = 120'000});
  Status status = executor->load(std::move(plan));
  if (hasTurn)
    lock.release();
  return status;
}

Result<std::monostate> Worker::answer(const LoadReferenceRequest &request) {
  Result<LaunchPlan> plan = deserializePlan(request.plan);
  AUTOSCHED_TRY(plan);
  AUTOSCHED_TRY(load(*plan));
  inputs = makeRandomInputs(plan->arguments, request.seed);
  expected.clear();
  precision = request.precision;
  return std::monostate();
}

Result<ReferenceSummary> Worker::answer(const ReferenceRequest &) {
  AUTOSCHED_TRY(executor->setInputs(inputs));
  AUTOSCHED_TRY(executor->run());
  Result<std::vector<HostTensor>> results = executor->readResults();
  AUTOSCHED_TRY(results);
  expected = std::move(*results);

  for (size_t i = 0; i < expected.size(); ++i) {
    Comparison comparison = compareTensors(expected[i], expected[i]);
    if (comparison.verdict == Verdict::Inconclusive)
      return ReferenceSummary{false,
                              concat("result ", i, ": ", comparison.message)};
  }
  return ReferenceSummary{};
}

Result<std::monostate> Worker::answer(const LoadRequest &request) {
  Result<LaunchPlan> plan = deserializePlan(request.plan);
  AUTOSCHED_TRY(plan);
  if (!std::ranges::equal(plan->arguments, inputs, {}, &PlanArgument::spec,
                          &HostTensor::spec) ||
      !std::ranges::equal(plan->results, expected, {}, {}, &HostTensor::spec))
    return fail("the candidate's signature differs from the reference's");
  AUTOSCHED_TRY(load(std::move(*plan)));
  return std::monostate();
}

Status Worker::check() {
  AUTOSCHED_TRY(executor->run());
  for (size_t i = 0; i < expected.size(); ++i) {
    AUTOSCHED_TRY(executor->readResult(i, actual));
    Comparison comparison =
        compareTensors(actual, expected[i],
                       getTolerance(expected[i].spec.elementType, precision),
                       /*byRow=*/!precision.empty());
    if (comparison.verdict == Verdict::Mismatch)
      return Failure{concat("result ", i, ": ", comparison.message),
                     FailureKind::WrongResult};
  }
  return {};
}

Result<Timing> Worker::answer(const MeasureRequest &request) {
  Status status = check();
  if (!status && status.failure().kind == FailureKind::WrongResult) {
    // A stray write by an earlier candidate may have spoilt the inputs.
    AUTOSCHED_TRY(executor->setInputs(inputs));
    status = check();
  }
  AUTOSCHED_TRY(status);
  return executor->time(request.options);
}

Result<RaceTimes> Worker::answer(const RaceRequest &request) {
  return executor->race(request.stepLists, request.options);
}

} // namespace autosched::runtime
