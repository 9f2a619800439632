//===- TrialSummary.h - Which stored schedule is best -----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DATABASE_TRIALSUMMARY_H
#define AUTOSCHED_DATABASE_TRIALSUMMARY_H

#include "autosched/Database/Record.h"
#include "llvm/ADT/ArrayRef.h"

#include <vector>

namespace autosched {

/// Sums up the records of one task on one device.
class TrialSummary {
public:
  /// The last word on one schedule, from one source and under one numerics.
  struct Entry {
    TrialRecord record;
    /// Entries with larger values were stored later.
    size_t position = 0;
  };

  /// Records must come oldest first.
  void add(TrialRecord record);

  /// Retimings do not count.
  int64_t getTrialCount() const { return trialCount; }
  llvm::ArrayRef<Entry> getEntries() const { return entries; }

  /// The indices of the entries that have a time from `source`, best first.
  /// The lowest of many noisy times is too low, so an entry that has lost to a
  /// run's winner comes after all that have not.
  std::vector<size_t> getRanking(TimeSource source) const;

  /// The best record of the most trusted source, or null if all have failed.
  const TrialRecord *findBest() const;

private:
  using Schedule = std::tuple<TimeSource, std::string, std::string,
                              std::map<std::string, int64_t>>;

  std::vector<Entry> entries;
  std::map<Schedule, size_t> entryOfSchedule;
  std::map<TimeSource, size_t> positionOfLastWinner;
  size_t recordCount = 0;
  int64_t trialCount = 0;
};

} // namespace autosched

#endif // AUTOSCHED_DATABASE_TRIALSUMMARY_H
