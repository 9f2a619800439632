//===- DatabaseWriter.cpp - Stores rows in the background -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/DatabaseWriter.h"

#include <csignal>

using namespace autosched;
using namespace llvm;
using Clock = std::chrono::steady_clock;

static constexpr size_t kMaxBatchWrites = 1024;
/// A pause is this many times as long as the commit before it, which leaves
/// the lock to other processes on a slow disk too.
static constexpr int kPausePerCommit = 9;
static constexpr Clock::duration kMaxPause = std::chrono::seconds(1);

DatabaseWriter::DatabaseWriter(Database &database, Reporter report)
    : database(database), report(std::move(report)) {}

void DatabaseWriter::add(Write write) {
  std::lock_guard lock(mutex);
  pending.push_back(std::move(write));
  hasChanged.notify_one();
}

Error DatabaseWriter::finish() {
  std::unique_lock lock(mutex);
  isFinishing = true;
  hasChanged.notify_one();
  lock.unlock();
  if (thread.joinable())
    thread.join();
  return pending.empty() ? Error::success() : createStringError(problem);
}

void DatabaseWriter::run() {
  // A limit on the size of files then fails the write, and not the process.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);

  std::unique_lock lock(mutex);
  while (true) {
    hasChanged.wait(lock, [&] { return isFinishing || !pending.empty(); });
    if (pending.empty())
      return;
    size_t count = std::min(pending.size(), kMaxBatchWrites);
    std::vector<Write> batch(pending.begin(), pending.begin() + count);
    lock.unlock();

    Clock::time_point start = Clock::now();
    Error error = database.inTransaction([&]() -> Error {
      for (const Write &write : batch)
        if (Error error = write(database))
          return error;
      return Error::success();
    });
    bool wasFailing = !problem.empty();
    problem = toString(std::move(error));
    Clock::duration pause =
        std::min(kPausePerCommit * (Clock::now() - start), kMaxPause);

    lock.lock();
    if (problem.empty()) {
      pending.erase(pending.begin(), pending.begin() + count);
      if (count == kMaxBatchWrites)
        continue;
    } else if (isFinishing) {
      return;
    } else {
      pause = kMaxPause;
      if (!wasFailing)
        report(problem);
    }
    hasChanged.wait_for(lock, pause, [&] { return isFinishing; });
  }
}
