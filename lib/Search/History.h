//===- History.h - A task's trials from earlier runs ------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_HISTORY_H
#define AUTOSCHED_LIB_SEARCH_HISTORY_H

#include "Schedules/SearchSpace.h"
#include "autosched/Database/Standings.h"

namespace autosched {

/// The database's standings of a task, found in its search space.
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
  History(Standings stored, const SearchSpace &space)
      : standings(std::make_unique<Standings>(std::move(stored))) {
    for (const auto &[record, position] : standings->getEntries())
      entries.push_back({record, position, space.locate(record)});
  }

  int64_t getTrialCount() const { return standings->getTrialCount(); }
  llvm::ArrayRef<Entry> getEntries() const { return entries; }

  /// The entries that have a time from `source`, best first.
  std::vector<const Entry *> getRanking(TimeSource source) const {
    std::vector<const Entry *> ranking;
    for (size_t index : standings->getRanking(source))
      ranking.push_back(&entries[index]);
    return ranking;
  }

private:
  std::unique_ptr<Standings> standings = std::make_unique<Standings>();
  std::vector<Entry> entries;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_HISTORY_H
