//===- ChildProcess.h - Requests to a child process, with deadlines -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_CHILDPROCESS_H
#define AUTOSCHED_RUNTIME_CHILDPROCESS_H

#include "autosched/Runtime/Result.h"

#include <chrono>
#include <functional>
#include <vector>

namespace autosched::runtime {

/// Finds one of the project's files, such as `bin/autosched-worker`, relative
/// to the program or shared library that holds this code.
Result<std::string> findInstalledFile(std::string_view relativePath);

/// A program that calls `serveRequests`. It starts with the first request, and
/// again after each crash or timeout. One thread at a time may use it.
class ChildProcess {
public:
  /// `command` is the program's path, then its arguments.
  explicit ChildProcess(std::vector<std::string> command);
  ChildProcess(const ChildProcess &) = delete;
  ChildProcess &operator=(const ChildProcess &) = delete;
  ~ChildProcess();

  /// Returns the child's reply. The message of a crash ends with what the child
  /// printed while it handled this request; other output is dropped.
  Result<std::string> request(std::string_view message,
                              std::chrono::milliseconds timeout);

  /// If not, the next request meets a fresh process.
  bool isRunning() const { return pid > 0; }
  void stop();

private:
  Status start();
  /// Kills the child if it still lives, and returns its wait status.
  int reap();

  std::vector<std::string> command;
  int pid = -1;
  int channel = -1;
  int log = -1;
};

/// The child's side: answers requests until the parent closes the channel or
/// dies, which ends the process even in the middle of a request. Returns an
/// exit code for `main` if it was not started by a `ChildProcess`.
int serveRequests(const std::function<std::string(std::string_view)> &handle);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_CHILDPROCESS_H
