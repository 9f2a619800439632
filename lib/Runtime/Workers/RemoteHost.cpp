//===- RemoteHost.cpp - A machine behind a launcher -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Format.h"
#include "Connection.h"

#include <atomic>

namespace autosched::runtime {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Long enough for a batch system to find a free node.
static constexpr milliseconds firstStartTimeout = 120s;
static constexpr milliseconds pausesBeforeRestart[] = {0s, 1s, 3s};

namespace {
class RemoteHost final : public Host {
public:
  RemoteHost(std::vector<std::string> launcher, milliseconds patience)
      : launcher(std::move(launcher)),
        patience(std::max(patience, 4 * heartbeatInterval)) {}

  std::string getName() const override { return join(launcher, " "); }
  Result<HostDescription> describe() override {
    Result<std::shared_ptr<Connection>> current = connect();
    AUTOSCHED_TRY(current);
    return (*current)->getDescription();
  }
  std::unique_ptr<Child> makeChild(HostProgram program) override;

  /// Returns a connection that works, as far as is known.
  Result<std::shared_ptr<Connection>> connect();
  Failure blame(const Failure &failure) const {
    return {concat("'", getName(), "' ", failure.message), failure.kind};
  }
  uint64_t takeChildNumber() { return childCount++; }

private:
  Result<std::shared_ptr<Connection>> start();
  Result<std::shared_ptr<Connection>> restart(const std::string &release);

  std::vector<std::string> launcher;
  milliseconds patience;
  std::atomic<uint64_t> childCount = 0;

  /// Guards all below.
  std::mutex mutex;
  std::optional<Result<std::shared_ptr<Connection>>> latest;
  milliseconds restartTimeout{};
};

class RemoteChild final : public Child {
public:
  RemoteChild(RemoteHost &host, HostProgram program)
      : host(host), program(program) {}
  ~RemoteChild() override { stop(); }

  Result<std::string> request(std::string_view message,
                              milliseconds timeout) override;
  bool isRunning() const override { return connection != nullptr; }
  void stop() override {
    if (connection)
      std::exchange(connection, nullptr)->stop(number);
  }

private:
  RemoteHost &host;
  HostProgram program;
  std::shared_ptr<Connection> connection;
  uint64_t number = 0;
};
} // namespace

std::unique_ptr<Child> RemoteHost::makeChild(HostProgram program) {
  return std::make_unique<RemoteChild>(*this, program);
}

Result<std::shared_ptr<Connection>> RemoteHost::start() {
  Deadline begin = Deadline::clock::now();
  auto connection = Connection::open(launcher, firstStartTimeout, patience);
  // Trials wait for a restart, so it gets little more than this start took.
  restartTimeout = patience + 2 * std::chrono::ceil<milliseconds>(
                                      Deadline::clock::now() - begin);
  return connection;
}

Result<std::shared_ptr<Connection>>
RemoteHost::restart(const std::string &release) {
  Result<std::shared_ptr<Connection>> connection = Failure();
  for (milliseconds pause : pausesBeforeRestart) {
    std::this_thread::sleep_for(pause);
    if ((connection = Connection::open(launcher, restartTimeout, patience)))
      break;
  }
  if (connection && (*connection)->getDescription().release != release)
    return Failure{"now reaches another release of autosched",
                   FailureKind::Lost};
  return connection;
}

Result<std::shared_ptr<Connection>> RemoteHost::connect() {
  std::lock_guard lock(mutex);
  if (!latest)
    latest = start();
  else if (*latest && (**latest)->isBroken())
    latest = restart((**latest)->getDescription().release);
  return *latest ? *latest : blame(latest->failure());
}

Result<std::string> RemoteChild::request(std::string_view message,
                                         milliseconds timeout) {
  AUTOSCHED_TRY(checkMessageSize(message.size()));
  if (!connection) {
    Result<std::shared_ptr<Connection>> current = host.connect();
    AUTOSCHED_TRY(current);
    connection = *current;
    number = host.takeChildNumber();
  }
  Result<Reply<std::string>> reply = connection->request(
      {number, program, timeout.count(), std::string(message)});
  Result<std::string> answer =
      reply ? toResult(std::move(*reply)) : host.blame(reply.failure());
  if (!answer)
    stop();
  return answer;
}

std::shared_ptr<Host> makeRemoteHost(std::vector<std::string> launcher,
                                     milliseconds patience) {
  return std::make_shared<RemoteHost>(std::move(launcher), patience);
}

} // namespace autosched::runtime
