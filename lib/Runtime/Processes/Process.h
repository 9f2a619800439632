//===- Process.h - A running program and the channel to it ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_PROCESSES_PROCESS_H
#define AUTOSCHED_LIB_RUNTIME_PROCESSES_PROCESS_H

#include "Channel.h"

#include <memory>
#include <vector>

namespace autosched::runtime {

/// Where a child of ours finds its channel.
inline constexpr int childChannel = 3;

/// It runs in a process group of its own, so that Ctrl-C does not look like a
/// crash, and the whole group ends with it.
class Process {
public:
  enum class Kind {
    /// Speaks on `childChannel`, which no library's printing can disturb.
    Child,
    /// Is looked for on the PATH, speaks on its standard input and output, and
    /// has no terminal to ask for a password on.
    Launcher,
  };

  static Result<std::unique_ptr<Process>>
  start(std::vector<std::string> command, Kind kind);
  Process(const Process &) = delete;
  Process &operator=(const Process &) = delete;
  ~Process();

  Channel &getChannel() { return channel; }
  /// Closes the channel, which also wakes the threads that wait on it.
  void hangUp();
  /// Whether a signal has suspended it.
  bool isSuspended() const;
  /// Ends it if it still lives, and returns its wait status. A launcher gets a
  /// moment to give back what it holds, such as a job's allocation.
  int end();

  /// What it has printed since `dropOutput`, shortened, after a colon.
  std::string quoteOutput() const;
  void dropOutput();

private:
  Process(Kind kind, int socket, int log);
  bool awaitExit(std::chrono::milliseconds timeout) const;

  Kind kind;
  int socket, log;
  Channel channel;
  int pid = -1;
  int status = 0;
};

/// Such as `exited with status 3`.
std::string describeExit(int waitStatus);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_PROCESSES_PROCESS_H
