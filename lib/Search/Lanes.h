//===- Lanes.h - The threads that make trials on a GPU ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_LANES_H
#define AUTOSCHED_LIB_SEARCH_LANES_H

#include "TuningTask.h"
#include "autosched/Measure/Measurer.h"

#include <deque>

namespace autosched {

/// A lane is a thread that makes one trial after another: it has a child
/// compile the candidate, has its own worker load it, and waits for its turn on
/// the GPU. Lanes never wait for each other otherwise, so every core stays
/// busy.
class Lanes {
public:
  /// As many as the cores, the GPU's memory and the budget have use for.
  Lanes(llvm::ArrayRef<TuningTask> tasks, const Setup &setup);

  size_t size() const { return measurers.size(); }
  /// Calls `work` on every lane at once, and waits for all.
  void onEach(llvm::function_ref<void(Measurer &)> work);
  /// Calls `work` for each index on the next lane that is free.
  void forEach(size_t count, llvm::function_ref<void(size_t, Measurer &)> work);
  MeasuringTimes getTimes() const;

private:
  std::mutex gpuTurn;
  std::deque<Measurer> measurers;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_LANES_H
