//===- CallSequence.cpp - A model's steps for one set of extents ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "CallSequence.h"
#include "../Plans/PlanBuffers.h"

#include <algorithm>

namespace autosched::runtime {

/// Starting a graph costs about as much as two launches.
static constexpr size_t minGraphSteps = 3;

CallSequence::CallSequence(const LaunchPlan &plan)
    : results(plan.results), workspaceBytes(plan.workspaceBytes),
      onceSteps(plan.onceSteps) {
  std::ranges::remove_copy_if(plan.callSteps, std::back_inserter(callSteps),
                              isIdle);
  auto isCallers = [&](const Buffer &buffer) {
    return buffer.storage == Storage::Result ||
           (buffer.storage == Storage::Argument &&
            !holdsParameters(plan, buffer));
  };
  for (size_t i = 0; i < callSteps.size(); ++i) {
    bool suitsGraph = std::holds_alternative<LaunchStep>(callSteps[i]) &&
                      std::ranges::none_of(getBuffers(callSteps[i]), isCallers);
    if (runs.empty() || runs.back().suitsGraph != suitsGraph)
      runs.push_back({i, 0, suitsGraph});
    ++runs.back().count;
  }
}

void CallSequence::prepareGraphs(StepQueue &queue,
                                 const StepQueue::Locator &locate) {
  if (++numCalls != 2)
    return;
  for (Run &run : runs)
    if (run.suitsGraph && run.count >= minGraphSteps)
      run.graph = queue.buildGraph(getSteps(run), locate);
}

void CallSequence::dropGraphs() {
  for (Run &run : runs)
    run.graph = {};
  numCalls = 0;
}

Status CallSequence::enqueue(Driver &driver, StepQueue &queue,
                             const StepQueue::Locator &locate,
                             StreamHandle stream) const {
  for (const Run &run : runs)
    AUTOSCHED_TRY(run.graph.get()
                      ? driver.replay(run.graph.get(), stream)
                      : queue.enqueue(getSteps(run), locate, stream));
  return {};
}

} // namespace autosched::runtime
