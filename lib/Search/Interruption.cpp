//===- Interruption.cpp - Turns Ctrl-C into a request to stop -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Interruption.h"

#include <atomic>
#include <csignal>
#include <iterator>
#include <mutex>

using namespace autosched;

static constexpr int kSignals[] = {SIGINT, SIGTERM};
static struct sigaction usualActions[std::size(kSignals)];
static std::atomic<bool> wasSignalled;

/// Searches of several modules may run at once.
static std::mutex mutex;
static int instances = 0;

static void restoreUsualActions() {
  for (size_t index = 0; index < std::size(kSignals); ++index)
    sigaction(kSignals[index], &usualActions[index], nullptr);
}

static void noteSignal(int) {
  wasSignalled = true;
  restoreUsualActions();
}

Interruption::Interruption() {
  std::lock_guard lock(mutex);
  if (instances++ > 0)
    return;
  struct sigaction action = {};
  action.sa_handler = noteSignal;
  action.sa_flags = SA_RESTART;
  for (size_t index = 0; index < std::size(kSignals); ++index)
    sigaction(kSignals[index], &action, &usualActions[index]);
}

Interruption::~Interruption() {
  std::lock_guard lock(mutex);
  if (--instances > 0)
    return;
  restoreUsualActions();
  wasSignalled = false;
}

bool Interruption::isRequested() { return wasSignalled; }
