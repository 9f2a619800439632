//===- Heats.cpp - Ranks a few schedules by timing them in turn -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Heats.h"

using namespace autosched;

std::vector<Placing>
autosched::runHeats(Measurer &measurer,
                    llvm::ArrayRef<const runtime::LaunchPlan *> plans,
                    int heats) {
  std::vector<Placing> placings;
  for (size_t index = 0; index < plans.size(); ++index)
    placings.push_back({index});
  llvm::MutableArrayRef<Placing> field = placings;
  for (int heat = 1; heat <= heats; ++heat) {
    for (auto &[index, mean] : field) {
      if (mean.failure)
        continue;
      Outcome outcome = measure(measurer, *plans[index], kFinalBudgetMs);
      if (outcome.isLost)
        return {};
      mean.latencyUs += (outcome.latencyUs - mean.latencyUs) / heat;
      mean.failure = outcome.failure;
      mean.lacksMemory = outcome.lacksMemory;
    }
    llvm::sort(field, [](const Placing &first, const Placing &second) {
      auto getRank = [](const Placing &placing) {
        return std::tuple(placing.outcome.failure.has_value(),
                          placing.outcome.latencyUs, placing.index);
      };
      return getRank(first) < getRank(second);
    });
    field = field.take_front(std::max<size_t>((field.size() + 1) / 2, 2));
  }
  return placings;
}
