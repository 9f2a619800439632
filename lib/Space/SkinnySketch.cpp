//===- SkinnySketch.cpp - Products of a few rows with packed weights ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Such a product uses each element of its *wide* factor, the weights, only a
// few times, and takes as long as loading them. So nothing passes through LDS:
// each lane loads `depth` runs of neighbours along k from each of its lines,
// and unpacks them. `slices` waves share the reduction, and meet only at the
// end. For weights that are not packed, other sketches are faster on an H100.
//
// Without matrix instructions, 16 lanes share a line instead.
//
//===----------------------------------------------------------------------===//

#include "ProductSketch.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
#include "autosched/Device/Copies.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Transforms/Products.h"
#include "autosched/Transforms/Transposed.h"

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

struct SkinnyTask {
  TaskView view;
  FactorInputs inputs;
  std::optional<MatrixInstruction> instruction;
  /// 0 if the left factor is the wide one, and 1 if the right one is.
  unsigned wide = 1;
  bool isTransposed = false;
};

struct Point {
  int64_t usesMatrix = 0;
  /// The instructions or results that a thread has along the lines of the
  /// narrow factor, and along those of the wide one.
  int64_t rows = 1, columns = 1;
  /// Along the wide factor's lines, and along k.
  int64_t waves = 1, slices = 1;
  int64_t run = 1, depth = 1, splitK = 1, loadsAhead = 0;
};

class SkinnySketch : public KnobSketch<Point, ProductSketch> {
public:
  SkinnySketch(SkinnyTask task, const Device &device);

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override;

private:
  static constexpr int64_t kLanesPerLine = 16;

  void addTileKnobs();
  void addLoopKnobs();
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  const InputView &getInput(unsigned side) const {
    return view.inputs[factors[side]];
  }
  /// The lanes of a wave that share a line.
  int64_t countGroups(const Point &point) const {
    return point.usesMatrix ? layouts.countGroups() : kLanesPerLine;
  }
  /// The lines of a factor that a wave has.
  int64_t countLines(const Point &point, unsigned side) const;
  /// Those of which a thread loads a part.
  int64_t countOwnLines(const Point &point, unsigned side) const;
  int64_t getThreads(const Point &point) const {
    return point.waves * point.slices * device.waveSize;
  }
  Tiling getTiling(const Point &point) const;
  InputTile outlineInput(const Point &point, unsigned side) const;

  std::optional<MatrixInstruction> instruction;
  MatrixLayouts layouts;
  unsigned wide;
  bool isTransposed;
  /// In memory, for an element of each factor.
  std::array<double, 2> bytes;
};

} // namespace

SkinnySketch::SkinnySketch(SkinnyTask task, const Device &device)
    : KnobSketch("skinny", std::move(task.view), std::move(task.inputs),
                 device),
      instruction(task.instruction), wide(task.wide),
      isTransposed(task.isTransposed) {
  if (instruction)
    layouts = getMatrixLayouts(device, *instruction);
  for (unsigned side : {0, 1})
    bytes[side] = double(getInput(side).storedBytes);
  bytes[wide] /= double(getInput(wide).packing);
  addTileKnobs();
  addLoopKnobs();
}

int64_t SkinnySketch::countLines(const Point &point, unsigned side) const {
  int64_t count = side == wide ? point.columns : point.rows;
  if (point.usesMatrix)
    return count * (side ? instruction->n : instruction->m);
  return side == wide ? count * device.waveSize / kLanesPerLine : count;
}

int64_t SkinnySketch::countOwnLines(const Point &point, unsigned side) const {
  if (!point.usesMatrix)
    return side == wide ? point.columns : point.rows;
  return divideCeilSigned(
      std::min(countLines(point, side), view.extents[m + side]),
      layouts.countLines());
}

Tiling SkinnySketch::getTiling(const Point &point) const {
  Tiling tiling{{countLines(point, 0), countLines(point, 1)},
                point.slices * countGroups(point) * point.run * point.depth,
                point.splitK};
  tiling.tile[wide] *= point.waves;
  return tiling;
}

void SkinnySketch::addTileKnobs() {
  constexpr int64_t kMostRowsInThreads = 4, kMostThreads = 512;
  int64_t few = view.extents[m + 1 - wide], many = view.extents[m + wide];
  SmallVector<int64_t> units;
  if (!instruction || (few <= kMostRowsInThreads && inputs.scales.empty()))
    units.push_back(0);
  if (instruction)
    units.push_back(1);
  addKnob("matrix", &Point::usesMatrix, units);
  addKnob("rows", &Point::rows, {1, 2, 4, 8}, [=, this](const Point &point) {
    // Each further tile of rows loads and unpacks the weights again.
    int64_t lines = countLines(point, 1 - wide);
    return (point.rows == 1 || isNeeded(lines, few)) &&
           (lines >= few || point.rows >= 4);
  });
  addKnob("columns", &Point::columns, {1, 2, 3, 4, 6, 7, 8},
          [=, this](const Point &point) {
            int64_t lines = countLines(point, wide);
            return (point.rows * point.columns * inputs.sums <= 32 ||
                    point.columns == 1) &&
                   (llvm::isPowerOf2_64(point.columns)
                        ? point.columns == 1 || isNeeded(lines, many)
                        : many % lines == 0);
          });
  addKnob("waves", &Point::waves, {1, 2, 4}, [=, this](const Point &point) {
    return point.waves == 1 || isNeeded(getTiling(point).tile[wide], many);
  });
  addKnob(
      "slices", &Point::slices, getPowersOfTwo(1, 16),
      [this](const Point &point) { return getThreads(point) <= kMostThreads; });
}

void SkinnySketch::addLoopKnobs() {
  constexpr int64_t kMostUnrolled = 512;
  // From a vector of the elements that are multiplied to one of those stored.
  int64_t shortest = getVectorLimit(device, getInput(wide).elementBytes);
  auto longest = int64_t(double(getVectorLimit(device, 1)) / bytes[wide]);
  // Scaled instructions prescribe it.
  if (instruction && !inputs.scales.empty())
    shortest = longest;
  addKnob("run", &Point::run,
          getPowersOfTwo(std::max(shortest, longest / 2),
                         std::max(shortest, longest)));
  addKnob("depth", &Point::depth, {1, 2, 4, 8}, [this](const Point &point) {
    int64_t share = point.run * point.depth, step = getTiling(point).step;
    int64_t lines =
        countOwnLines(point, wide) * (point.usesMatrix ? 1 : point.rows);
    int64_t wave = share * countGroups(point);
    if (point.usesMatrix && wave % instruction->k != 0)
      return false;
    // A wave must use whole sectors, and a workgroup is better off with more
    // waves than with deeper ones.
    bool isLeast = point.depth == 1 ||
                   double(wave) * bytes[wide] <= 2 * double(kSectorBytes) ||
                   (point.usesMatrix && wave == instruction->k);
    // However many sums there are, the least step must remain.
    bool isShortest = double(wave) * bytes[wide] < 2 * double(kSectorBytes) &&
                      point.columns == 1;
    return share * lines * (isShortest ? 1 : countMatrices(wide)) <=
               kMostUnrolled &&
           double(wave) * bytes[wide] >= double(kSectorBytes) &&
           (isNeeded(step, view.reduction) || (isLeast && point.slices == 1));
  });
  addKnob("split", &Point::splitK, {1, 2, 4, 8}, [this](const Point &point) {
    Tiling tiling = getTiling(point);
    return point.splitK == 1 ||
           (!view.hasDynamicReduction && fillsAllParts(tiling) &&
            countWorkgroups(tiling) <= 2 * device.getUnits());
  });
  addKnob("ahead", &Point::loadsAhead, {0, 1}, [this](const Point &point) {
    return !point.loadsAhead ||
           (!view.hasDynamicReduction && countSteps(getTiling(point)) > 1);
  });
}

InputTile SkinnySketch::outlineInput(const Point &point, unsigned side) const {
  auto getBytes = [&](int64_t elements) {
    return std::max<int64_t>(std::llround(double(elements) * bytes[side]), 1);
  };
  int64_t vector = std::min(getBytes(point.run), device.maxVectorBytes);
  int64_t share = getBytes(point.run * point.depth);
  // Lanes beyond the last line repeat it.
  int64_t lanes = device.waveSize / countGroups(point);
  int64_t lines = std::min(countLines(point, side), view.extents[m + side]);
  return {.loads = countOwnLines(point, side) * share / vector,
          .vector = vector,
          .storedBytes = 1,
          .run = share * countGroups(point),
          .sharers = double(lanes * countOwnLines(point, side)) /
                     double(lines) * double(side == wide ? 1 : point.waves),
          .checks = hasTail(getTiling(point))};
}

KernelProfiles SkinnySketch::estimate(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  Tiling tiling = getTiling(point);
  int64_t share = point.run * point.depth;
  int64_t owned = countLines(point, 0) * countLines(point, 1) *
                  (point.usesMatrix ? 1 : kLanesPerLine) / device.waveSize;
  KernelOutline kernel = startOutline(tiling);
  kernel.threads = getThreads(point);
  kernel.prefetchSteps = point.loadsAhead;
  kernel.accumulatorBytes = owned * view.accumulatorBytes;

  Stretch &step = kernel.perStep;
  for (unsigned side : {0, 1})
    step.inputs.append(inputs.ofSide[side].size(), outlineInput(point, side));
  if (InputTile weights = outlineInput(point, wide); point.loadsAhead)
    kernel.accumulatorBytes +=
        weights.loads * weights.vector * countMatrices(wide);
  step.arithmetic =
      kUnpackingInstructions *
      double(countOwnLines(point, wide) * share * countMatrices(wide));
  if (point.usesMatrix) {
    kernel.instruction = instruction;
    step.matrixMultiplyAdds =
        double(owned * share * countGroups(point) * inputs.sums);
  } else {
    step.arithmetic += double(owned * share) * view.arithmetic;
  }
  if (point.slices > 1 || !point.usesMatrix)
    kernel.once.folds = {{.elements = owned,
                          .elementBytes = view.accumulatorBytes,
                          .lanes = point.usesMatrix ? 1 : kLanesPerLine,
                          .parts = point.slices,
                          .isSpread = bool(point.usesMatrix)}};
  kernel.output = outlineOutput(
      view, double(llvm::product_of(tiling.tile)) / double(kernel.threads),
      /*vector=*/1, tiling.tile[1]);

  KernelProfiles kernels = {estimateKernel(kernel, device)};
  if (point.splitK > 1)
    kernels.push_back(estimateKernel(
        CombineKernel(view, device, point.splitK).outline(), device));
  return kernels;
}

void SkinnySketch::buildSteps(SequenceBuilder &steps,
                              ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  Tiling tiling = getTiling(point);
  Value op = steps.viewAsContraction(steps.matchRoot(), isTransposed), combine;
  if (point.splitK > 1)
    std::tie(op, combine) = steps.splitReduction(op, point.splitK, tiling.step);
  op = steps.tileToWorkgroups(op, tiling.tile);
  if (view.fusesEpilogue && !combine)
    steps.fuseEpilogue(op);
  op = steps.tileReduction(op, tiling.step).first;
  if (point.loadsAhead)
    for (unsigned input :
         llvm::concat<const unsigned>(inputs.ofSide[wide], inputs.scales))
      steps.loadAhead(op, input);
  if (hasBufferLoads(device))
    steps.useBufferLoads(op);

  // The waves of matrix instructions, or else the threads.
  SmallVector<int64_t> counts = {1, 1};
  counts[wide] = point.waves;
  Slicing slicing{.ways = point.slices};
  if (!point.usesMatrix) {
    counts[wide] = tiling.tile[wide] / point.columns;
    slicing = {point.slices * kLanesPerLine, point.run, kLanesPerLine};
  }
  if (slicing.ways > 1) {
    Value fold;
    std::tie(op, fold) = steps.sliceReduction(op, slicing);
    counts.insert(counts.begin(), 1 + countOuterDims(tiling), 1);
    counts.front() = slicing.ways;
    steps.bindThreads(fold, spreadOverRows(tiling.tile[0], tiling.tile[1],
                                           getThreads(point), /*vector=*/1));
  }
  if (point.usesMatrix) {
    steps.bindMatrix(
        op,
        {{instruction->m, instruction->n, instruction->k}, counts, point.run});
  } else {
    SmallVector<int64_t> cluster(counts.size(), 1);
    cluster.front() = slicing.ways;
    steps.bindThreads(op, {.threads = counts, .cluster = cluster});
  }
  if (combine)
    CombineKernel(view, device, point.splitK).build(steps, combine);
}

/// Returns the one with the fewest rows that is not slow, and the deepest.
static std::optional<MatrixInstruction>
chooseInstruction(ArrayRef<MatrixInstruction> instructions) {
  if (instructions.empty())
    return std::nullopt;
  return *llvm::min_element(instructions, [](const auto &lhs, const auto &rhs) {
    return std::tuple(lhs.m < 16, lhs.m, -lhs.k) <
           std::tuple(rhs.m < 16, rhs.m, -rhs.k);
  });
}

static std::optional<SkinnyTask>
matchSkinnyTask(func::FuncOp task, const Device &device, bool isTransposed) {
  constexpr int64_t kMostRows = 64, kLeastColumns = 32, kLeastDepth = 128;
  SkinnyTask skinny{.isTransposed = isTransposed};
  NumericsAttr numerics = getNumerics(task);
  std::optional<TaskView> view = viewTask(
      task,
      [&](RewriterBase &rewriter,
          linalg::LinalgOp root) -> llvm::Expected<linalg::GenericOp> {
        llvm::Expected<linalg::GenericOp> op =
            isTransposed ? viewAsTransposedContraction(rewriter, root)
                         : viewAsContraction(rewriter, root);
        if (!op)
          return op;
        llvm::Expected<Products> products = matchProducts(*op, numerics);
        if (!products)
          return products.takeError();
        skinny.inputs = FactorInputs(*products);
        if (auto found = llvm::expectedToOptional(
                findMatrixInstructions(products->model, device, numerics));
            found && !products->model.isQuantized())
          skinny.instruction = chooseInstruction(*found);
        return op;
      });
  if (!view || !view->canRegroup || view->reduction < kLeastDepth)
    return std::nullopt;
  std::array<int64_t, 2> lines = {};
  for (unsigned side : {0, 1})
    for (unsigned input : skinny.inputs.ofSide[side])
      if (size_t loop = view->extents.size() - 3 + side;
          view->inputs[input].isIndexedBy[loop])
        lines[side] += view->extents[loop];
  skinny.wide = lines[1] >= lines[0];
  const InputView &weights =
      view->inputs[skinny.inputs.ofSide[skinny.wide].front()];
  // Several sums for several rows have no other sketch in plain threads.
  bool isLast =
      skinny.inputs.sums > 1 && !skinny.instruction && lines[!skinny.wide] > 1;
  bool isPacked = weights.storedBytes < weights.elementBytes ||
                  !skinny.inputs.scales.empty();
  if (weights.storedBytes == 0 || !(isPacked || isLast) ||
      lines[skinny.wide] < kLeastColumns || lines[!skinny.wide] > kMostRows)
    return std::nullopt;
  skinny.view = std::move(*view);
  return skinny;
}

std::unique_ptr<Sketch> autosched::deriveSkinnySketch(func::FuncOp task,
                                                      const Device &device) {
  std::optional<SkinnyTask> skinny =
      matchSkinnyTask(task, device, /*isTransposed=*/false);
  // The weights belong on an instruction's longer side. On NVIDIA, the other
  // side's registers are also those that one load fills.
  if (skinny && skinny->wide == 1 && skinny->instruction &&
      skinny->instruction->m > skinny->instruction->n)
    skinny = matchSkinnyTask(task, device, /*isTransposed=*/true);
  return skinny ? std::make_unique<SkinnySketch>(std::move(*skinny), device)
                : nullptr;
}
