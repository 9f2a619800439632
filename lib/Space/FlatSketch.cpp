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

enum KnobIndex { Vector, Repeat, Threads, Depth, Slices, Ways, NumKnobs };

struct Point {
  /// Knobs that `decisions` lacks are 1.
  explicit Point(ArrayRef<int64_t> decisions) {
    std::array<int64_t *, NumKnobs> fields = {&vector, &repeat, &threads,
                                              &depth,  &slices, &ways};
    for (auto [field, value] : llvm::zip(fields, decisions))
      *field = value;
  }

  int64_t getOwned() const { return vector * repeat; }
  int64_t getTile() const { return getOwned() * threads; }
  int64_t getStep() const { return depth * slices; }

  int64_t vector = 1, repeat = 1, threads = 1, depth = 1, slices = 1, ways = 1;
};

class FlatSketch : public Sketch {
public:
  FlatSketch(TaskView taskView, const Device &device);

  SmallVector<KernelProfile, 2>
  profile(ArrayRef<int64_t> decisions) const override;

private:
  bool allows(ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  Slicing getSlicing(const Point &point) const;
  /// Returns the registers that the loaded values take.
  int64_t addLoads(const InputView &input, const Point &point,
                   ThreadWork &work) const;

  TaskView view;
  Device device;
  /// Whether memory is contiguous along the reduction, so that neighbouring
  /// threads should share an output; and the vector that it allows.
  bool runsAlongReduction = false;
  int64_t reductionVector = 1;
};

} // namespace

FlatSketch::FlatSketch(TaskView taskView, const Device &device)
    : Sketch(taskView.hasReduction ? "reduction" : "map"),
      view(std::move(taskView)), device(device) {
  int64_t narrowest = view.widestBytes;
  for (const InputView &input : view.inputs)
    if (input.storedBytes > 0)
      narrowest = std::min(narrowest, input.storedBytes);
  knobs = {{"vector", getPowersOfTwo(1, getVectorLimit(device, narrowest))},
           {"repeat", {1, 2, 4}},
           {"threads", getPowersOfTwo(1, 512)}};
  if (!view.hasReduction)
    return;

  for (const InputView &input : view.inputs) {
    if (!input.isIndexedBy[0] || input.strides[1].elements != 1)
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
  knobs.push_back({"depth", depths});
  knobs.push_back({"slices", getPowersOfTwo(1, view.canRegroup ? 512 : 1)});
  knobs.push_back({"split", getSplitValues(view)});
}

bool FlatSketch::allows(ArrayRef<int64_t> prefix) const {
  constexpr int64_t maxLoadedElements = 128;
  Point point(prefix);
  int64_t threads = point.threads * point.slices;
  int64_t workgroups = divideCeilSigned(view.outputs, point.getTile());
  // A workgroup is whole waves, unless there is too little work for one.
  auto fillsWaves = [&] {
    bool cannotGrow = workgroups == 1 &&
                      (!view.canRegroup || point.getStep() >= view.reduction);
    return threads <= 512 && (threads >= device.waveSize || cannotGrow);
  };
  switch (prefix.size() - 1) {
  case Repeat:
    // A map of one element for each thread is the plain sketch.
    return view.hasReduction || point.getOwned() > 1;
  case Threads:
    return isNeeded(point.getTile(), view.outputs) &&
           (view.hasReduction || fillsWaves());
  case Depth:
    return point.getOwned() * point.depth <= maxLoadedElements;
  case Slices:
    return isNeeded(point.getStep(), view.reduction) && fillsWaves();
  case Ways:
    return point.ways == 1 ||
           (leavesRoom(device, workgroups * threads * point.ways) &&
            Split(view.reduction, point.ways, point.getStep()).parts ==
                point.ways);
  default:
    return true;
  }
}

Slicing FlatSketch::getSlicing(const Point &point) const {
  if (!runsAlongReduction)
    return {.ways = point.slices};
  return {.ways = point.slices,
          .granule = std::gcd(reductionVector, point.depth),
          .lanes = std::min(point.slices, device.waveSize)};
}

int64_t FlatSketch::addLoads(const InputView &input, const Point &point,
                             ThreadWork &work) const {
  if (input.storedBytes == 0)
    return 0;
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
    run = point.getStep();
  } else if (across.elements <= 1) {
    vector = std::gcd(std::min(across.vector, limit), point.vector);
    run = point.vector * (slicesAreNeighbours ? 1 : point.threads);
  }
  // Threads that fetch the same element share it through the first cache.
  int64_t sharers = across.elements == 0 ? point.threads : 1;
  int64_t bytes = outputs * iterations * input.storedBytes;
  double loads = double(outputs * iterations) / double(vector);
  work.globalLoads += loads;
  work.globalBytes +=
      double(bytes) * getSectorWaste(run * input.storedBytes) / double(sharers);
  // Each cache line that one load of a wave touches takes a clock of its own.
  bool isScattered =
      along.elements == 1 && across.elements > 1 && !slicesAreNeighbours;
  work.ldsReadBytes += isScattered ? loads * 128 : double(bytes);
  work.addressing +=
      loads * double(1 + 2 * (across.checks + along.checks) + along.divisions);
  return countRegisters(bytes);
}

SmallVector<KernelProfile, 2>
FlatSketch::profile(ArrayRef<int64_t> decisions) const {
  Point point(decisions);
  Split split(view.reduction, point.ways, point.getStep());
  auto owned = double(point.getOwned());
  KernelProfile kernel;
  kernel.grid = {split.parts, divideCeilSigned(view.outputs, point.getTile())};
  kernel.virtualThreads = point.repeat;
  kernel.footprint.threads = point.threads * point.slices;
  kernel.footprint.registers =
      16 + countRegisters(point.getOwned() * view.accumulatorBytes);
  kernel.arithmeticBits = 8 * view.widestBytes;
  kernel.distinctBytes = view.getDistinctBytes();

  kernel.steps = split.length / point.getStep();
  kernel.edgeWaste =
      getEdgeWaste(view, kernel, point.getTile() * point.getStep());
  kernel.perStep.arithmetic = owned * double(point.depth) * view.arithmetic;
  kernel.perStep.addressing = 3;
  kernel.once.addressing = 10;
  for (const InputView &input : view.inputs) {
    kernel.footprint.registers += addLoads(input, point, kernel.perStep);
    kernel.once.addressing +=
        double(4 * point.repeat * input.strides[0].divisions);
  }

  if (point.slices > 1) {
    int64_t lanes = getSlicing(point).lanes, parts = point.slices / lanes;
    kernel.footprint.ldsBytes = parts * point.getTile() * view.accumulatorBytes;
    // A shuffle waits about half as long as a barrier.
    kernel.once.barriers = 1 + llvm::Log2_64(lanes) / 2.0;
    kernel.once.arithmetic = owned * double(parts + llvm::Log2_64(lanes));
    kernel.once.ldsReads = kernel.once.arithmetic;
  }
  int64_t vector = std::gcd(point.vector, view.outputs);
  addEpilogue(view, owned / double(point.slices), vector,
              point.vector * point.threads, kernel.once);
  if (point.ways == 1)
    return {kernel};
  return {kernel, CombineKernel(view, device, split.parts).profile()};
}

void FlatSketch::buildSteps(SequenceBuilder &steps,
                            ArrayRef<int64_t> decisions) const {
  Point point(decisions);
  Value op = steps.viewAsFlat(steps.matchRoot()), combine;
  int64_t length = view.reduction;
  if (point.ways > 1) {
    std::tie(op, combine) =
        steps.splitReduction(op, point.ways, point.getStep());
    length = Split(view.reduction, point.ways, point.getStep()).length;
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
    CombineKernel(view, device, point.ways).build(steps, combine);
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
  if (!view || view->hasRowReductions || hasMuchReuse(getRoot(task)))
    return nullptr;
  return std::make_unique<FlatSketch>(std::move(*view), device);
}
