//===- ChildProcess.h - Requests to a program that may crash or hang ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_CHILDPROCESS_H
#define AUTOSCHED_RUNTIME_CHILDPROCESS_H

#include "autosched/Runtime/Result.h"

#include <chrono>
#include <functional>
#include <memory>
#include <vector>

namespace autosched::runtime {

class Process;

/// Finds one of the project's files, such as `bin/autosched-worker`, relative
/// to the program or shared library that holds this code.
Result<std::string> findInstalledFile(std::string_view relativePath);

/// A program that calls `serveRequests`, here or on another machine. It starts
/// with the first request, and again after each that it does not answer. One
/// thread at a time may use it.
class Child {
public:
  virtual ~Child() = default;

  /// Returns the child's reply. The message of a crash ends with what the child
  /// printed while it handled this request; other output is dropped.
  virtual Result<std::string> request(std::string_view message,
                                      std::chrono::milliseconds timeout) = 0;

  /// If not, the next request meets a fresh process.
  virtual bool isRunning() const = 0;
  virtual void stop() = 0;
};

/// A child on this machine.
class ChildProcess final : public Child {
public:
  /// `command` is the program's path, then its arguments.
  explicit ChildProcess(std::vector<std::string> command);
  ~ChildProcess() override;

  Result<std::string> request(std::string_view message,
                              std::chrono::milliseconds timeout) override;
  bool isRunning() const override { return process != nullptr; }
  void stop() override;

private:
  std::vector<std::string> command;
  std::unique_ptr<Process> process;
};

/// The child's side: answers requests until the parent closes the channel or
/// dies, which ends the process even in the middle of a request. Returns an
/// exit code for `main` if it was not started by a `ChildProcess`.
int serveRequests(const std::function<std::string(std::string_view)> &handle);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_CHILDPROCESS_H
