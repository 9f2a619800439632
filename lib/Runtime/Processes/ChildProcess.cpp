//===- ChildProcess.cpp - Requests to a program that may crash or hang ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/ChildProcess.h"
#include "../Format.h"
#include "Process.h"

#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace autosched::runtime {

ChildProcess::ChildProcess(std::vector<std::string> command)
    : command(std::move(command)) {
  assert(!this->command.empty() && "a command starts with a program");
}

ChildProcess::~ChildProcess() = default;

void ChildProcess::stop() { process.reset(); }

/// Ends `process`, and tells whether the request or something else broke it.
static Failure diagnose(Process &process, const Failure &symptom,
                        std::chrono::milliseconds timeout) {
  if (symptom.kind == FailureKind::Timeout && process.isSuspended())
    return {"was suspended", FailureKind::Lost};
  int status = process.end();
  if (symptom.kind == FailureKind::Timeout)
    return {concat("gave no answer within ",
                   formatDigits(timeout.count() / 1e3, 6), " s"),
            FailureKind::Timeout};
  if (symptom.kind == FailureKind::Lost)
    return symptom;
  // No fault raises these two.
  bool wasKilled = WIFSIGNALED(status) &&
                   (WTERMSIG(status) == SIGKILL || WTERMSIG(status) == SIGTERM);
  return {describeExit(status),
          wasKilled ? FailureKind::Lost : FailureKind::Crash};
}

/// Does not wait out a long deadline for a process that is suspended.
static Result<std::string> awaitReply(Process &process, Deadline deadline) {
  while (true) {
    Deadline nextLook = getDeadline(std::chrono::seconds(1));
    Result<std::string> reply =
        process.getChannel().receive(std::min(deadline, nextLook));
    if (reply || reply.failure().kind != FailureKind::Timeout ||
        deadline <= nextLook || process.isSuspended())
      return reply;
  }
}

Result<std::string> ChildProcess::request(std::string_view message,
                                          std::chrono::milliseconds timeout) {
  AUTOSCHED_TRY(checkMessageSize(message.size()));
  if (!process) {
    auto started = Process::start(command, Process::Kind::Child);
    AUTOSCHED_TRY(started);
    process = std::move(*started);
  }
  Deadline deadline = getDeadline(timeout);
  Status sent = process->getChannel().send(message, deadline);
  Result<std::string> reply =
      sent ? awaitReply(*process, deadline) : sent.failure();
  if (reply) {
    process->dropOutput();
    return reply;
  }

  Failure failure = diagnose(*process, reply.failure(), timeout);
  failure.message = concat(command[0].substr(command[0].rfind('/') + 1), " ",
                           failure.message, process->quoteOutput());
  stop();
  return failure;
}

int serveRequests(const std::function<std::string(std::string_view)> &handle) {
  struct stat status;
  if (fstat(childChannel, &status) != 0 || !S_ISSOCK(status.st_mode)) {
    std::fprintf(stderr, "%s: autosched starts this program itself\n",
                 program_invocation_short_name);
    return 2;
  }
  fcntl(childChannel, F_SETFD, FD_CLOEXEC);
  // Crashes are routine here, and the core of a GPU process is huge.
  rlimit noCore = {0, 0};
  setrlimit(RLIMIT_CORE, &noCore);

  // PR_SET_PDEATHSIG would fire when the parent's spawning thread ends.
  std::thread([] {
    waitFor(childChannel, POLLRDHUP, Deadline::max());
    _exit(0);
  }).detach();

  Channel channel(childChannel, childChannel);
  while (true) {
    Result<std::string> message = channel.receive();
    Status done = message ? channel.send(handle(*message)) : message.failure();
    if (done)
      continue;
    if (done.failure().kind == FailureKind::Crash)
      _exit(0);
    std::fprintf(stderr, "%s%s\n", message ? "" : "its parent ",
                 done.message().c_str());
    _exit(1);
  }
}

} // namespace autosched::runtime
