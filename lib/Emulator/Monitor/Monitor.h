//===- Monitor.h - Watches a workgroup run ----------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_MONITOR_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_MONITOR_H

#include "GlobalChecker.h"
#include "Launch.h"
#include "LdsChecker.h"
#include "LdsLoadChecker.h"
#include "Traffic.h"
#include "UnwrittenChecker.h"
#include "WaitChecker.h"

namespace autosched::emulator {

/// Shows each instruction and access to the hazard checks and the counters,
/// whichever are on. A hazard stops the wave like any other fault.
class Monitor {
public:
  Monitor(const RunOptions &options, const Family &family,
          llvm::ArrayRef<Wave> waves, size_t ldsBytes, GlobalMarks &marks,
          Counters &counters, const Allocation *largestBuffer);

  void startWorkgroup(uint64_t number);
  void passBarrier();
  void run(const Action &action, Wave &wave);

  // Instructions call these while they run.
  void observe(Wave &wave, const Access &access);
  void observeScalarLoad(Wave &wave, const Allocation &allocation,
                         uint64_t address, unsigned bytes);
  void observeWait(const Wave &wave, Queue queue, unsigned count);

private:
  unsigned getIndex(const Wave &wave) const { return &wave - waves.data(); }
  void checkLds(Wave &wave, const Access &access);
  void observeGlobal(Wave &wave, const Access &access);
  void checkRace(Wave &wave, unsigned lane, AccessKind kind,
                 const Allocation &allocation, uint64_t offset, unsigned bytes);
  void checkWritten(Wave &wave, unsigned lane, AccessKind kind,
                    const Allocation &allocation, uint64_t offset,
                    unsigned bytes);
  void issue(Wave &wave, const Action &action, const Effects &effects);

  llvm::ArrayRef<Wave> waves;
  Counters &counters;
  bool checksHazards;
  // Unless hazards are checked, these five are empty.
  GlobalChecker global;
  LdsChecker lds;
  LdsLoadChecker ldsLoads;
  std::vector<WaitChecker> waits;
  std::vector<UnwrittenChecker> unwritten;
  /// Set if events are counted.
  std::optional<TrafficCounter> traffic;
  const Action *running = nullptr;
  /// Whether the running instruction has reached LDS.
  bool reachedLds = false;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_MONITOR_H
