//===- MatrixSketch.cpp - Contractions in matrix instructions -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MatrixSketch.h"

#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Transforms/Product.h"

#include <numeric>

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

MatrixSketch::MatrixSketch(MatrixTask matrixTask, const Device &device)
    : Sketch("matrix"), task(std::move(matrixTask)), view(task.view),
      device(device), m(view.extents.size() - 3), n(m + 1), k(m + 2),
      batches(m == 0 ? 1 : view.extents.front()),
      factorBytes(getBitWidth(task.instructions.front().input) / 8) {
  // Of each size, the deepest that the reduction can fill comes first.
  llvm::sort(task.instructions, [&](const auto &lhs, const auto &rhs) {
    auto rank = [&](const MatrixInstruction &instruction) {
      return std::pair(-instruction.m, isNeeded(instruction.k, view.reduction)
                                           ? -instruction.k
                                           : instruction.k);
    };
    return rank(lhs) < rank(rhs);
  });
  SmallVector<int64_t> sizes;
  for (const MatrixInstruction &instruction : task.instructions)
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
  point.instruction = *llvm::find_if(task.instructions,
                                     [&](const MatrixInstruction &candidate) {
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

int64_t MatrixSketch::countTiles(const Point &point, unsigned side) const {
  return divideCeilSigned(view.extents[m + side], point.getTile(side));
}

int64_t MatrixSketch::countWorkgroups(const Point &point) const {
  return batches * point.ways * countTiles(point, 0) * countTiles(point, 1);
}

int64_t MatrixSketch::countSteps(const Point &point) const {
  return Split(view.reduction, point.ways, point.getStep()).length /
         point.getStep();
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

bool MatrixSketch::allows(ArrayRef<int64_t> prefix) const {
  Point point = getPoint(prefix);
  size_t knob = prefix.size() - 1;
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
  auto isStarved = [&](int64_t wavesPerSimd) {
    return countWorkgroups(point) * point.getWaves() <=
           device.getUnits() * device.simdsPerUnit * wavesPerSimd;
  };
  switch (knob) {
  case Instruction:
  case TileRows:
  case TileColumns:
    return true;
  case WavesM:
    return tileM <= 256 && isTight(0, point.rows);
  case WavesN:
    return tileN <= 256 && isTight(1, point.columns) && point.getWaves() <= 8 &&
           countAccumulators(point) * view.accumulatorBytes <= 512 &&
           isWideEnough(0, 5 * waveM, waveN) &&
           isWideEnough(1, 5 * waveN, waveM) && isWideEnough(1, tileN, 16) &&
           (llvm::isPowerOf2_64(tileM) || llvm::isPowerOf2_64(tileN) ||
            tileM == tileN);
  case Slices:
    return point.getWaves() <= 8 &&
           (point.slices == 1 ? point.getWaves() >= 4 || isStarved(8)
                              : point.getWaves() >= 4 && isStarved(4));
  case Depth: {
    // A lane reads 16 bytes at a time, if the reduction is that long.
    int64_t groups = getMatrixLanes(device, point.instruction).factorGroups;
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
    return point.ways == 1 ||
           (isStarved(4) && countSteps(point) > 1 &&
            Split(view.reduction, point.ways, point.getStep()).parts ==
                point.ways);
  case Async:
    if (point.isAsync)
      return canCopyAsync(point);
    // The next slab waits in registers.
    return (device.isAmd() || !canCopyAsync(point)) &&
           (tileM + tileN) * point.getStep() * factorBytes <=
               256 * getThreads(point);
  case Buffers: {
    int64_t steps = view.hasDynamicReduction ? INT32_MAX : countSteps(point);
    if (!point.isAsync)
      return point.buffers <= std::min<int64_t>(steps, 2);
    if (device.isAmd())
      return point.buffers == std::min<int64_t>(steps, 2);
    // With one more than the steps, all are copied before the first.
    const int64_t *smaller = llvm::find(knobs[Buffers].values, point.buffers);
    return point.buffers > 1 && smaller[-1] <= steps;
  }
  case Prefetch:
    return point.prefetch == 1 ||
           (!point.isAsync && point.buffers == 2 && countSteps(point) > 2);
  default:
    break;
  }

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

MatrixSketch::Copy MatrixSketch::getCopy(const Point &point,
                                         unsigned side) const {
  const InputView &input = view.inputs[task.factors[side]];
  int64_t bytes = input.elementBytes, size = point.getTile(side);
  bool loadsAlongK = input.runsAlong(k, m + side);
  // `ldmatrix` can transpose, and wider elements are read one by one anyway.
  bool liesAlongK = loadsAlongK || device.isAmd() || bytes < 2;
  Copy copy{input,       {.operand = task.factors[side]},
            m + side,    size,
            loadsAlongK, liesAlongK};
  Promotion &promotion = copy.promotion;
  promotion.transpose = liesAlongK == (side == 1);
  // Tiles have a dimension of 1 for the batch, and another for the split.
  if (loadsAlongK == (side == 1))
    promotion.along = m + (point.ways > 1);

  int64_t length = loadsAlongK ? point.getStep() : size;
  int64_t widest = getVectorLimit(device, bytes);
  promotion.vector = std::gcd(
      length, std::min(input.strides[loadsAlongK ? k : copy.loop].vector,
                       getVectorLimit(device, input.storedBytes)));
  if (point.isAsync)
    promotion.vector = std::gcd(
        promotion.vector, std::max<int64_t>(device.asyncCopyBytes / bytes, 1));

  // The chunks in a row of banks.
  int64_t radix = device.ldsBanks / 4, rows = radix;
  if (liesAlongK && !loadsAlongK) {
    auto share = int64_t(llvm::bit_floor<uint64_t>(
        std::max<int64_t>(size * point.getStep() / getThreads(point), 1)));
    // Lanes that write at the same time must take a chunk each from `radix`
    // rows.
    promotion.vector =
        std::gcd(promotion.vector, std::max<int64_t>(size / radix, 1));
    copy.blockRows = std::gcd(
        point.getStep(), std::clamp(share / promotion.vector,
                                    std::max<int64_t>(widest / 2, 1), widest));
    promotion.vector =
        std::gcd(promotion.vector,
                 std::max({share / copy.blockRows, widest / 4, int64_t(1)}));
    promotion.run = std::gcd(radix, size / promotion.vector);
    rows *= promotion.vector;
  }
  int64_t row = liesAlongK ? point.getStep() : size;
  rows = std::gcd(rows, liesAlongK ? size : point.getStep());
  if (!liesAlongK && bytes > 2)
    promotion.pad = 8;
  else if (point.swizzles && llvm::isPowerOf2_64(row))
    copy.swizzleRows = rows;
  else
    promotion.pad = widest;
  return copy;
}

bool MatrixSketch::canCopyAsync(Point point) const {
  point.isAsync = 1;
  return llvm::all_of(llvm::seq(2U), [&](unsigned side) {
    Copy copy = getCopy(point, side);
    return copy.input.isVerbatim && copy.loadsAlongK == copy.liesAlongK &&
           !(device.isAmd() && view.isDynamic) &&
           canCopyToLds(device,
                        copy.promotion.vector * copy.input.elementBytes);
  });
}

void MatrixSketch::buildSums(SequenceBuilder &steps, Value sums) const {
  auto sides = llvm::filter_to_vector(
      llvm::seq(2U), [&](unsigned side) { return task.needsSums[side]; });
  for (auto [side, sum] :
       llvm::zip(sides, steps.splitHandle(sums, sides.size()))) {
    Value op = steps.tileToWorkgroups(steps.viewAsFlat(sum), kSumTile);
    op = steps.tileReduction(op, kSumTile * kSumTile).first;
    auto [partial, fold] = steps.sliceReduction(op, {.ways = kSumTile});
    ThreadBinding binding{{kSumTile, kSumTile}};
    if (view.inputs[task.factors[side]].runsAlong(k, m + side))
      binding.cluster = {kSumTile, 1};
    steps.bindThreads(partial, binding);
    steps.bindThreads(fold, {{kSumTile}});
  }
}

void MatrixSketch::buildSteps(SequenceBuilder &steps,
                              ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  int64_t tileM = point.getTile(0), tileN = point.getTile(1);
  Value op = steps.viewAsContraction(steps.matchRoot()), combine, loop;
  if (task.needsSums[0] || task.needsSums[1]) {
    Value sums;
    std::tie(op, sums) = steps.expandZeroPoints(op);
    buildSums(steps, sums);
  }
  if (point.ways > 1)
    std::tie(op, combine) =
        steps.splitReduction(op, point.ways, point.getStep());
  op = steps.tileToWorkgroups(op, {tileM, tileN});
  if (point.group > 1 || point.dies > 1)
    steps.orderWorkgroups(op, point.group, point.dies);
  if (view.fusesEpilogue && !combine)
    steps.fuseEpilogue(op);
  std::tie(op, loop) = steps.tileReduction(op, point.getStep());
  for (unsigned side : {0, 1}) {
    Copy copy = getCopy(point, side);
    steps.promoteToLds(op, copy.promotion);
    if (copy.blockRows > 1)
      steps.transposeInRegisters(op, copy.promotion.operand, copy.blockRows);
    if (copy.swizzleRows > 1)
      steps.swizzleLds(op, copy.promotion.operand, copy.swizzleRows);
  }
  if (point.bufferLoads)
    steps.useBufferLoads(op);

  const MatrixInstruction &instruction = point.instruction;
  MatrixBinding binding{{instruction.m, instruction.n, instruction.k},
                        {point.wavesM, point.wavesN}};
  if (point.foldsInLds()) {
    Value fold;
    std::tie(op, fold) = steps.sliceReduction(op, {.ways = point.slices});
    binding.waves.insert(binding.waves.begin(), 1 + m + !!combine, 1);
    binding.waves.front() = point.slices;
    if (llvm::isPowerOf2_64(tileN))
      steps.swizzleLds(fold, 0, 8);
    int64_t vector = getVectorLimit(device, combine ? view.accumulatorBytes
                                                    : view.storedBytes);
    steps.bindThreads(fold,
                      spreadOverRows(tileM, tileN, getThreads(point), vector));
  }
  steps.bindMatrix(op, binding);
  if (point.lags)
    steps.lagMatrix(op);
  if (point.squeeze)
    steps.keepResident(
        op, getOccupancy(device, getFootprint(point)).workgroupsPerUnit);
  if (point.isAsync)
    steps.pipelineAsync(loop, std::max<int64_t>(point.buffers, 2));
  else if (countSteps(point) > 1)
    steps.pipeline(loop, point.buffers, 1 + point.prefetch);
  if (point.unroll > 1)
    steps.unroll(loop, point.unroll);
  if (combine)
    CombineKernel(view, device, point.ways).build(steps, combine);
}

/// The error says why the task can have no matrix instructions.
static llvm::Expected<MatrixTask> matchMatrixTask(func::FuncOp function,
                                                  const Device &device) {
  MatrixTask task;
  NumericsAttr numerics = getNumerics(function);
  auto match = [&](RewriterBase &rewriter,
                   linalg::LinalgOp root) -> llvm::Expected<linalg::GenericOp> {
    llvm::Expected<linalg::GenericOp> op = viewAsContraction(rewriter, root);
    if (!op)
      return op;
    llvm::Expected<Product> product = matchProduct(*op, numerics);
    if (!product)
      return product.takeError();
    if (llvm::Error error = findMatrixInstructions(*product, device, numerics)
                                .moveInto(task.instructions))
      return std::move(error);
    for (auto [side, factor] : llvm::enumerate(product->factors)) {
      task.factors[side] = product->isQuantized() ? side : factor.input;
      task.needsSums[1 - side] = factor.isUnsigned || factor.zeroPoint;
    }
    if (!product->isQuantized())
      return op;
    llvm::Expected<ExpandedProduct> expanded = expandZeroPoints(rewriter, *op);
    if (!expanded)
      return expanded.takeError();
    return expanded->product;
  };

  std::string reason;
  std::optional<TaskView> view =
      viewTask(function, [&](RewriterBase &rewriter, linalg::LinalgOp root) {
        llvm::Expected<linalg::GenericOp> op = match(rewriter, root);
        if (!op)
          op = llvm::createStringError(reason = llvm::toString(op.takeError()));
        return op;
      });
  if (!view)
    return llvm::createStringError(reason);
  task.view = std::move(*view);
  return task;
}

std::unique_ptr<Sketch> autosched::deriveMatrixSketch(func::FuncOp function,
                                                      const Device &device) {
  std::optional<MatrixTask> task =
      llvm::expectedToOptional(matchMatrixTask(function, device));
  // Dot and outer products would leave nearly all of an instruction unused.
  if (!task || task->view.reduction == 1 ||
      llvm::product_of(ArrayRef(task->view.extents).drop_back().take_back(2)) ==
          1)
    return nullptr;
  return std::make_unique<MatrixSketch>(std::move(*task), device);
}

std::string autosched::findMatrixObstacle(func::FuncOp task,
                                          const Device &device) {
  return llvm::toString(matchMatrixTask(task, device).takeError());
}
