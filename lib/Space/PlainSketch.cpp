//===- PlainSketch.cpp - One thread for each output -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "TileSizes.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Subtasks.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;

namespace {

class PlainSketch : public Sketch {
public:
  PlainSketch(func::FuncOp task, const Device &device);

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override;

private:
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override {
    Value mapped = steps.mapToThreads(steps.matchRoot(), decisions.front());
    if (view.fusesEpilogue)
      steps.fuseEpilogue(mapped);
  }

  /// Of one iteration of one thread.
  TaskView view;
  Device device;
  int64_t owners = 1;
  int64_t iterations = 1;
  bool scatters = false;
  /// What the schedule leaves to the default: the task's other reductions.
  KernelProfiles leftOver;
};

} // namespace

static KernelOutline outlineKernel(int64_t owners, int64_t iterations,
                                   int64_t threads, int64_t loads = 1) {
  KernelOutline kernel;
  kernel.grid = {llvm::divideCeilSigned(owners, threads)};
  kernel.threads = threads;
  kernel.steps = double(iterations);
  // Nothing is known of the strides, so each load is charged half a sector and
  // two divisions.
  kernel.perStep = {.inputs = {{.loads = loads, .storedBytes = 4, .run = 2}},
                    .divisions = double(2 * loads)};
  return kernel;
}

PlainSketch::PlainSketch(func::FuncOp task, const Device &device)
    : Sketch(kPlainSketchName), device(device) {
  if (linalg::LinalgOp root = getRoot(task)) {
    LoopRoles roles = getLoopRoles(root);
    scatters = !roles.coversResults;
    for (auto [loop, extent] :
         llvm::enumerate(getTunedShape(root, getLoopExtents(root))))
      (llvm::is_contained(roles.independent, loop) ? owners : iterations) *=
          extent;
    for (linalg::LinalgOp op : findInnerReductions(root)) {
      int64_t results = llvm::product_of(
          getTunedShape(op, getExtents(op.getDpsInits().front())));
      leftOver.push_back(estimateKernel(
          outlineKernel(
              results,
              llvm::product_of(getTunedShape(op, getLoopExtents(op))) / results,
              std::min({results, kDefaultThreads, device.maxThreads})),
          device));
    }
  }
  view = viewTask(task, [](RewriterBase &rewriter, linalg::LinalgOp root) {
           return mapToThreads(rewriter, root, 1);
         }).value_or(TaskView{.storedBytes = 1});

  int64_t most = std::min(
      {int64_t(256), owners, device.maxThreads, device.maxThreadsPerAxis[0]});
  Knob &threads = knobs.emplace_back(
      Knob{"threads", getPowersOfTwo(device.waveSize, most - 1)});
  threads.values.push_back(most);
}

KernelProfiles PlainSketch::estimate(ArrayRef<int64_t> decisions) const {
  int64_t threads = decisions.front();
  while (scatters && owners % threads != 0)
    --threads;
  KernelOutline kernel = outlineKernel(owners, iterations, threads,
                                       std::ssize(view.inputs) + scatters);
  kernel.perStep.arithmetic = view.arithmetic;
  kernel.output = outlineOutput(view, 1, 1, threads);
  kernel.distinctBytes = view.inputBytes + double(owners * view.storedBytes);
  KernelProfiles kernels = leftOver;
  kernels.push_back(estimateKernel(kernel, device));
  return kernels;
}

std::unique_ptr<Sketch> autosched::derivePlainSketch(func::FuncOp task,
                                                     const Device &device) {
  return std::make_unique<PlainSketch>(task, device);
}
