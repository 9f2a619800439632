//===- Channel.h - Messages over sockets and pipes, with deadlines --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_PROCESSES_CHANNEL_H
#define AUTOSCHED_LIB_RUNTIME_PROCESSES_CHANNEL_H

#include "Frames.h"

#include <chrono>

namespace autosched::runtime {

using Deadline = std::chrono::steady_clock::time_point;

/// The moment `timeout` from now, or a year from now if that is sooner.
Deadline getDeadline(std::chrono::milliseconds timeout);

/// Waits for one of poll's `events`, and returns whether it came in time.
bool waitFor(int descriptor, short events, Deadline deadline);

/// Owns neither descriptor. One thread may send while another receives. An
/// operation fails with `Crash` if the other end has gone, with `Timeout`, or
/// with `Lost` if what comes is no message.
class Channel {
public:
  Channel(int input, int output, size_t maxPreambleBytes = 0)
      : input(input), output(output), frames(maxPreambleBytes) {}

  /// Only a socket keeps the deadline, and is safe from SIGPIPE.
  Status send(std::string_view message, Deadline deadline = Deadline::max());
  Result<std::string> receive(Deadline deadline = Deadline::max());

private:
  Status write(std::string_view bytes, Deadline deadline);

  int input, output;
  FrameReader frames;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_PROCESSES_CHANNEL_H
