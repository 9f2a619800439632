//===- CompilerPool.cpp - Compiles candidates in child processes ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/CompilerPool.h"
#include "autosched/Runtime/ChildProcess.h"

using namespace autosched;

/// Far above any sound candidate, so that a busy machine changes no result.
static constexpr std::chrono::seconds kCompileTimeout{120};
/// An MLIR context never frees an attribute, and code objects are attributes.
static constexpr unsigned kRequestsPerChild = 500;

struct CompilerPool::Child {
  explicit Child(const std::string &executable) : process({executable}) {}

  runtime::ChildProcess process;
  unsigned requests = 0;
};

CompilerPool::CompilerPool(std::string executable)
    : executable(std::move(executable)) {}

CompilerPool::~CompilerPool() = default;

std::unique_ptr<CompilerPool::Child> CompilerPool::takeChild() {
  std::lock_guard lock(mutex);
  if (idleChildren.empty())
    return std::make_unique<Child>(executable);
  std::unique_ptr<Child> child = std::move(idleChildren.back());
  idleChildren.pop_back();
  return child;
}

CompileResult CompilerPool::compile(const CompileRequest &request) {
  std::unique_ptr<Child> child = takeChild();
  runtime::Result<std::string> reply =
      child->process.request(encode(request), kCompileTimeout);
  if (++child->requests < kRequestsPerChild) {
    std::lock_guard lock(mutex);
    idleChildren.push_back(std::move(child));
  }
  if (!reply)
    return {TrialFailure{FailureKind::CompilerFault, reply.message()}};
  return decodeResult(*reply);
}
