//===- TransposeSketch.cpp - Maps that read across the grain --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// An input that is contiguous along another loop than the result goes through
// LDS in tiles of `rows` x `columns`, so that loads and stores both run along
// memory.
//
//===----------------------------------------------------------------------===//

#include "KnobSketch.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
#include "TileSizes.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace autosched;
using llvm::divideCeilSigned;

namespace {

/// An input that goes through LDS, and its dimension that runs along the rows.
struct Staged {
  unsigned operand;
  unsigned dim;
  /// Whether that is not its last one.
  bool isInner;
};

struct Point {
  int64_t height = 1, width = 1, threads = 1;
};

class TransposeSketch : public KnobSketch<Point> {
public:
  TransposeSketch(TaskView taskView, ArrayRef<AffineMap> maps,
                  const Device &device);

  bool hasStagedInput() const { return !staged.empty(); }

  KernelProfiles estimate(ArrayRef<int64_t> decisions) const override;

private:
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  /// Returns `height` and `width` in their places among the result's
  /// dimensions.
  SmallVector<int64_t> spread(int64_t height, int64_t width) const;
  int64_t getStoreVector(const Point &point) const;
  int64_t getLoadVector(const Staged &input, int64_t height) const;

  TaskView view;
  Device device;
  /// The loop of each dimension of the result, and the two that are tiled.
  LoopList order;
  size_t rowDim = 0, columnDim = 0;
  SmallVector<Staged> staged;
};

} // namespace

TransposeSketch::TransposeSketch(TaskView taskView, ArrayRef<AffineMap> maps,
                                 const Device &device)
    : KnobSketch("transpose"), view(std::move(taskView)), device(device) {
  for (unsigned dim = 0; dim < maps.back().getNumResults(); ++dim) {
    order.push_back(maps.back().getDimPosition(dim));
    if (view.extents[order.back()] > 1)
      columnDim = dim;
  }
  for (auto [operand, input] : llvm::enumerate(view.inputs)) {
    if (!input.isIntOrFloat || input.strides[order[columnDim]].elements <= 1)
      continue;
    for (size_t dim = 0; dim < columnDim; ++dim) {
      if (input.strides[order[dim]].elements != 1 ||
          (!staged.empty() && dim != rowDim))
        continue;
      rowDim = dim;
      unsigned own =
          *maps[operand].getResultPosition(maps.back().getResult(dim));
      staged.push_back(
          {unsigned(operand), own, own + 1 < maps[operand].getNumResults()});
    }
  }
  addKnob("rows", &Point::height, getPowersOfTwo(2, 128),
          [this](const Point &point) {
            return isNeeded(point.height, view.extents[order[rowDim]]);
          });
  addKnob("columns", &Point::width, getPowersOfTwo(2, 128),
          [this](const Point &point) {
            return isNeeded(point.width, view.extents[order[columnDim]]);
          });
  addKnob("threads", &Point::threads, getPowersOfTwo(1, 512),
          [this](const Point &point) {
            int64_t pieces = point.height * point.width / getStoreVector(point);
            return point.threads <= pieces && pieces <= 8 * point.threads &&
                   point.threads >= std::min(pieces, this->device.waveSize);
          });
}

SmallVector<int64_t> TransposeSketch::spread(int64_t height,
                                             int64_t width) const {
  SmallVector<int64_t> sizes(order.size(), 1);
  sizes[rowDim] = height;
  sizes[columnDim] = width;
  return sizes;
}

int64_t TransposeSketch::getStoreVector(const Point &point) const {
  return std::gcd(std::gcd(point.width, view.extents[order[columnDim]]),
                  getVectorLimit(device, view.widestBytes));
}

int64_t TransposeSketch::getLoadVector(const Staged &input,
                                       int64_t height) const {
  const InputView &source = view.inputs[input.operand];
  return std::min({height, source.strides[order[rowDim]].vector,
                   getVectorLimit(device, source.storedBytes)});
}

KernelProfiles TransposeSketch::estimate(ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  auto [height, width, threads] = point;
  int64_t owned = height * width / threads, vector = getStoreVector(point);
  KernelOutline kernel;
  for (auto [loop, size] : llvm::zip(order, spread(height, width)))
    kernel.grid.push_back(divideCeilSigned(view.extents[loop], size));
  kernel.threads = threads;
  kernel.virtualThreads = owned / vector;
  kernel.distinctBytes = view.getDistinctBytes();
  kernel.once.arithmetic = double(owned) * view.arithmetic;
  for (const Staged &input : staged) {
    const InputView &source = view.inputs[input.operand];
    int64_t loaded = getLoadVector(input, height), bytes = source.elementBytes;
    kernel.once.inputs.push_back(
        {.loads = divideCeilSigned(owned, loaded),
         .vector = loaded,
         .storedBytes = source.storedBytes,
         .run = height,
         .lds = LdsTile{.bytes = bytes * (height * width +
                                          (input.isInner ? height : width)),
                        .elementBytes = bytes,
                        .writeCycles = std::max<int64_t>(4 / bytes, 1),
                        .elements = owned}});
  }
  kernel.output = outlineOutput(view, double(owned), vector, width);
  return {estimateKernel(kernel, device)};
}

void TransposeSketch::buildSteps(SequenceBuilder &steps,
                                 ArrayRef<int64_t> decisions) const {
  Point point = getPoint(decisions);
  auto [height, width, threads] = point;
  Value op = steps.tileToWorkgroups(steps.matchRoot(), spread(height, width));
  if (view.fusesEpilogue)
    steps.fuseEpilogue(op);
  for (const Staged &input : staged)
    steps.promoteToLds(op, {.operand = input.operand,
                            .pad = 1,
                            .vector = getLoadVector(input, height),
                            .along = input.dim});
  int64_t pieces = width / getStoreVector(point);
  int64_t across = std::min(pieces, threads);
  int64_t down = threads / across;
  steps.bindThreads(
      op, {spread(down, across), spread(height / down, pieces / across)});
}

std::unique_ptr<Sketch> autosched::deriveTransposeSketch(func::FuncOp task,
                                                         const Device &device) {
  SmallVector<AffineMap> maps;
  auto rewrite =
      [&](RewriterBase &rewriter,
          linalg::LinalgOp root) -> llvm::Expected<linalg::GenericOp> {
    maps = root.getIndexingMapsArray();
    if (root.getNumLoops() < 2 || !root.hasOnlyProjectedPermutations() ||
        !root.isAllParallelLoops() || !maps.back().isPermutation() ||
        !llvm::all_equal(ArrayRef(maps).drop_front(root.getNumDpsInputs())))
      return llvm::createStringError("no map with permuted operands");
    if (auto generic = dyn_cast<linalg::GenericOp>(*root))
      return generic;
    rewriter.setInsertionPoint(root);
    if (auto generic = linalg::generalizeNamedOp(rewriter, root);
        succeeded(generic))
      return *generic;
    return llvm::createStringError("no generic form");
  };
  std::optional<TaskView> view = viewTask(task, rewrite);
  if (!view || !view->isPure)
    return nullptr;
  auto sketch =
      std::make_unique<TransposeSketch>(std::move(*view), maps, device);
  return sketch->hasStagedInput() ? std::move(sketch) : nullptr;
}
