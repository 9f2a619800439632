//===- Connection.cpp - One run of a launcher -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Connection.h"

namespace autosched::runtime {

using std::chrono::milliseconds;

/// A link is taken to be no slower than this.
static constexpr int64_t leastBytesPerMs = 100;

static Result<FromHost> receive(Process &launcher, milliseconds timeout) {
  Result<std::string> bytes =
      launcher.getChannel().receive(getDeadline(timeout));
  AUTOSCHED_TRY(bytes);
  if (std::optional<FromHost> message = decode<FromHost>(*bytes))
    return std::move(*message);
  return fail("sent garbage: a message is malformed");
}

/// Ends `launcher`, and adds what it has to say to `symptom`.
static Failure diagnose(Process &launcher, const Failure &symptom) {
  int status = launcher.end();
  return {concat(symptom.kind == FailureKind::Crash ? describeExit(status)
                                                    : symptom.message,
                 launcher.quoteOutput()),
          FailureKind::Lost};
}

Result<std::shared_ptr<Connection>>
Connection::open(const std::vector<std::string> &launcher,
                 milliseconds startTimeout, milliseconds patience) {
  auto process = Process::start(launcher, Process::Kind::Launcher);
  if (!process)
    return Failure{"failed: " + process.message(), FailureKind::Lost};
  Result<FromHost> first = receive(**process, startTimeout);
  if (!first)
    return diagnose(**process, first.failure());
  const auto *description = std::get_if<HostDescription>(&*first);
  if (!description)
    return diagnose(**process, fail("did not describe itself"));
  (*process)->dropOutput();
  return std::make_shared<Connection>(std::move(*process), *description,
                                      patience);
}

Connection::Connection(std::unique_ptr<Process> process,
                       HostDescription description, milliseconds patience)
    : launcher(std::move(process)), description(std::move(description)),
      patience(patience), receiver([this] {
        Failure reason = diagnose(*launcher, receiveAll());
        std::lock_guard lock(mutex);
        failure = std::move(reason);
        hasChanged.notify_all();
      }) {}

Connection::~Connection() {
  launcher->hangUp();
  receiver.join();
}

Failure Connection::receiveAll() {
  while (true) {
    Result<FromHost> message = receive(*launcher, patience);
    if (!message)
      return message.failure();
    if (std::holds_alternative<Heartbeat>(*message))
      continue;
    auto *answer = std::get_if<ChildAnswer>(&*message);
    std::lock_guard lock(mutex);
    auto entry = answer ? replies.find(answer->child) : replies.end();
    if (entry == replies.end())
      return fail("sent garbage: a message answers no request");
    entry->second = std::move(answer->reply);
    hasChanged.notify_all();
  }
}

bool Connection::isBroken() {
  std::lock_guard lock(mutex);
  return failure.has_value();
}

/// Fails only for a message that is too large. Any other trouble breaks the
/// connection, and the receiver then finds out why.
Status Connection::send(const ToHost &message) {
  std::string bytes = encode(message);
  AUTOSCHED_TRY(checkMessageSize(bytes.size()));
  std::lock_guard lock(sending);
  milliseconds timeout =
      patience + milliseconds(bytes.size() / leastBytesPerMs);
  if (!launcher->getChannel().send(bytes, getDeadline(timeout)))
    launcher->hangUp();
  return {};
}

Result<Reply<std::string>> Connection::request(const ChildRequest &request) {
  std::unique_lock lock(mutex);
  std::optional<Reply<std::string>> &reply = replies[request.child];
  lock.unlock();
  Status sent = send(request);
  lock.lock();
  if (!sent)
    reply = sent.failure();

  // The host keeps the deadline, but may take this long to end a stuck child.
  constexpr std::chrono::seconds timeToEnd(35);
  Deadline deadline = getDeadline(milliseconds(request.timeoutMs)) + timeToEnd +
                      milliseconds(request.message.size() / leastBytesPerMs);
  auto isOver = [&] { return reply || failure; };
  if (!hasChanged.wait_until(lock, deadline, isOver)) {
    launcher->hangUp();
    hasChanged.wait(lock, isOver);
  }
  std::optional<Reply<std::string>> taken = std::move(reply);
  replies.erase(request.child);
  if (taken)
    return std::move(*taken);
  return failure.value_or(Failure());
}

void Connection::stop(uint64_t child) { (void)send(StopRequest{child}); }

} // namespace autosched::runtime
