//===- LocalHost.cpp - This machine as a host -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Host.h"

#include <algorithm>
#include <sched.h>

namespace autosched::runtime {

static Result<std::string> findProgram(HostProgram program) {
  return findInstalledFile(program == HostProgram::Worker
                               ? "bin/autosched-worker"
                               : "bin/autosched-compiler");
}

namespace {
/// Stands for a program that is not installed.
class MissingChild final : public Child {
public:
  explicit MissingChild(Failure reason) : reason(std::move(reason)) {}

  Result<std::string> request(std::string_view,
                              std::chrono::milliseconds) override {
    return reason;
  }
  bool isRunning() const override { return false; }
  void stop() override {}

private:
  Failure reason;
};

class LocalHost final : public Host {
public:
  std::string getName() const override { return "local"; }

  Result<HostDescription> describe() override {
    cpu_set_t cores = {};
    sched_getaffinity(0, sizeof(cores), &cores);
    return HostDescription{AUTOSCHED_RELEASE,
                           uint32_t(std::max(CPU_COUNT(&cores), 1)),
                           bool(findProgram(HostProgram::Compiler))};
  }

  std::unique_ptr<Child> makeChild(HostProgram program) override {
    Result<std::string> path = findProgram(program);
    if (!path)
      return std::make_unique<MissingChild>(path.failure());
    return std::make_unique<ChildProcess>(std::vector{*path});
  }
};
} // namespace

std::shared_ptr<Host> getLocalHost() {
  static const auto host = std::make_shared<LocalHost>();
  return host;
}

} // namespace autosched::runtime
