//===- ChildProcess.cpp - Requests to a child process, with deadlines -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The two ends share a socket pair, which the child finds as descriptor 3.
// Unlike a pipe, a socket can be written without risking SIGPIPE. A message is
// a 64-bit marker, a 64-bit length and that many bytes.
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/ChildProcess.h"
#include "Format.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace autosched::runtime {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

static constexpr int childChannel = 3;
static constexpr uint64_t frameMarker = 0x454D415246484353;

namespace {
/// One end of the socket. Each operation returns false if the other end has
/// gone, or the deadline has passed.
struct Channel {
  int descriptor;
  Clock::time_point deadline = Clock::time_point::max();

  bool waitFor(short events) const {
    while (true) {
      auto left =
          std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now());
      pollfd request = {descriptor, events, 0};
      int count =
          poll(&request, 1, std::clamp<int64_t>(left.count(), 0, 60'000));
      if (count > 0)
        return true;
      if (left <= 0ms || (count < 0 && errno != EINTR))
        return false;
    }
  }

  /// Repeats `move(offset)` until it has sent or received `size` bytes.
  bool transfer(size_t size, short events, auto move) const {
    for (size_t done = 0; done < size;) {
      ssize_t count = move(done);
      if (count > 0)
        done += count;
      else if (count == 0 || (errno != EAGAIN && errno != EINTR) ||
               !waitFor(events))
        return false;
    }
    return true;
  }

  bool write(const void *data, size_t size) const {
    return transfer(size, POLLOUT, [&](size_t done) {
      return ::send(descriptor, static_cast<const char *>(data) + done,
                    size - done, MSG_DONTWAIT | MSG_NOSIGNAL);
    });
  }

  bool read(void *data, size_t size) const {
    return transfer(size, POLLIN, [&](size_t done) {
      return recv(descriptor, static_cast<char *>(data) + done, size - done,
                  MSG_DONTWAIT);
    });
  }

  bool send(std::string_view message) const {
    uint64_t header[] = {frameMarker, message.size()};
    return write(header, sizeof(header)) &&
           write(message.data(), message.size());
  }

  bool receive(std::string &message) const {
    uint64_t header[2];
    if (!read(header, sizeof(header)) || header[0] != frameMarker)
      return false;
    message.resize(header[1]);
    return read(message.data(), message.size());
  }
};
} // namespace

/// Renumbers `descriptor`, so that setting up 0 to 3 in the child cannot
/// overwrite it.
static int moveAboveChannel(int descriptor) {
  if (descriptor < 0 || descriptor > childChannel)
    return descriptor;
  int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, childChannel + 1);
  close(descriptor);
  return moved;
}

/// Returns 0 or an errno value.
static int spawn(int &pid, std::vector<std::string> &command, int channel,
                 int log) {
  std::vector<char *> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](std::string &word) { return word.data(); });

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                   O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, log, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&actions, channel, childChannel);
  // In a group of its own, so that Ctrl-C does not look like a crash.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  pid_t child = -1;
  int error = posix_spawn(&child, arguments[0], &actions, &attributes,
                          arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  pid = error ? -1 : child;
  return error;
}

/// The start of the output: a stack trace would crowd out the cause at the end.
static std::string readOutput(int log) {
  std::string text(2000, '\0');
  text.resize(std::max<ssize_t>(pread(log, text.data(), text.size(), 0), 0));
  text.erase(text.find_last_not_of(" \n") + 1);
  return text;
}

ChildProcess::ChildProcess(std::vector<std::string> command)
    : command(std::move(command)) {
  assert(!this->command.empty() && "a command starts with a program");
}

ChildProcess::~ChildProcess() { stop(); }

Status ChildProcess::start() {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  channel = moveAboveChannel(ends[0]);
  int otherEnd = moveAboveChannel(ends[1]);
  log = moveAboveChannel(memfd_create("autosched-child-output", MFD_CLOEXEC));
  bool isReady = channel >= 0 && otherEnd >= 0 && log >= 0 &&
                 fcntl(log, F_SETFL, O_APPEND) == 0;
  int error = isReady ? spawn(pid, command, otherEnd, log) : errno;
  if (otherEnd >= 0)
    close(otherEnd);
  if (!error)
    return {};
  stop();
  return fail("cannot start '", command[0], "': ", std::strerror(error));
}

int ChildProcess::reap() {
  int status = 0;
  if (!isRunning())
    return status;
  kill(pid, SIGKILL);
  // A process stuck in a GPU driver may outlive SIGKILL, and is then left
  // behind.
  auto deadline = Clock::now() + 30s;
  while (waitpid(pid, &status, WNOHANG) == 0 && Clock::now() < deadline)
    std::this_thread::sleep_for(1ms);
  pid = -1;
  return status;
}

void ChildProcess::stop() {
  reap();
  for (int *descriptor : {&channel, &log})
    if (*descriptor >= 0)
      close(std::exchange(*descriptor, -1));
}

Result<std::string> ChildProcess::request(std::string_view message,
                                          std::chrono::milliseconds timeout) {
  if (!isRunning())
    AUTOSCHED_TRY(start());
  // Bounded, so that `milliseconds::max()` does not overflow the clock.
  Channel link{channel,
               Clock::now() + std::min<decltype(timeout)>(timeout, 24h * 365)};
  if (std::string reply; link.send(message) && link.receive(reply)) {
    std::ignore = ftruncate(log, 0);
    return reply;
  }

  bool isLate = Clock::now() >= link.deadline;
  int status = reap();
  std::string output = readOutput(log);
  stop();
  std::string what = isLate
                         ? concat("gave no answer within ",
                                  formatDigits(timeout.count() / 1e3, 6), " s")
                     : WIFSIGNALED(status)
                         ? concat("died of signal ", WTERMSIG(status), " (",
                                  strsignal(WTERMSIG(status)), ")")
                         : concat("exited with status ", WEXITSTATUS(status));
  std::string name = command[0].substr(command[0].rfind('/') + 1);
  return Failure{concat(name, " ", what, output.empty() ? "" : ": ", output),
                 isLate ? FailureKind::Timeout : FailureKind::Crash};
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
    Channel{childChannel}.waitFor(POLLRDHUP);
    _exit(0);
  }).detach();

  Channel link{childChannel};
  for (std::string message;
       link.receive(message) && link.send(handle(message));) {
  }
  _exit(0);
}

} // namespace autosched::runtime
