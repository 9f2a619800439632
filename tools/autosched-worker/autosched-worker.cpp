//===- autosched-worker.cpp - Checks and times candidates on a GPU --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The other end of WorkerClient. It is a process of its own because a GPU fault
// aborts its process, and because nothing else can stop a kernel that hangs.
//
//===----------------------------------------------------------------------===//

#include "Runtime/WorkerProtocol.h"
#include "autosched/Runtime/Compare.h"
#include "autosched/Runtime/Executor.h"

#include <algorithm>

using namespace autosched::runtime;

namespace {
class Worker {
public:
  std::string handle(std::string_view message) {
    std::optional<Request> request = decode<Request>(message);
    if (!request ||
        (!executor && !std::holds_alternative<OpenRequest>(*request)))
      return encode(Reply<std::monostate>(fail("the request is malformed")));
    return std::visit(
        [&]<typename T>(const T &kind) {
          using Answer = typename T::Answer;
          Result<Answer> result = answer(kind);
          return encode(result ? Reply<Answer>(*result) : result.failure());
        },
        *request);
  }

private:
  Result<DeviceProperties> answer(const OpenRequest &request);
  Result<ReferenceSummary> answer(const ReferenceRequest &request);
  Result<std::monostate> answer(const LoadRequest &request);
  Result<Timing> answer(const MeasureRequest &request);

  /// Runs the candidate and compares its results with the reference's.
  Status check();

  std::unique_ptr<Driver> driver;
  std::optional<Executor> executor;
  std::vector<HostTensor> inputs, expected;
  /// Kept, to spare the page faults of a fresh buffer for every candidate.
  HostTensor actual;
};
} // namespace

Result<DeviceProperties> Worker::answer(const OpenRequest &request) {
  if (request.version != workerProtocolVersion)
    return fail("autosched-worker speaks protocol ", workerProtocolVersion,
                ", but its client speaks ", request.version);
  executor.reset();
  Result<std::unique_ptr<Driver>> opened = openDriver(request.options);
  AUTOSCHED_TRY(opened);
  driver = std::move(*opened);
  executor.emplace(*driver);
  return driver->getProperties();
}

Result<ReferenceSummary> Worker::answer(const ReferenceRequest &request) {
  Result<LaunchPlan> plan = deserializePlan(request.plan);
  AUTOSCHED_TRY(plan);
  AUTOSCHED_TRY(executor->load(*plan));
  inputs = makeRandomInputs(plan->arguments, request.seed);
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
  AUTOSCHED_TRY(executor->load(std::move(*plan)));
  return std::monostate();
}

Status Worker::check() {
  AUTOSCHED_TRY(executor->run());
  for (size_t i = 0; i < expected.size(); ++i) {
    AUTOSCHED_TRY(executor->readResult(i, actual));
    Comparison comparison = compareTensors(actual, expected[i]);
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

int main() {
  Worker worker;
  return serveRequests(
      [&](std::string_view message) { return worker.handle(message); });
}
