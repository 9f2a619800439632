//===- FlatSketch.cpp - Maps and reductions without reuse -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The op is viewed as `outputs` x `reduction`. A workgroup has `threads` x
// `slices` threads. Each holds `repeat` pieces of `vector` outputs, and takes
// `depth` iterations of the reduction in each step of the loop.
//
//===----------------------------------------------------------------------===//

#include "KnobSketch.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
#include "Split.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Task.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

struct Point {
  int64_t getOwned() const { return vector * repeat; }
  int64_t getTile() const { return getOwned() * threads; }
  int64_t getStep() const { return depth * slices; }

  int64_t vector = 1, repeat = 1, threads = 1, depth = 1, slices = 1,
          splitK = 1;
};

class FlatSketch : public KnobSketch<Point> {
public:
  FlatSketch(TaskView taskView, const Device &device);

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override;

private:
  void addReductionKnobs();
  /// A workgroup is whole waves, unless there is too little work for one.
  bool fillsWaves(const Point &point) const;
  int64_t countTiles(const Point &point) const {
    return divideCeilSigned(view.outputs, point.getTile());
  }
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  /// Whether the outputs take turns in `input`, each with a short run of the
  /// reduction, as groups of channels do. Neighbouring threads then had best
  /// take neighbouring outputs.
  bool isInterleaved(const InputView &input) const {
    int64_t run = input.strides[0].elements;
    return view.hasReduction && input.strides[1].elements == 1 && run > 1 &&
           run < view.reduction && run == input.strides[1].vector;
  }
  Slicing getSlicing(const Point &point) const;
  InputTile outlineInput(const InputView &input, const Point &point) const;
  double getBurstWaste(const InputView &input, const Point &point) const;

  TaskView view;
  Device device;
  /// Whether memory is contiguous along the reduction, so that neighbouring
  /// threads should share an output; and the vector that it allows.
  bool runsAlongReduction = false;
  int64_t reductionVector = 1;
};

} // namespace

FlatSketch::FlatSketch(TaskView taskView, const Device &device)
    : KnobSketch(taskView.hasReduction ? "reduction" : "map"),
      view(std::move(taskView)), device(device) {
  int64_t narrowest = view.widestBytes;
  for (const InputView &input : view.inputs)
    if (input.storedBytes > 0)
      narrowest = std::min(narrowest, input.storedBytes);
  addKnob("vector", &Point::vector,
          getPowersOfTwo(1, getVectorLimit(device, narrowest)));
  addKnob("repeat", &Point::repeat, {1, 2, 4}, [this](const Point &point) {
    // A map of one element for each thread is the plain sketch.
    return view.hasReduction || point.getOwned() > 1;
  });
  addKnob("threads", &Point::threads, getPowersOfTwo(1, 512),
          [this](const Point &point) {
            return isNeeded(point.getTile(), view.outputs) &&
                   (view.hasReduction || fillsWaves(point));
          });
  if (view.hasReduction)
    addReductionKnobs();
}

void FlatSketch::addReductionKnobs() {
  constexpr int64_t maxLoadedElements = 128;
  for (const InputView &input : view.inputs) {
    if (!input.isIndexedBy[0] || input.strides[1].elements != 1 ||
        isInterleaved(input))
      continue;
    runsAlongReduction = true;
    reductionVector = std::min(input.strides[1].vector,
                               getVectorLimit(device, input.storedBytes));
  }
  SmallVector<int64_t> depths;
  for (int64_t depth = 1; depth <= 64; ++depth)
    if (depth == view.reduction ||
        (depth <= 32 &&
         (llvm::isPowerOf2_64(depth) || view.reduction % depth == 0)))
      depths.push_back(depth);
  addKnob("depth", &Point::depth, depths, [](const Point &point) {
    return point.getOwned() * point.depth <= maxLoadedElements;
  });
  addKnob(
      "slices", &Point::slices, getPowersOfTwo(1, view.canRegroup ? 512 : 1),
      [this](const Point &point) {
        return isNeeded(point.getStep(), view.reduction) && fillsWaves(point);
      });
  addKnob(
      "split", &Point::splitK, getSplitValues(view),
      [this](const Point &point) {
        int64_t threads = countTiles(point) * point.threads * point.slices;
        return point.splitK == 1 ||
               (leavesRoom(device, threads * point.splitK) &&
                Split(view.reduction, point.splitK, point.getStep()).parts ==
                    point.splitK);
      });
}

bool FlatSketch::fillsWaves(const Point &point) const {
  int64_t threads = point.threads * point.slices;
  bool cannotGrow = countTiles(point) == 1 &&
                    (!view.canRegroup || point.getStep() >= view.reduction);
  return threads <= 512 && (threads >= device.waveSize || cannotGrow);
}

Slicing FlatSketch::getSlicing(const Point &point) const {
  if (!runsAlongReduction)
    return {.ways = point.slices};
  return {.ways = point.slices,
          .granule = std::gcd(reductionVector, point.depth),
          .lanes = std::min(point.slices, device.waveSize)};
}

InputTile FlatSketch::outlineInput(const InputView &input,
                                   const Point &point) const {
  Stride across = input.strides[0];
  Stride along = view.hasReduction ? input.strides[1] : Stride();
  int64_t outputs = input.isIndexedBy[0] ? point.getOwned() : 1;
  int64_t iterations =
      view.hasReduction && input.isIndexedBy[1] ? point.depth : 1;
  int64_t limit = getVectorLimit(device, input.storedBytes);

  int64_t vector = 1, run = 1;
  bool slicesAreNeighbours = runsAlongReduction && point.slices > 1;
  if (along.elements == 1 && across.elements != 1) {
    vector = std::gcd(std::min(along.vector, limit), point.depth);
    run = isInterleaved(input) ? vector * point.threads : point.getStep();
  } else if (across.elements <= 1) {
    vector = std::gcd(std::min(across.vector, limit), point.vector);
    run = point.vector * (slicesAreNeighbours ? 1 : point.threads);
  }
  return {.loads = outputs * iterations / vector,
          .vector = vector,
          .storedBytes = input.storedBytes,
          .run = run,
          .sharers = across.elements == 0 ? double(point.threads) : 1,
          .isScattered = along.elements == 1 && across.elements > 1 &&
                         !slicesAreNeighbours &&
                         !(isInterleaved(input) && point.getOwned() == 1 &&
                           point.depth >= across.elements),
          .checks = across.checks + along.checks};
}

double FlatSketch::getBurstWaste(const InputView &input,
                                 const Point &point) const {
  if (!view.hasReduction || input.storedBytes == 0)
    return 0;
  int64_t across = input.strides[0].elements, along = input.strides[1].elements;
  if (across == 1 && along > 1) {
    // Pieces that no load can take whole leave gaps between the lanes.
    int64_t run = point.vector > input.strides[0].vector
                      ? std::min(point.getTile(), device.waveSize)
                      : point.getTile();
    return along > run ? view.getBurstWaste(device, run * input.storedBytes)
                       : 0;
  }
  if (along != 1 || across <= 1)
    return 0;
  // Windows share their sectors, unless each thread takes several.
  if (across < view.reduction)
    return point.vector > 1 &&
                   point.vector * across * input.storedBytes > kSectorBytes
               ? view.getBurstWaste(device, kCacheLineBytes)
               : 0;
  // What one load of each thread takes.
  int64_t run = std::gcd(reductionVector, point.depth) * point.slices;
  if (run >= across)
    run = across * (point.vector == 1 ? point.threads : 1);
  return view.getBurstWaste(device, run * input.storedBytes);
}

KernelProfiles FlatSketch::estimate(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  Split split(view.reduction, point.splitK, point.getStep());
  int64_t owned = point.getOwned(), steps = split.length / point.getStep();
  KernelOutline kernel;
  kernel.grid = {split.parts, countTiles(point)};
  kernel.threads = point.threads * point.slices;
  kernel.virtualThreads = point.repeat;
  kernel.steps = double(steps);
  kernel.accumulatorBytes = owned * view.accumulatorBytes;
  kernel.arithmeticBits = 8 * view.widestBytes;
  double waste = 0;
  for (const InputView &input : view.inputs)
    waste = std::max(waste, getBurstWaste(input, point));
  kernel.distinctBytes = view.getDistinctBytes() + waste;
  kernel.edgeWaste =
      getEdgeWaste(view, kernel, point.getTile() * point.getStep());

  Stretch &step = kernel.perStep;
  step.arithmetic = double(owned * point.depth) * view.arithmetic;
  for (const InputView &input : view.inputs) {
    kernel.once.divisions += double(point.repeat * input.strides[0].divisions);
    if (input.storedBytes == 0)
      continue;
    step.inputs.push_back(outlineInput(input, point));
    if (input.packing > 1)
      step.arithmetic += kUnpackingInstructions * double(owned * point.depth);
    // Neighbouring loads share their quotients.
    if (view.hasReduction)
      step.divisions +=
          double(step.inputs.back().loads * input.strides[1].divisions) / 4;
  }
  if (point.slices > 1) {
    int64_t lanes = getSlicing(point).lanes;
    kernel.once.folds = {{.elements = owned,
                          .elementBytes = view.accumulatorBytes,
                          .lanes = lanes,
                          .parts = point.slices / lanes,
                          .waitsForShuffles = true}};
  }
  // A piece that takes several stores leaves gaps between the lanes in each.
  int64_t widest = getVectorLimit(device, view.widestResultBytes);
  kernel.output = outlineOutput(
      view, double(owned) / double(point.slices),
      std::gcd(std::min(point.vector, widest), view.outputs),
      point.vector > widest ? widest : point.vector * point.threads);

  KernelProfiles kernels = {estimateKernel(kernel, device)};
  if (point.splitK > 1)
    kernels.push_back(estimateKernel(
        CombineKernel(view, device, split.parts).outline(), device));
  return kernels;
}

void FlatSketch::buildSteps(SequenceBuilder &steps,
                            ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  Value op = steps.viewAsFlat(steps.matchRoot()), combine;
  int64_t length = view.reduction;
  if (point.splitK > 1) {
    std::tie(op, combine) =
        steps.splitReduction(op, point.splitK, point.getStep());
    length = Split(view.reduction, point.splitK, point.getStep()).length;
  }
  op = steps.tileToWorkgroups(op, point.getTile());
  if (view.fusesEpilogue && !combine)
    steps.fuseEpilogue(op);
  if (length != point.getStep() || view.hasDynamicReduction)
    op = steps.tileReduction(op, point.getStep()).first;

  ThreadBinding binding{{point.threads}, {point.repeat}};
  if (point.slices > 1) {
    auto [partial, fold] = steps.sliceReduction(op, getSlicing(point));
    ThreadBinding sliced = binding;
    sliced.threads.insert(sliced.threads.begin(), combine ? 2 : 1, 1);
    sliced.threads.front() = point.slices;
    if (runsAlongReduction) {
      sliced.cluster.assign(sliced.threads.size(), 1);
      sliced.cluster.front() = point.slices;
    }
    steps.bindThreads(partial, sliced);
    op = fold;
  }
  steps.bindThreads(op, binding);
  if (combine)
    CombineKernel(view, device, point.splitK).build(steps, combine);
}

/// Whether both inputs of a contraction are used so often that reading them
/// straight from memory cannot win.
static bool hasMuchReuse(linalg::LinalgOp op) {
  constexpr int64_t leastReuse = 16;
  auto contraction = llvm::expectedToOptional(matchContraction(op));
  SmallVector<int64_t> extents = getTunedShape(op, getLoopExtents(op));
  auto isLong = [&](const LoopList &loops) {
    return llvm::product_of(llvm::map_range(loops, [&](unsigned loop) {
             return extents[loop];
           })) >= leastReuse;
  };
  return contraction && isLong(contraction->m) && isLong(contraction->n) &&
         isLong(contraction->k);
}

std::unique_ptr<Sketch> autosched::deriveFlatSketch(func::FuncOp task,
                                                    const Device &device) {
  std::optional<TaskView> view = viewTask(task, viewAsFlat);
  if (!view || hasMuchReuse(getRoot(task)))
    return nullptr;
  return std::make_unique<FlatSketch>(std::move(*view), device);
}
