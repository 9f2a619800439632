//===- Lanes.h - The threads that make trials on a GPU ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_TRIALS_LANES_H
#define AUTOSCHED_LIB_SEARCH_TRIALS_LANES_H

#include "../TuningTask.h"
#include "autosched/Measure/Measurer.h"

#include <deque>

namespace autosched {

/// A lane is a thread that makes one trial after another: it has a child
/// compile the candidate, has its own worker load it, and waits for its turn on
/// its GPU. Lanes never wait for each other otherwise, so every core stays
/// busy.
class Lanes {
public:
  /// As many as the cores, the GPUs' memory and the budget have use for.
  Lanes(llvm::ArrayRef<TuningTask> tasks, const Setup &setup);

  size_t size() const { return measurers.size(); }
  /// Calls `work` on every lane at once, and waits for all.
  void onEach(llvm::function_ref<void(Measurer &)> work);
  /// Calls `work` for each index on the next lane that is free.
  void forEach(size_t count, llvm::function_ref<void(size_t, Measurer &)> work);
  MeasuringTimes getTimes() const;
  /// Whether any lane has not retired.
  bool hasActive() const {
    return !llvm::all_of(measurers, std::mem_fn(&Measurer::hasRetired));
  }
  /// How often a worker was lost and its work done again.
  int64_t getLosses() const { return crew->losses; }

private:
  std::shared_ptr<Crew> crew = std::make_shared<Crew>();
  std::vector<std::mutex> gpuTurns;
  std::deque<Measurer> measurers;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_TRIALS_LANES_H
