//===- RowsSketch.cpp - Softmax, layer norm and their like ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup has `rows` x `threads` threads, and holds its rows in registers
// in pieces of `vector`. The reductions and the map give a thread the same
// elements, so that each is loaded once.
//
//===----------------------------------------------------------------------===//

#include "Profiling.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Dialect/IR/Sizes.h"

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

struct Reduction {
  int64_t length;
  int64_t accumulatorBytes = 0;
  bool canRegroup;
};

class RowsSketch : public Sketch {
public:
  RowsSketch(TaskView taskView, int64_t rowCount,
             SmallVector<Reduction> reductions, const Device &device);

  SmallVector<KernelProfile, 2>
  profile(ArrayRef<int64_t> decisions) const override;

private:
  enum KnobIndex { Vector, Threads, Height };

  bool allows(ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  int64_t countPieces(ArrayRef<int64_t> decisions) const {
    return divideCeilSigned(length, decisions[Vector] * decisions[Threads]);
  }

  TaskView view;
  int64_t rowCount, length;
  SmallVector<Reduction> reductions;
  int64_t waveSize;
};

} // namespace

RowsSketch::RowsSketch(TaskView taskView, int64_t rowCount,
                       SmallVector<Reduction> reductions, const Device &device)
    : Sketch("rows"), view(std::move(taskView)), rowCount(rowCount),
      length(view.outputs / rowCount), reductions(std::move(reductions)),
      waveSize(device.waveSize) {
  knobs = {
      {"vector", getPowersOfTwo(1, getVectorLimit(device, view.widestBytes))},
      {"threads", getPowersOfTwo(1, 1024)},
      {"rows", getPowersOfTwo(1, 64)}};
}

bool RowsSketch::allows(ArrayRef<int64_t> prefix) const {
  constexpr int64_t maxOwnedElements = 128;
  if (prefix.size() - 1 == Threads)
    return isNeeded(prefix[Vector] * prefix[Threads], length) &&
           countPieces(prefix) * prefix[Vector] <= maxOwnedElements;
  if (prefix.size() - 1 != Height)
    return true;
  int64_t threads = prefix[Threads] * prefix[Height];
  return isNeeded(prefix[Height], rowCount) && threads <= 1024 &&
         (threads >= waveSize || prefix[Height] >= rowCount);
}

SmallVector<KernelProfile, 2>
RowsSketch::profile(ArrayRef<int64_t> decisions) const {
  int64_t vector = std::gcd(decisions[Vector], length);
  int64_t threads = decisions[Threads], height = decisions[Height];
  int64_t owned = countPieces(decisions) * decisions[Vector];
  KernelProfile kernel;
  kernel.grid = {divideCeilSigned(rowCount, height)};
  kernel.virtualThreads = countPieces(decisions);
  kernel.footprint.threads = threads * height;
  kernel.footprint.registers = 24 + countRegisters(owned * view.widestBytes);
  kernel.distinctBytes = view.getDistinctBytes();

  ThreadWork &work = kernel.once;
  work.arithmetic = double(owned) * view.arithmetic;
  work.globalLoads = double(owned) / double(vector);
  work.globalBytes = double(owned) * view.inputBytes / double(view.outputs) *
                     getSectorWaste(vector * threads * view.widestBytes);
  addEpilogue(view, double(owned), vector, vector * threads, work);
  for (const Reduction &reduction : reductions) {
    int64_t slices = reduction.canRegroup ? threads : 1;
    int64_t lanes = std::min(slices, waveSize);
    int64_t parts = slices > 1 ? slices / lanes : 0;
    kernel.footprint.ldsBytes +=
        (1 + parts) * height * reduction.accumulatorBytes;
    auto folds = double(llvm::Log2_64(lanes) + parts);
    work.arithmetic +=
        folds +
        view.arithmetic * double(divideCeilSigned(reduction.length, slices));
    work.ldsReads += folds;
    work.barriers += slices > 1 ? 2 : 1;
  }
  return {kernel};
}

void RowsSketch::buildSteps(SequenceBuilder &steps,
                            ArrayRef<int64_t> decisions) const {
  int64_t vector = decisions[Vector], threads = decisions[Threads];
  int64_t height = decisions[Height], pieces = countPieces(decisions);
  int64_t width = pieces * threads * vector;
  auto [map, all] =
      steps.tileRowsToWorkgroups(steps.matchRoot(), {height, width});
  for (auto [handle, reduction] :
       llvm::zip(steps.splitHandle(all, reductions.size()), reductions)) {
    Value op = handle;
    int64_t step = reduction.canRegroup ? width : 1;
    if (reduction.length != step)
      op = steps.tileReduction(op, step).first;
    if (reduction.canRegroup && threads > 1) {
      auto [partial, fold] = steps.sliceReduction(
          op, {threads, vector, /*lanes=*/std::min(threads, waveSize)});
      steps.bindThreads(
          partial, {.threads = {threads, height}, .cluster = {threads, 1}});
      op = fold;
    }
    steps.bindThreads(op, {{height}});
  }
  steps.bindThreads(map, {{height, threads}, {1, pieces}});
}

std::unique_ptr<Sketch> autosched::deriveRowsSketch(func::FuncOp task,
                                                    const Device &device) {
  int64_t rowCount = 1;
  SmallVector<Reduction> reductions;
  auto rewrite =
      [&](RewriterBase &rewriter,
          linalg::LinalgOp root) -> llvm::Expected<linalg::GenericOp> {
    llvm::Expected<Rows> rows = matchRows(root);
    if (!rows)
      return rows.takeError();
    rowCount = rows->count;
    for (linalg::LinalgOp op : rows->reductions) {
      Reduction &reduction = reductions.emplace_back(Reduction{
          .length = llvm::product_of(getTunedShape(op, getLoopExtents(op))) /
                    rowCount,
          .canRegroup = !llvm::errorToBool(checkRegroupable(op))});
      for (Type type : op->getResultTypes())
        reduction.accumulatorBytes += getElementBytes(type);
    }
    return viewAsFlat(rewriter, root);
  };
  std::optional<TaskView> view = viewTask(task, rewrite);
  if (!view || !view->isPure)
    return nullptr;
  return std::make_unique<RowsSketch>(std::move(*view), rowCount,
                                      std::move(reductions), device);
}
