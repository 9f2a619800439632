//===- TrialSummary.cpp - Which stored schedule is best -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/TrialSummary.h"
#include "llvm/ADT/STLExtras.h"

using namespace autosched;

void TrialSummary::add(TrialRecord record) {
  size_t position = recordCount++;
  trialCount += !record.isRetiming;
  if (record.isWinner)
    positionOfLastWinner[record.source] = position;
  auto [found, isNew] = entryOfSchedule.try_emplace(
      {record.source, record.numerics, record.sketch, record.decisions},
      entries.size());
  if (isNew)
    entries.emplace_back();
  entries[found->second] = {std::move(record), position};
}

std::vector<size_t> TrialSummary::getRanking(TimeSource source) const {
  std::vector<size_t> ranking;
  for (auto [index, entry] : llvm::enumerate(entries))
    if (entry.record.source == source && !entry.record.failure)
      ranking.push_back(index);
  auto lastWinner = positionOfLastWinner.find(source);
  auto getRank = [&](size_t index) {
    const auto &[record, position] = entries[index];
    bool hasLost = !record.isWinner &&
                   lastWinner != positionOfLastWinner.end() &&
                   position < lastWinner->second;
    return std::tuple(hasLost, record.latencyUs, position);
  };
  llvm::sort(ranking, [&](size_t first, size_t second) {
    return getRank(first) < getRank(second);
  });
  return ranking;
}

const TrialRecord *TrialSummary::findBest() const {
  for (TimeSource source :
       {TimeSource::Measured, TimeSource::Emulated, TimeSource::Predicted})
    if (std::vector<size_t> ranking = getRanking(source); !ranking.empty())
      return &entries[ranking.front()].record;
  return nullptr;
}
