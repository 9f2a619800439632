//===- Relay.cpp - The far end of a launcher ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Relay.h"
#include "Runtime/Processes/Channel.h"
#include "Runtime/Workers/HostProtocol.h"

#include <csignal>
#include <cstdio>
#include <map>
#include <mutex>
#include <thread>
#include <unistd.h>

namespace autosched::runtime {

static constexpr size_t maxChildren = 1024;

namespace {
/// Lives as long as the process, so its threads are never joined.
class Relay {
public:
  [[noreturn]] void run(const HostDescription &host);

private:
  struct Slot {
    std::mutex inUse;
    std::unique_ptr<Child> child;
  };

  void send(const FromHost &message);
  Status handle(ChildRequest request);
  Status handle(StopRequest request);

  Channel channel{STDIN_FILENO, STDOUT_FILENO};
  std::mutex sending;
  std::map<uint64_t, std::shared_ptr<Slot>> slots;
};
} // namespace

void Relay::send(const FromHost &message) {
  std::string bytes = encode(message);
  std::lock_guard lock(sending);
  if (!channel.send(bytes))
    _exit(0);
}

Status Relay::handle(ChildRequest request) {
  std::shared_ptr<Slot> &slot = slots[request.child];
  if (slots.size() > maxChildren)
    return fail("asks for more than ", maxChildren, " children");
  if (!slot) {
    slot = std::make_shared<Slot>();
    slot->child = getLocalHost()->makeChild(request.program);
  }
  std::thread([this, slot, request = std::move(request)] {
    std::lock_guard lock(slot->inUse);
    Result<std::string> reply = slot->child->request(
        request.message,
        std::chrono::milliseconds(std::max<int64_t>(request.timeoutMs, 0)));
    send(ChildAnswer{request.child, toReply(std::move(reply))});
  }).detach();
  return {};
}

Status Relay::handle(StopRequest request) {
  // Ending a child takes as long as its driver does, which must not hold up the
  // requests of the others.
  std::thread([stopped = slots.extract(request.child)] {}).detach();
  return {};
}

void Relay::run(const HostDescription &host) {
  std::signal(SIGPIPE, SIG_IGN);
  send(host);
  std::thread([this] {
    while (true) {
      std::this_thread::sleep_for(heartbeatInterval);
      send(Heartbeat());
    }
  }).detach();

  Status status;
  while (status) {
    Result<std::string> bytes = channel.receive();
    std::optional<ToHost> message =
        bytes ? decode<ToHost>(*bytes) : std::nullopt;
    if (message)
      status = std::visit([&](auto &kind) { return handle(std::move(kind)); },
                          *message);
    else
      status = bytes ? fail("sent a malformed message") : bytes.failure();
  }
  // The children that are busy end themselves once this process has.
  slots.clear();
  bool hasHungUp = status.failure().kind == FailureKind::Crash;
  if (!hasHungUp)
    std::fprintf(stderr, "autosched-worker: the search %s\n",
                 status.message().c_str());
  _exit(hasHungUp ? 0 : 1);
}

void relayRequests(const HostDescription &host) { Relay().run(host); }

} // namespace autosched::runtime
