//===- Split.cpp - Reductions that are split among workgroups -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Split.h"

#include "SequenceBuilder.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

Split::Split(int64_t extent, int64_t ways, int64_t granule)
    : length(divideCeilSigned(divideCeilSigned(extent, ways), granule) *
             granule),
      parts(divideCeilSigned(extent, length)) {}

SmallVector<int64_t> autosched::getSplitValues(const TaskView &view) {
  if (!view.canRegroup)
    return {1};
  return {1, 2, 3, 4, 6, 8, 9, 12, 16, 18, 24, 32, 64, 128, 256, 512};
}

CombineKernel::CombineKernel(const TaskView &view, const Device &device,
                             int64_t parts)
    : view(view), parts(parts) {
  ArrayRef<int64_t> shape = ArrayRef(view.extents).drop_back();
  columns = shape.back();
  rows = shape.size() > 1 ? shape.end()[-2] : 1;
  batches = view.outputs / columns / rows;

  vector = std::gcd(columns, getVectorLimit(device, view.widestBytes));
  int64_t threads = llvm::bit_floor<uint64_t>(
      std::min({int64_t(128), device.maxThreads, device.maxThreadsPerAxis[0]}));
  while (threads > device.waveSize &&
         view.outputs < vector * threads * device.getUnits())
    threads /= 2;
  columnThreads =
      std::min<int64_t>(threads, llvm::PowerOf2Ceil(columns / vector));
  rowThreads = std::min(threads / columnThreads, rows);
  step = parts <= 32 ? parts : 16;
  // Alone, a thread would wait for one group of loads after another. The fold
  // of an argmax, which has two results, cannot be cut again.
  if (view.accumulatorBytes != view.widestBytes)
    return;
  int64_t most =
      std::min({int64_t(256), device.maxThreads, device.maxThreadsPerAxis[0]});
  while (slices * step < parts &&
         2 * slices * rowThreads * columnThreads <= most &&
         leavesRoom(device, 2 * slices * view.outputs / vector))
    slices *= 2;
}

KernelOutline CombineKernel::outline() const {
  KernelOutline kernel;
  kernel.grid = {batches, divideCeilSigned(rows, rowThreads),
                 divideCeilSigned(columns, columnThreads * vector)};
  kernel.threads = slices * rowThreads * columnThreads;
  kernel.steps = double(divideCeilSigned(parts, slices * step));
  kernel.distinctBytes = double(view.outputs * view.storedBytes);
  kernel.perStep = {.inputs = {{.loads = step,
                                .vector = vector,
                                .storedBytes = view.accumulatorBytes,
                                .run = view.outputs}},
                    .arithmetic = double(step * vector)};
  if (slices > 1)
    kernel.once.folds = {{.elements = vector,
                          .elementBytes = view.accumulatorBytes,
                          .parts = slices,
                          .vector = vector}};
  kernel.output =
      outlineOutput(view, double(vector), vector, vector * columnThreads);
  return kernel;
}

void CombineKernel::build(SequenceBuilder &steps, Value combine) const {
  size_t rank = std::min<size_t>(view.extents.size() - 1, 2);
  SmallVector<int64_t> tile = {rowThreads, columnThreads * vector};
  SmallVector<int64_t> threads = {rowThreads, columnThreads};
  Value op = steps.tileToWorkgroups(combine, ArrayRef(tile).take_back(rank));
  if (view.fusesEpilogue)
    steps.fuseEpilogue(op);
  if (slices * step != parts)
    op = steps.tileReduction(op, slices * step).first;
  ThreadBinding binding{llvm::to_vector(ArrayRef(threads).take_back(rank))};
  if (slices > 1) {
    auto [partial, fold] = steps.sliceReduction(op, {.ways = slices});
    ThreadBinding sliced = binding;
    sliced.threads.insert(sliced.threads.begin(), view.extents.size() - rank,
                          1);
    sliced.threads.front() = slices;
    steps.bindThreads(partial, sliced);
    op = fold;
  }
  steps.bindThreads(op, binding);
}
