//===- Process.cpp - A running program and the channel to it --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Process.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

namespace autosched::runtime {

using namespace std::chrono_literals;

/// Login scripts print to the stream that the worker then speaks on.
static constexpr size_t maxBannerBytes = 65536;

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
static int spawn(int &pid, std::vector<std::string> &command,
                 Process::Kind kind, int socket, int log) {
  std::vector<char *> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](std::string &word) { return word.data(); });

  bool isLauncher = kind == Process::Kind::Launcher;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (!isLauncher)
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                     O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, socket,
                                   isLauncher ? STDIN_FILENO : childChannel);
  posix_spawn_file_actions_adddup2(&actions, isLauncher ? socket : log,
                                   STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, log, STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, isLauncher ? POSIX_SPAWN_SETSID
                                                   : POSIX_SPAWN_SETPGROUP);

  pid_t child = -1;
  int error = (isLauncher ? posix_spawnp : posix_spawn)(
      &child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  pid = error ? -1 : child;
  return error;
}

Process::Process(Kind kind, int socket, int log)
    : kind(kind), socket(socket), log(log),
      channel(socket, socket, kind == Kind::Launcher ? maxBannerBytes : 0) {}

Result<std::unique_ptr<Process>>
Process::start(std::vector<std::string> command, Kind kind) {
  int ends[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  int socket = moveAboveChannel(ends[0]), otherEnd = moveAboveChannel(ends[1]);
  int log = moveAboveChannel(memfd_create("autosched-output", MFD_CLOEXEC));
  bool isReady = socket >= 0 && otherEnd >= 0 && log >= 0 &&
                 fcntl(log, F_SETFL, O_APPEND) == 0;
  int error = isReady ? 0 : errno;
  std::unique_ptr<Process> process(new Process(kind, socket, log));
  if (isReady)
    error = spawn(process->pid, command, kind, otherEnd, log);
  if (otherEnd >= 0)
    close(otherEnd);
  if (error)
    return fail("cannot start '", command[0], "': ", std::strerror(error));
  return process;
}

Process::~Process() {
  end();
  for (int descriptor : {socket, log})
    if (descriptor >= 0)
      close(descriptor);
}

void Process::hangUp() { shutdown(socket, SHUT_RDWR); }

/// Leaves the process unreaped, so that its group's number stays taken. One
/// that someone else has reaped counts as in any state.
static bool isInState(int pid, int state) {
  siginfo_t info = {};
  return waitid(P_PID, pid, &info, state | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

bool Process::isSuspended() const {
  return pid > 0 && !isInState(pid, WEXITED) && isInState(pid, WSTOPPED);
}

bool Process::awaitExit(std::chrono::milliseconds timeout) const {
  Deadline deadline = getDeadline(timeout);
  while (!isInState(pid, WEXITED)) {
    if (Deadline::clock::now() >= deadline)
      return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

int Process::end() {
  if (pid <= 0)
    return status;
  if (kind == Kind::Launcher) {
    hangUp();
    if (!isSuspended() && !awaitExit(2s)) {
      kill(-pid, SIGTERM);
      awaitExit(2s);
    }
  }
  kill(-pid, SIGKILL);
  // A process stuck in a GPU driver may outlive SIGKILL, and is then left
  // behind.
  awaitExit(30s);
  waitpid(std::exchange(pid, -1), &status, WNOHANG);
  return status;
}

/// The start of the output: a stack trace would crowd out the cause at the end.
std::string Process::quoteOutput() const {
  std::string text(2000, '\0');
  text.resize(std::max<ssize_t>(pread(log, text.data(), text.size(), 0), 0));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  return text.empty() ? "" : ": " + text;
}

void Process::dropOutput() { std::ignore = ftruncate(log, 0); }

std::string describeExit(int waitStatus) {
  if (WIFSIGNALED(waitStatus))
    return concat("died of signal ", WTERMSIG(waitStatus), " (",
                  strsignal(WTERMSIG(waitStatus)), ")");
  return concat("exited with status ", WEXITSTATUS(waitStatus));
}

} // namespace autosched::runtime
