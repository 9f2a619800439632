//===- Traffic.h - Counts transactions and bank conflicts -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_EMULATOR_MONITOR_TRAFFIC_H
#define AUTOSCHED_LIB_EMULATOR_MONITOR_TRAFFIC_H

#include "Access.h"
#include "autosched/Emulator/Counters.h"

#include <vector>

namespace autosched::emulator {

class TrafficCounter {
public:
  TrafficCounter(const Family &family, Counters &counters,
                 const Allocation *largest)
      : family(family), counters(counters), largest(largest) {}

  void countLds(const Wave &wave, const Access &access);
  /// Notes one lane's bytes. All pieces of an instruction share transactions.
  void addGlobal(AccessKind kind, uint64_t address, unsigned bytes) {
    isStore = kind != AccessKind::Read;
    ranges.emplace_back(address, address + bytes);
  }
  void finishInstruction();

private:
  const Family &family;
  Counters &counters;
  /// Of the buffers that the kernel takes, or null.
  const Allocation *largest;
  bool isStore = false;
  std::vector<std::pair<uint64_t, uint64_t>> ranges;
};

} // namespace autosched::emulator

#endif // AUTOSCHED_LIB_EMULATOR_MONITOR_TRAFFIC_H
