//===- ContractionSketch.cpp - Tiles through LDS --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ContractionSketch.h"

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Transforms/Product.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

namespace {
enum KnobIndex {
  Rows,
  Columns,
  ThreadsM,
  ThreadsN,
  Slices,
  Depth,
  Ways,
  Transpose,
  Buffers,
  Squeeze,
  Unroll,
  NumKnobs
};
} // namespace

ContractionSketch::Point::Point(ArrayRef<int64_t> decisions) {
  std::array<int64_t *, NumKnobs> fields = {
      &rows, &columns,   &threadsM, &threadsN, &slices, &depth,
      &ways, &transpose, &buffers,  &squeeze,  &unroll};
  for (auto [field, value] : llvm::zip(fields, decisions))
    *field = value;
}

/// Powers of two from `first` to `last`, and if those fit `extent` badly, its
/// divisors up to `lastDivisor` too.
static SmallVector<int64_t> getSizes(int64_t first, int64_t last,
                                     int64_t extent, int64_t lastDivisor) {
  SmallVector<int64_t> sizes;
  for (int64_t size = first; size <= last; ++size)
    if (llvm::isPowerOf2_64(size) ||
        (size <= lastDivisor && extent % size == 0))
      sizes.push_back(size);
  return sizes;
}

ContractionSketch::ContractionSketch(TaskView taskView, unsigned lhs,
                                     unsigned rhs, const Device &device,
                                     int64_t dotLength)
    : ProductSketch("contraction", std::move(taskView), {lhs, rhs}, device),
      dotLength(dotLength) {
  int64_t length = view.reduction;
  knobs = {
      {"rows", getSizes(1, 16, view.extents[m], 7)},
      {"columns", getSizes(1, 8, view.extents[n], view.extents[n] % 4 ? 7 : 0)},
      {"threads_m", getPowersOfTwo(1, 64)},
      {"threads_n", getPowersOfTwo(1, 64)},
      {"slices", getPowersOfTwo(1, view.canRegroup ? 16 : 1)},
      {"depth",
       getSizes(std::min<int64_t>(4, length), 32, length, length % 8 ? 32 : 0)},
      {"split", getSplitValues(view)},
      {"transpose", {0, 1}},
      {"buffers", {1, 2}},
      {"squeeze", {0, 1}},
      {"unroll", {1, 2}}};
}

bool ContractionSketch::allows(ArrayRef<int64_t> prefix) const {
  Point point(prefix);
  int64_t rows = view.extents[m], columns = view.extents[n];
  int64_t tileM = point.getTileM(), tileN = point.getTileN();
  int64_t threads = point.getThreads();
  // A narrow tile reuses little, so it must be all there is.
  auto isWideEnough = [](int64_t size, int64_t least, int64_t extent) {
    return size >= std::min(least, extent);
  };
  switch (prefix.size() - 1) {
  case Columns:
    return point.rows * point.columns * view.accumulatorBytes <=
               kMaxAccumulatorBytes &&
           isWideEnough(4 * point.rows, point.columns, rows) &&
           isWideEnough(4 * point.columns, point.rows, columns);
  case ThreadsM:
    return isNeeded(tileM, rows) && tileM <= kMaxTile &&
           isWideEnough(tileM, 7, rows);
  case ThreadsN:
    return isNeeded(tileN, columns) && tileN <= kMaxTile &&
           isWideEnough(tileN, 16, columns);
  case Slices:
    return threads <= 512 && threads >= device.waveSize &&
           (point.slices == 1 ||
            leavesRoom(device, countWorkgroups(point) * threads));
  case Depth:
    // The next slab waits in registers.
    return isNeeded(point.getStep(), view.reduction) &&
           (tileM + tileN) * point.getStep() <= 48 * threads;
  case Ways:
    return point.ways == 1 ||
           (leavesRoom(device, countWorkgroups(point) * threads) &&
            fillsAllWays(point));
  case Transpose:
    if (!view.inputs[factors[0]].runsAlong(k, m))
      return point.transpose || dotLength > 1;
    return !point.transpose || point.rows % 2 == 0;
  case Buffers:
    return point.buffers == 1 || countSteps(point) > 1;
  case Squeeze:
    return !point.squeeze || getSqueezedRegisters(point) > 0;
  case Unroll:
    return point.unroll == 1 ||
           (point.buffers == 2 && !view.hasDynamicReduction &&
            point.rows * point.columns >= 32 && countSteps(point) >= 16 &&
            countSteps(point) % point.unroll == 0);
  default:
    return true;
  }
}

std::array<SlabCopy, 2> ContractionSketch::getCopies(const Point &point) const {
  auto describe = [&](unsigned side, LdsOrder order) {
    if (dotLength > 1 && !point.transpose) {
      SlabCopy copy = startCopy(point, side, LdsOrder::AlongK);
      copy.suitMatrix(point.getThreads(), /*swizzles=*/true, /*isAsync=*/false,
                      device);
      return copy;
    }
    SlabCopy copy = startCopy(point, side, order);
    Promotion &promotion = copy.promotion;
    if (!copy.loadsAlongK)
      return copy;
    promotion.pad = getVectorLimit(device, copy.input.elementBytes);
    // Threads that write one column each must be few to a row, or they meet in
    // the same banks.
    int64_t vectors = copy.length / promotion.vector;
    if (copy.transposes() && promotion.vector > 1 && vectors > 4 &&
        vectors % 4 == 0)
      promotion.run = 4;
    return copy;
  };
  return {
      describe(0, point.transpose ? LdsOrder::AlongLines : LdsOrder::AlongK),
      describe(1, LdsOrder::AlongLines)};
}

ThreadBinding ContractionSketch::getBinding(const Point &point) const {
  auto countPieces = [&](int64_t size, unsigned operand) {
    return size /
           std::gcd(size,
                    getVectorLimit(device, view.inputs[operand].elementBytes));
  };
  // NVIDIA serves a wide read in half the time if lanes want it in pairs.
  int64_t pairs = device.isAmd() ? 1 : std::gcd(point.threadsM, 2);
  return {{point.threadsM, point.threadsN},
          {point.transpose ? countPieces(point.rows, factors[0]) : point.rows,
           countPieces(point.columns, factors[1])},
          {pairs, 1}};
}

void ContractionSketch::buildSteps(SequenceBuilder &steps,
                                   ArrayRef<int64_t> decisions) const {
  buildProduct(steps, steps.matchRoot(), decisions);
}

void ContractionSketch::buildProduct(SequenceBuilder &steps, Value op,
                                     ArrayRef<int64_t> decisions) const {
  Point point(decisions);
  Value combine, loop;
  op = steps.viewAsContraction(op);
  if (point.ways > 1)
    std::tie(op, combine) =
        steps.splitReduction(op, point.ways, point.getStep());
  op = steps.tileToWorkgroups(op, {point.getTileM(), point.getTileN()});
  if (view.fusesEpilogue && !combine)
    steps.fuseEpilogue(op);
  std::tie(op, loop) = steps.tileReduction(op, point.getStep());
  for (const SlabCopy &copy : getCopies(point))
    copy.build(steps, op);

  ThreadBinding binding = getBinding(point);
  if (point.slices > 1) {
    Value fold;
    std::tie(op, fold) = steps.sliceReduction(op, {.ways = point.slices});
    binding.threads.insert(binding.threads.begin(), 1 + countOuterDims(point),
                           1);
    binding.threads.front() = point.slices;
    steps.bindThreads(op, binding);
    steps.bindThreads(fold,
                      spreadOverRows(point.getTileM(), point.getTileN(),
                                     point.getThreads(),
                                     getVectorLimit(device, view.widestBytes)));
  } else {
    steps.bindThreads(op, binding);
  }
  if (point.squeeze)
    steps.keepResident(
        op, getOccupancy(device, getFootprint(point)).workgroupsPerUnit + 1);
  if (countSteps(point) > 1)
    steps.pipeline(loop, point.buffers);
  if (point.unroll > 1)
    steps.unroll(loop, point.unroll);
  if (combine)
    CombineKernel(view, device, point.ways).build(steps, combine);
}

std::unique_ptr<Sketch>
autosched::deriveContractionSketch(func::FuncOp task, const Device &device) {
  Contraction contraction;
  int64_t dotLength = 1;
  std::optional<TaskView> view = viewTask(task, [&](RewriterBase &rewriter,
                                                    linalg::LinalgOp root) {
    contraction = llvm::expectedToOptional(matchContraction(root))
                      .value_or(Contraction());
    llvm::Expected<linalg::GenericOp> op = viewAsContraction(rewriter, root);
    if (op)
      if (auto product =
              llvm::expectedToOptional(matchProduct(*op, getNumerics(task))))
        dotLength = getDotLength(*product, device);
    return op;
  });
  if (!view || !view->isPure ||
      (contraction.m.empty() && contraction.n.empty()))
    return nullptr;
  if (dotLength > 1)
    view->arithmetic = 1 / double(dotLength);
  return std::make_unique<ContractionSketch>(
      std::move(*view), contraction.lhs, contraction.rhs, device, dotLength);
}
