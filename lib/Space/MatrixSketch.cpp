//===- MatrixSketch.cpp - Contractions in matrix instructions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixSketch.h"

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {
enum KnobIndex {
  Instruction,
  TileRows,
  WavesM,
  TileColumns,
  WavesN,
  Slices,
  Depth,
  Ways,
  Async,
  Buffers,
  Prefetch,
  // From here on, only one knob may differ from its usual value.
  Restage,
  Lag,
  Group,
  Dies,
  BufferLoads,
  Swizzle,
  Squeeze,
  Unroll,
  NumKnobs
};
} // namespace

MatrixSketch::MatrixSketch(MatrixTask task, const Device &device)
    : ProductSketch("matrix", std::move(task.view), task.factors, device),
      instructions(std::move(task.instructions)), needsSums(task.needsSums),
      factorBytes(getBitWidth(instructions.front().input) / 8) {
  // Of each size, the deepest that the reduction can fill comes first.
  llvm::sort(instructions, [&](const auto &lhs, const auto &rhs) {
    auto rank = [&](const MatrixInstruction &instruction) {
      return std::pair(-instruction.m, isNeeded(instruction.k, view.reduction)
                                           ? -instruction.k
                                           : instruction.k);
    };
    return rank(lhs) < rank(rhs);
  });
  SmallVector<int64_t> sizes;
  for (const MatrixInstruction &instruction : instructions)
    if (sizes.empty() || (device.isAmd() && sizes.front() != instruction.m))
      sizes.insert(sizes.begin(), instruction.m);

  knobs = {{"instruction", sizes},
           {"rows", {1, 2, 3, 4, 5, 6, 7, 8, 9}},
           {"waves_m", {1, 2, 4}},
           {"columns", {1, 2, 3, 4, 6, 8, 9}},
           {"waves_n", {1, 2, 4}},
           {"slices", getPowersOfTwo(1, view.canRegroup ? 8 : 1)},
           {"depth", getPowersOfTwo(2, 256)},
           {"split", getSplitValues(view)},
           {"async", {0, 1}},
           {"buffers", {1, 2, 3, 4, 6, 9}},
           {"prefetch", {1, 2}},
           {"restage", {0, 1}},
           {"lag", {0, 1}},
           {"group", {1, 4, 8}},
           {"dies", {1, 8}},
           {"buffer_loads", {0, 1}},
           {"swizzle", {0, 1}},
           {"squeeze", {0, 1}},
           {"unroll", {1, 2}}};
}

MatrixSketch::Point MatrixSketch::getPoint(ArrayRef<int64_t> decisions) const {
  Point point;
  point.instruction =
      *llvm::find_if(instructions, [&](const MatrixInstruction &candidate) {
        return candidate.m == decisions.front();
      });
  std::array<int64_t *, NumKnobs - 1> fields = {
      &point.rows,    &point.wavesM,   &point.columns,     &point.wavesN,
      &point.slices,  &point.depth,    &point.ways,        &point.isAsync,
      &point.buffers, &point.prefetch, &point.restages,    &point.lags,
      &point.group,   &point.dies,     &point.bufferLoads, &point.swizzles,
      &point.squeeze, &point.unroll};
  for (auto [field, value] : llvm::zip(fields, decisions.drop_front()))
    *field = value;
  return point;
}

int64_t MatrixSketch::countAccumulators(const Point &point) const {
  return point.rows * point.instruction.m * point.columns *
         point.instruction.n / device.waveSize;
}

std::optional<int64_t> MatrixSketch::getUsualValue(size_t knob,
                                                   const Point &point) const {
  int64_t workgroups = countWorkgroups(point), steps = countSteps(point);
  auto usually = [](bool isOpen, int64_t value) {
    return isOpen ? std::optional(value) : std::nullopt;
  };
  switch (knob) {
  case Restage:
    return usually(point.slices == 1 && view.canRegroup && point.ways == 1 &&
                       point.getTile(0) * point.getTile(1) <= 128 * 128,
                   0);
  case Lag:
    return usually(point.buffers > 1 && steps >= 4 &&
                       countAccumulators(point) >= 16,
                   !device.isAmd() && steps >= 8);
  case Group:
    return usually(!view.isDynamic && countTiles(point, 0) >= 8 &&
                       countTiles(point, 1) >= 8 &&
                       workgroups > 2 * device.getUnits(),
                   8);
  case Dies:
    return usually(!view.isDynamic && device.dies == 8 && workgroups > 16, 8);
  case BufferLoads:
    return usually(hasBufferLoads(device) && !point.isAsync, 1);
  case Swizzle:
    return usually(device.isAmd() && !point.isAsync && steps > 1, 1);
  case Squeeze: {
    int64_t resident =
        getOccupancy(device, getFootprint(point)).workgroupsPerUnit;
    return usually(countAccumulators(point) >= 64 && resident > 1 &&
                       workgroups > device.getUnits(),
                   0);
  }
  default:
    return usually(device.isAmd() && point.buffers == 2 && steps >= 4 &&
                       steps % 2 == 0 && !view.hasDynamicReduction,
                   2);
  }
}

bool MatrixSketch::isStarved(const Point &point, int64_t waves) const {
  return countWorkgroups(point) * point.getWaves() <=
         device.getUnits() * device.simdsPerUnit * waves;
}

bool MatrixSketch::allowsTile(size_t knob, const Point &point) const {
  constexpr int64_t maxWaves = 8, maxAspect = 5;
  int64_t tileM = point.getTile(0), tileN = point.getTile(1);
  int64_t waveM = tileM / point.wavesM, waveN = tileN / point.wavesN;
  // A smaller tile must not give as few tiles.
  auto isTight = [&](unsigned side, int64_t count) {
    int64_t tile = point.getTile(side), extent = view.extents[m + side];
    if (llvm::isPowerOf2_64(count))
      return isNeeded(tile, extent) ||
             tile == (side ? point.instruction.n : point.instruction.m);
    return countTiles(point, side) <
           divideCeilSigned(extent, tile / count * (count - 1));
  };
  auto isWideEnough = [&](unsigned side, int64_t size, int64_t least) {
    return size >= std::min(least, view.extents[m + side]);
  };
  switch (knob) {
  case WavesM:
    return tileM <= kMaxTile && isTight(0, point.rows);
  case WavesN:
    return tileN <= kMaxTile && isTight(1, point.columns) &&
           point.getWaves() <= maxWaves &&
           countAccumulators(point) * view.accumulatorBytes <=
               kMaxAccumulatorBytes &&
           isWideEnough(0, maxAspect * waveM, waveN) &&
           isWideEnough(1, maxAspect * waveN, waveM) &&
           isWideEnough(1, tileN, 16) &&
           (llvm::isPowerOf2_64(tileM) || llvm::isPowerOf2_64(tileN) ||
            tileM == tileN);
  case Slices:
    // Slices, and workgroups of few waves, are for a grid that is short of
    // work.
    return point.getWaves() <= maxWaves &&
           (point.slices == 1 ? point.getWaves() >= 4 || isStarved(point, 8)
                              : point.getWaves() >= 4 && isStarved(point, 4));
  default:
    return true;
  }
}

bool MatrixSketch::allowsLoop(size_t knob, const Point &point) const {
  switch (knob) {
  case Depth: {
    // A lane reads 16 bytes at a time, if the reduction is that long.
    int64_t groups = getMatrixLayouts(device, point.instruction).countGroups();
    int64_t least = std::max(point.instruction.k, 32 / factorBytes);
    if (device.isAmd())
      least = std::max(least, groups * 16 / factorBytes);
    while (least > point.instruction.k && !isNeeded(least, view.reduction))
      least /= 2;
    return point.depth >= least && point.depth * factorBytes <= 256 &&
           point.getStep() * factorBytes <= 512 &&
           (isNeeded(point.getStep(), view.reduction) ||
            point.getStep() == least);
  }
  case Ways:
    return point.ways == 1 || (isStarved(point, 4) && countSteps(point) > 1 &&
                               fillsAllWays(point));
  case Async:
    if (point.isAsync)
      return canCopyAsync(point);
    // The next slab waits in registers.
    return (device.isAmd() || !canCopyAsync(point)) &&
           (point.getTile(0) + point.getTile(1)) * point.getStep() *
                   factorBytes <=
               256 * getThreads(point);
  case Buffers: {
    int64_t steps = view.hasDynamicReduction ? INT32_MAX : countSteps(point);
    if (!point.isAsync)
      return point.buffers <= std::min<int64_t>(steps, 2);
    if (device.isAmd())
      return point.buffers >= std::min<int64_t>(steps, 2) &&
             point.buffers <= std::min<int64_t>(steps, 4);
    // With one more than the steps, all are copied before the first.
    const int64_t *smaller = llvm::find(knobs[Buffers].values, point.buffers);
    return point.buffers > 1 && smaller[-1] <= steps;
  }
  case Prefetch:
    return point.prefetch == 1 ||
           (!point.isAsync && point.buffers == 2 && countSteps(point) > 2);
  default:
    return true;
  }
}

bool MatrixSketch::allows(ArrayRef<int64_t> prefix) const {
  Point point = getPoint(prefix);
  size_t knob = prefix.size() - 1;
  if (knob < Depth)
    return allowsTile(knob, point);
  if (knob < Restage)
    return allowsLoop(knob, point);

  std::optional<int64_t> usual = getUsualValue(knob, point);
  int64_t off = knob == Swizzle ? 1 : knobs[knob].values.front();
  if (prefix.back() == usual.value_or(off))
    return true;
  // A split is already one of many.
  return usual && point.ways == 1 &&
         llvm::all_of(llvm::seq<size_t>(Restage, knob), [&](size_t other) {
           return getUsualValue(other, point).value_or(prefix[other]) ==
                  prefix[other];
         });
}
