//===- RowsSketch.cpp - Softmax, layer norm and their like ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A workgroup has `rows` x `threads` threads, and holds its rows in registers
// in pieces of `vector`. The reductions and the map give a thread the same
// elements, so that each is loaded once. A dynamic row that is longer than it
// was tuned for takes them several turns.
//
//===----------------------------------------------------------------------===//

#include "KnobSketch.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
#include "TileSizes.h"
#include "autosched/Dialect/IR/Sizes.h"

#include <cmath>
#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

struct Reduction {
  int64_t length;
  int64_t accumulatorBytes = 0;
  bool canRegroup;
  /// If so, `length` is only what it is tuned for.
  bool isDynamic;
};

struct Point {
  int64_t vector = 1, threads = 1, height = 1;
};

class RowsSketch : public KnobSketch<Point> {
public:
  RowsSketch(TaskView taskView, int64_t rowCount,
             SmallVector<Reduction> reductions, const Device &device);

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override;

private:
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  int64_t countPieces(const Point &point) const {
    return divideCeilSigned(length, point.vector * point.threads);
  }

  TaskView view;
  int64_t rowCount, length;
  SmallVector<Reduction> reductions;
  Device device;
};

} // namespace

RowsSketch::RowsSketch(TaskView taskView, int64_t rowCount,
                       SmallVector<Reduction> reductions, const Device &device)
    : KnobSketch("rows"), view(std::move(taskView)), rowCount(rowCount),
      length(view.outputs / rowCount), reductions(std::move(reductions)),
      device(device) {
  constexpr int64_t maxOwnedElements = 128;
  addKnob("vector", &Point::vector,
          getPowersOfTwo(1, getVectorLimit(device, view.widestBytes)));
  addKnob("threads", &Point::threads, getPowersOfTwo(1, 1024),
          [this](const Point &point) {
            return isNeeded(point.vector * point.threads, length) &&
                   countPieces(point) * point.vector <= maxOwnedElements;
          });
  addKnob("rows", &Point::height, getPowersOfTwo(1, 64),
          [this, rowCount](const Point &point) {
            int64_t threads = point.threads * point.height;
            return isNeeded(point.height, rowCount) && threads <= 1024 &&
                   (threads >= this->device.waveSize ||
                    point.height >= rowCount);
          });
}

KernelProfiles RowsSketch::estimate(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  int64_t vector = std::gcd(point.vector, length);
  int64_t owned = countPieces(point) * point.vector,
          run = vector * point.threads;
  KernelOutline kernel;
  kernel.grid = {divideCeilSigned(rowCount, point.height)};
  kernel.threads = point.threads * point.height;
  kernel.virtualThreads = countPieces(point);
  // The rows' maxima, sums and scales.
  kernel.accumulatorBytes = 32;
  kernel.distinctBytes = view.getDistinctBytes();

  Stretch &work = kernel.once;
  int64_t inputBytes = std::max<int64_t>(
      std::llround(view.inputBytes / double(view.outputs)), 1);
  work.inputs = {{.loads = owned / vector,
                  .vector = vector,
                  .storedBytes = inputBytes,
                  .run = run}};
  work.arithmetic = double(owned) * view.arithmetic;
  for (const Reduction &reduction : reductions) {
    int64_t slices = reduction.canRegroup ? point.threads : 1;
    int64_t lanes = std::min(slices, device.waveSize);
    work.arithmetic +=
        view.arithmetic * double(divideCeilSigned(reduction.length, slices));
    work.folds.push_back({.elements = 1,
                          .elementBytes = reduction.accumulatorBytes,
                          .lanes = lanes,
                          .parts = slices / lanes});
  }
  kernel.output = outlineOutput(view, double(owned), vector, run);
  return {estimateKernel(kernel, device)};
}

void RowsSketch::buildSteps(SequenceBuilder &steps,
                            ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  auto [vector, threads, height] = point;
  int64_t pieces = countPieces(point);
  int64_t width = pieces * threads * vector;
  auto [map, all] =
      steps.tileRowsToWorkgroups(steps.matchRoot(), {height, width});
  for (auto [handle, reduction] :
       llvm::zip(steps.splitHandle(all, reductions.size()), reductions)) {
    Value op = handle;
    int64_t step = reduction.canRegroup ? width : 1;
    if (reduction.length != step || reduction.isDynamic)
      op = steps.tileReduction(op, step).first;
    if (reduction.canRegroup && threads > 1) {
      auto [partial, fold] = steps.sliceReduction(
          op, {threads, vector, /*lanes=*/std::min(threads, device.waveSize)});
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
          .canRegroup = !llvm::errorToBool(checkRegroupable(op)),
          .isDynamic =
              llvm::any_of(getLoopRoles(op).sequential, [&](unsigned loop) {
                return !isa<AffineConstantExpr>(getLoopExtents(op)[loop]);
              })});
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
