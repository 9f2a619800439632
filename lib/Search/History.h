//===- History.h - A task's trials from earlier runs ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_HISTORY_H
#define AUTOSCHED_LIB_SEARCH_HISTORY_H

#include "SearchSpace.h"

namespace autosched {

class History {
public:
  /// The last word on one schedule, from one source and under one numerics.
  struct Entry {
    TrialRecord record;
    /// Unset if the knobs have changed, or today's limits exclude the point.
    std::optional<PointId> point;
    /// Entries with larger values were stored later.
    size_t position = 0;
    /// Whether it was timed again at the end of the last run, which makes its
    /// time more trustworthy than a lower one from the search itself.
    bool isFinalist = false;
  };

  History() = default;
  /// `records` are the database's, oldest first.
  History(std::vector<TrialRecord> records, const SearchSpace &space);

  int64_t getTrialCount() const { return trialCount; }
  llvm::ArrayRef<Entry> getEntries() const { return entries; }

  /// The entries that have a time from `source`: the finalists, then the
  /// others, each by time.
  std::vector<const Entry *> getRanking(TimeSource source) const;

private:
  std::vector<Entry> entries;
  int64_t trialCount = 0;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_HISTORY_H
