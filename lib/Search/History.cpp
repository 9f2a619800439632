//===- History.cpp - A task's trials from earlier runs --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "History.h"

#include <set>

using namespace autosched;

History::History(std::vector<TrialRecord> records, const SearchSpace &space) {
  std::vector<std::optional<PointId>> points = space.locate(records);
  std::set<std::tuple<TimeSource, llvm::StringRef, llvm::StringRef,
                      std::map<std::string, int64_t>>>
      seen;
  std::set<TimeSource> pastFinalists;
  for (size_t position = records.size(); position-- > 0;) {
    const TrialRecord &record = records[position];
    if (!record.isRetiming) {
      ++trialCount;
      pastFinalists.insert(record.source);
    }
    if (seen.emplace(record.source, record.numerics, record.sketch,
                     record.decisions)
            .second)
      entries.push_back({record, points[position], position,
                         !pastFinalists.contains(record.source)});
  }
  std::reverse(entries.begin(), entries.end());
}

std::vector<const History::Entry *>
History::getRanking(TimeSource source) const {
  std::vector<const Entry *> ranking;
  for (const Entry &entry : entries)
    if (entry.record.source == source && !entry.record.failure)
      ranking.push_back(&entry);
  llvm::sort(ranking, [](const Entry *first, const Entry *second) {
    return std::tuple(!first->isFinalist, first->record.latencyUs, first) <
           std::tuple(!second->isFinalist, second->record.latencyUs, second);
  });
  return ranking;
}
