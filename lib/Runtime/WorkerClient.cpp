//===- WorkerClient.cpp - Checks and times plans in a child process -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/WorkerClient.h"
#include "WorkerProtocol.h"

namespace autosched::runtime {

struct WorkerClient::Impl {
  template <typename T>
  Result<typename T::Answer> ask(const T &request,
                                 std::chrono::milliseconds timeout) {
    Result<std::string> bytes =
        child->request(encode(Request(request)), timeout);
    AUTOSCHED_TRY(bytes);
    auto reply = decode<Reply<typename T::Answer>>(*bytes);
    if (!reply) {
      child->stop();
      return fail("the worker's reply is malformed");
    }
    if (const auto *failure = std::get_if<Failure>(&*reply))
      return *failure;
    return std::get<1>(*reply);
  }

  /// Like `ask`, for a request that runs kernels. After a fault a driver fails
  /// every later call, so only a new process is sure to work.
  template <typename T>
  Result<typename T::Answer> askToRun(const T &request,
                                      std::chrono::milliseconds timeout) {
    auto answer = ask(request, timeout);
    if (!answer && answer.failure().kind != FailureKind::WrongResult)
      child->stop();
    return answer;
  }

  bool isRunning() const { return child && child->isRunning(); }
  Status ensureRunning();
  Result<ReferenceSummary> sendReference();

  WorkerOptions options;
  std::optional<ChildProcess> child;
  DeviceProperties device;
  std::optional<ReferenceRequest> reference;
  /// What the running worker holds.
  bool holdsReference = false;
  bool holdsCandidate = false;
};

Status WorkerClient::Impl::ensureRunning() {
  if (isRunning())
    return {};
  holdsReference = holdsCandidate = false;
  if (!child) {
    Result<std::string> path = options.executable.empty()
                                   ? findInstalledFile("bin/autosched-worker")
                                   : options.executable;
    AUTOSCHED_TRY(path);
    child.emplace(std::vector{*path});
  }
  Result<DeviceProperties> opened =
      askToRun(OpenRequest{.options = options.driver}, options.setupTimeout);
  AUTOSCHED_TRY(opened);
  device = *opened;
  return {};
}

Result<ReferenceSummary> WorkerClient::Impl::sendReference() {
  Result<ReferenceSummary> summary = askToRun(*reference, options.setupTimeout);
  holdsReference = bool(summary);
  holdsCandidate = false;
  return summary;
}

WorkerClient::WorkerClient(WorkerOptions options)
    : impl(std::make_unique<Impl>()) {
  impl->options = std::move(options);
}

WorkerClient::~WorkerClient() = default;

Result<DeviceProperties> WorkerClient::describeDevice() {
  AUTOSCHED_TRY(impl->ensureRunning());
  return impl->device;
}

Result<ReferenceSummary> WorkerClient::setReference(const LaunchPlan &plan,
                                                    uint64_t seed) {
  impl->reference.reset();
  AUTOSCHED_TRY(impl->ensureRunning());
  impl->reference = {serializePlan(plan), seed};
  Result<ReferenceSummary> summary = impl->sendReference();
  if (!summary)
    impl->reference.reset();
  return summary;
}

Status WorkerClient::loadCandidate(const LaunchPlan &plan) {
  if (!impl->reference)
    return fail("no reference is set");
  AUTOSCHED_TRY(impl->ensureRunning());
  if (!impl->holdsReference)
    AUTOSCHED_TRY(impl->sendReference());
  Status status =
      impl->ask(LoadRequest{serializePlan(plan)}, impl->options.setupTimeout);
  impl->holdsCandidate = bool(status);
  return status;
}

Result<Timing> WorkerClient::measureCandidate(const TimingOptions &options) {
  if (!impl->isRunning() || !impl->holdsCandidate)
    return fail("no candidate is loaded");
  return impl->askToRun(MeasureRequest{options}, impl->options.measureTimeout);
}

} // namespace autosched::runtime
