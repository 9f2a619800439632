//===- GpuLock.cpp - One measurement at a time on a GPU -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GpuLock.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <fcntl.h>
#include <filesystem>
#include <paths.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace autosched::runtime {

/// Sends `signal` to this thread every `periodMs`.
static std::optional<timer_t> startTimer(int signal, uint32_t periodMs) {
  sigevent event = {};
  event.sigev_notify = SIGEV_THREAD_ID;
  event.sigev_signo = signal;
  event._sigev_un._tid = gettid();
  timer_t timer = {};
  if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0)
    return std::nullopt;
  // The nanosecond keeps a period of 0 from disarming the timer.
  timespec period = {periodMs / 1000, long(periodMs % 1000) * 1'000'000 + 1};
  itimerspec setting = {period, period};
  timer_settime(timer, 0, &setting, nullptr);
  return timer;
}

static void stopTimer(std::optional<timer_t> timer) {
  if (timer)
    timer_delete(*timer);
}

/// A lock needs no right to write. In a shared folder, O_CREAT is refused on
/// the file of another user, so it comes second.
int GpuLock::openFile() const {
  constexpr int flags = O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC;
  constexpr mode_t readableByAll = 0444;
  int file = open(path.c_str(), flags);
  if (file >= 0 || errno != ENOENT)
    return file;
  file = open(path.c_str(), flags | O_CREAT | O_EXCL, readableByAll);
  if (file >= 0)
    fchmod(file, readableByAll);
  return file < 0 && errno == EEXIST ? open(path.c_str(), flags) : file;
}

Result<GpuLock> GpuLock::create(const DeviceProperties &device) {
  // Not $TMPDIR, which batch systems make different for each job.
  const char *setting = std::getenv("AUTOSCHED_LOCK_DIR");
  std::filesystem::path folder = setting && *setting ? setting : _PATH_TMP;
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  // The partitions of a card differ in their PCI function, which some versions
  // of HIP leave out. They share its memory, so they always share its lock.
  std::string name = device.busId;
  if (size_t dot = name.rfind('.'); dot != std::string::npos)
    name.replace(dot, std::string::npos, ".0");
  for (char &letter : name)
    letter = std::isalnum(uint8_t(letter)) ? char(std::tolower(letter)) : '-';

  GpuLock lock;
  lock.path = folder / concat("autosched-gpu-", name, ".lock");
  int file = lock.openFile();
  if (file < 0)
    return fail(
        "cannot open '", lock.path, "': ", std::strerror(errno),
        "; set AUTOSCHED_LOCK_DIR to a folder that all its users share");
  close(file);

  // Without SA_RESTART, so that the signal ends a wait for the lock.
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  sigaction(SIGALRM, &action, nullptr);
  return lock;
}

bool GpuLock::acquire(const Turn &turn) {
  // Opened anew each time, since someone may have cleaned the folder.
  if (path.empty() || (descriptor = openFile()) < 0)
    return true;
  std::optional<timer_t> alarm = startTimer(SIGALRM, turn.waitMs);
  bool isTaken = flock(descriptor, alarm ? LOCK_EX : LOCK_EX | LOCK_NB) != 0 &&
                 (errno == EINTR || errno == EWOULDBLOCK);
  stopTimer(alarm);
  if (isTaken)
    release();
  else
    fuse = startTimer(SIGKILL, turn.holdMs);
  return !isTaken;
}

void GpuLock::release() {
  stopTimer(std::exchange(fuse, std::nullopt));
  if (descriptor >= 0)
    close(std::exchange(descriptor, -1));
}

} // namespace autosched::runtime
