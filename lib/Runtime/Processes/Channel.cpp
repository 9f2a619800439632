//===- Channel.cpp - Messages over sockets and pipes, with deadlines ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Channel.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

namespace autosched::runtime {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

static Failure hangUp() { return {"hung up", FailureKind::Crash}; }
static Failure timeOut() { return {"fell silent", FailureKind::Timeout}; }
static bool isTransient(int error) { return error == EAGAIN || error == EINTR; }

Deadline getDeadline(milliseconds timeout) {
  return Deadline::clock::now() + std::min<milliseconds>(timeout, 24h * 365);
}

bool waitFor(int descriptor, short events, Deadline deadline) {
  while (true) {
    auto left =
        std::chrono::ceil<milliseconds>(deadline - Deadline::clock::now());
    pollfd request = {descriptor, events, 0};
    int count = poll(&request, 1, std::clamp<int64_t>(left.count(), 0, 60'000));
    if (count > 0)
      return true;
    if (left <= 0ms || (count < 0 && errno != EINTR))
      return false;
  }
}

Status Channel::write(std::string_view bytes, Deadline deadline) {
  while (!bytes.empty()) {
    ssize_t count =
        ::send(output, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno == ENOTSOCK)
      count = ::write(output, bytes.data(), bytes.size());
    if (count > 0)
      bytes.remove_prefix(count);
    else if (count == 0 || !isTransient(errno))
      return hangUp();
    else if (!waitFor(output, POLLOUT, deadline))
      return timeOut();
  }
  return {};
}

Status Channel::send(std::string_view message, Deadline deadline) {
  AUTOSCHED_TRY(checkMessageSize(message.size()));
  AUTOSCHED_TRY(write(makeFrameHeader(message), deadline));
  return write(message, deadline);
}

Result<std::string> Channel::receive(Deadline deadline) {
  while (true) {
    Result<std::optional<std::string>> taken = frames.take();
    if (!taken)
      return Failure{taken.message(), FailureKind::Lost};
    if (std::optional<std::string> &message = *taken)
      return std::move(*message);
    if (!waitFor(input, POLLIN, deadline))
      return timeOut();
    std::array<char, 65536> bytes;
    ssize_t count = read(input, bytes.data(), bytes.size());
    if (count > 0)
      frames.add({bytes.data(), size_t(count)});
    else if (count == 0 || !isTransient(errno))
      return hangUp();
  }
}

} // namespace autosched::runtime
