//===- History.h - A task's trials from earlier runs ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_HISTORY_H
#define AUTOSCHED_LIB_SEARCH_HISTORY_H

#include "Schedules/SearchSpace.h"
#include "autosched/Database/TrialSummary.h"

namespace autosched {

/// The database's trials of a task, found in its search space.
class History {
public:
  /// The last word on one schedule, from one source and under one numerics.
  struct Entry {
    const TrialRecord &record;
    /// Entries with larger values were stored later.
    size_t position;
    /// Unset if the knobs have changed, or the space leaves the point out.
    std::optional<PointId> point;
  };

  History() = default;
  History(TrialSummary stored, const SearchSpace &space)
      : summary(std::make_unique<TrialSummary>(std::move(stored))) {
    for (const auto &[record, position] : summary->getEntries())
      entries.push_back({record, position, space.locate(record)});
  }

  int64_t getTrialCount() const { return summary->getTrialCount(); }
  llvm::ArrayRef<Entry> getEntries() const { return entries; }

  /// The entries that have a time from `source`, best first.
  std::vector<const Entry *> getRanking(TimeSource source) const {
    std::vector<const Entry *> ranking;
    for (size_t index : summary->getRanking(source))
      ranking.push_back(&entries[index]);
    return ranking;
  }

private:
  std::unique_ptr<TrialSummary> summary = std::make_unique<TrialSummary>();
  std::vector<Entry> entries;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_HISTORY_H
