//===- CallSequence.h - A model's steps for one set of extents ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A graph holds fixed addresses, and a caller's tensors move from call to call.
// So the few steps that touch them are launched one by one, and each run of
// kernels between those is replayed as a graph. Nothing is copied or patched.
// The graphs are built, since a capture could make the caller's threads fail.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_MODEL_CALLSEQUENCE_H
#define AUTOSCHED_LIB_RUNTIME_MODEL_CALLSEQUENCE_H

#include "../Execution/StepQueue.h"

namespace autosched::runtime {

class CallSequence {
public:
  /// Takes what depends on the present extents of `plan`.
  explicit CallSequence(const LaunchPlan &plan);

  /// Makes the graphs, on the second call with these extents: a shape that is
  /// seen once is not worth them.
  void prepareGraphs(StepQueue &queue, const StepQueue::Locator &locate);
  /// For when the model's own memory has moved.
  void dropGraphs();
  Status enqueue(Driver &driver, StepQueue &queue,
                 const StepQueue::Locator &locate, StreamHandle stream) const;

  std::vector<TensorSpec> results;
  uint64_t workspaceBytes;
  std::vector<Step> onceSteps, callSteps;

private:
  /// Neighbouring steps that all suit a graph, or of which none does.
  struct Run {
    size_t first, count;
    bool suitsGraph;
    Owned<GraphHandle> graph;
  };

  std::span<const Step> getSteps(const Run &run) const {
    return std::span(callSteps).subspan(run.first, run.count);
  }

  std::vector<Run> runs;
  uint64_t numCalls = 0;
};

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_MODEL_CALLSEQUENCE_H
