//===- JobProcess.cpp - The child process of a job ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "JobProcess.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

using namespace autosched::job;
using namespace autosched::runtime;

/// Returns 0 or an errno value.
static int spawn(int &pid, std::vector<std::string> &command, int input,
                 const std::string &outputPath, const std::string &logPath) {
  std::vector<char *> arguments(command.size() + 1);
  std::ranges::transform(command, arguments.begin(),
                         [](std::string &word) { return word.data(); });

  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, outputPath.c_str(),
                                   O_WRONLY | O_CREAT, 0600);
  if (!logPath.empty())
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, logPath.c_str(),
                                     O_WRONLY | O_CREAT | O_APPEND, 0600);

  // The caller may ignore or block the signal that `interrupt` sends.
  sigset_t none, interruption;
  sigemptyset(&none);
  sigemptyset(&interruption);
  sigaddset(&interruption, SIGINT);
  posix_spawnattr_t settings;
  posix_spawnattr_init(&settings);
  posix_spawnattr_setsigmask(&settings, &none);
  posix_spawnattr_setsigdefault(&settings, &interruption);
  posix_spawnattr_setflags(&settings, POSIX_SPAWN_SETPGROUP |
                                          POSIX_SPAWN_SETSIGMASK |
                                          POSIX_SPAWN_SETSIGDEF);
  int code = posix_spawn(&pid, arguments.front(), &files, &settings,
                         arguments.data(), environ);
  posix_spawnattr_destroy(&settings);
  posix_spawn_file_actions_destroy(&files);
  return code;
}

Status JobProcess::start(std::vector<std::string> command,
                         const std::string &outputPath,
                         const std::string &logPath) {
  int ends[2];
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
    return fail("cannot make a socket: ", std::strerror(errno));
  lifeline = ends[0];
  int code = spawn(pid, command, ends[1], outputPath, logPath);
  close(ends[1]);
  if (code == 0)
    return {};
  pid = -1;
  return fail("cannot start '", command.front(), "': ", std::strerror(code));
}

std::optional<Status> JobProcess::wait(int milliseconds) {
  // Nothing is ever written, so the socket stirs only when the program ends.
  pollfd request = {lifeline, POLLIN, 0};
  if (poll(&request, 1, milliseconds) <= 0)
    return std::nullopt;
  int status = 0, found = 0;
  do
    found = waitpid(pid, &status, 0);
  while (found < 0 && errno == EINTR);
  pid = -1;
  if (found < 0)
    return fail("cannot tell how the compiler ended; is SIGCHLD ignored?");
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGINT)
    return fail("the job was interrupted");
  if (WIFSIGNALED(status))
    return fail("the compiler was killed by signal ", WTERMSIG(status), " (",
                strsignal(WTERMSIG(status)), ")");
  if (WEXITSTATUS(status) != 0)
    return fail("the job ended with status ", WEXITSTATUS(status));
  return Status();
}

void JobProcess::interrupt() const {
  if (pid > 0)
    kill(pid, SIGINT);
}

JobProcess::~JobProcess() {
  if (pid > 0 && kill(pid, SIGKILL) == 0)
    while (waitpid(pid, nullptr, 0) < 0 && errno == EINTR)
      continue;
  if (lifeline >= 0)
    close(lifeline);
}
