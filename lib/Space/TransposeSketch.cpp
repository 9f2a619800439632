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

#include "Profiling.h"
#include "SequenceBuilder.h"
#include "Sketches.h"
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

class TransposeSketch : public Sketch {
public:
  TransposeSketch(TaskView taskView, ArrayRef<AffineMap> maps,
                  const Device &device);

  bool hasStagedInput() const { return !staged.empty(); }

  SmallVector<KernelProfile, 2>
  profile(ArrayRef<int64_t> decisions) const override;

private:
  enum KnobIndex { Height, Width, Threads };

  bool allows(ArrayRef<int64_t> prefix) const override;
  void buildSteps(SequenceBuilder &steps,
                  ArrayRef<int64_t> decisions) const override;

  /// Returns `height` and `width` in their places among the result's
  /// dimensions.
  SmallVector<int64_t> spread(int64_t height, int64_t width) const;
  int64_t getStoreVector(ArrayRef<int64_t> decisions) const;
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
    : Sketch("transpose"), view(std::move(taskView)), device(device) {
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
  knobs = {{"rows", getPowersOfTwo(2, 128)},
           {"columns", getPowersOfTwo(2, 128)},
           {"threads", getPowersOfTwo(1, 512)}};
}

bool TransposeSketch::allows(ArrayRef<int64_t> prefix) const {
  if (prefix.size() - 1 != Threads)
    return isNeeded(
        prefix.back(),
        view.extents[order[prefix.size() == 1 ? rowDim : columnDim]]);
  int64_t pieces = prefix[Height] * prefix[Width] / getStoreVector(prefix);
  return prefix[Threads] <= pieces && pieces <= 8 * prefix[Threads] &&
         prefix[Threads] >= std::min(pieces, device.waveSize);
}

SmallVector<int64_t> TransposeSketch::spread(int64_t height,
                                             int64_t width) const {
  SmallVector<int64_t> sizes(order.size(), 1);
  sizes[rowDim] = height;
  sizes[columnDim] = width;
  return sizes;
}

int64_t TransposeSketch::getStoreVector(ArrayRef<int64_t> decisions) const {
  return std::gcd(std::gcd(decisions[Width], view.extents[order[columnDim]]),
                  getVectorLimit(device, view.widestBytes));
}

int64_t TransposeSketch::getLoadVector(const Staged &input,
                                       int64_t height) const {
  const InputView &source = view.inputs[input.operand];
  return std::min({height, source.strides[order[rowDim]].vector,
                   getVectorLimit(device, source.storedBytes)});
}

SmallVector<KernelProfile, 2>
TransposeSketch::profile(ArrayRef<int64_t> decisions) const {
  int64_t height = decisions[Height], width = decisions[Width];
  int64_t owned = height * width / decisions[Threads];
  int64_t vector = getStoreVector(decisions);
  KernelProfile kernel;
  for (auto [loop, size] : llvm::zip(order, spread(height, width)))
    kernel.grid.push_back(divideCeilSigned(view.extents[loop], size));
  kernel.virtualThreads = owned / vector;
  kernel.footprint = {.threads = decisions[Threads], .registers = 16};
  kernel.distinctBytes = view.getDistinctBytes();

  ThreadWork &work = kernel.once;
  work.arithmetic = double(owned) * view.arithmetic;
  work.barriers = 2;
  for (const Staged &input : staged) {
    const InputView &source = view.inputs[input.operand];
    kernel.footprint.ldsBytes +=
        source.elementBytes *
        (height * width + (input.isInner ? height : width));
    kernel.footprint.registers += countRegisters(owned * source.elementBytes);
    double loads = double(owned) / double(getLoadVector(input, height));
    work.globalLoads += loads;
    work.addressing += 4 * loads;
    work.globalBytes += double(owned * source.storedBytes) *
                        getSectorWaste(height * source.storedBytes);
    work.ldsReads = work.ldsWrites += double(owned);
    work.ldsReadBytes = work.ldsWriteBytes += double(owned * 4);
  }
  addEpilogue(view, double(owned), vector, width, work);
  return {kernel};
}

void TransposeSketch::buildSteps(SequenceBuilder &steps,
                                 ArrayRef<int64_t> decisions) const {
  int64_t height = decisions[Height], width = decisions[Width];
  Value op = steps.tileToWorkgroups(steps.matchRoot(), spread(height, width));
  if (view.fusesEpilogue)
    steps.fuseEpilogue(op);
  for (const Staged &input : staged)
    steps.promoteToLds(op, {.operand = input.operand,
                            .pad = 1,
                            .vector = getLoadVector(input, height),
                            .along = input.dim});
  int64_t pieces = width / getStoreVector(decisions);
  int64_t across = std::min(pieces, decisions[Threads]);
  int64_t down = decisions[Threads] / across;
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
  if (!view || !view->isPure || view->hasRowReductions)
    return nullptr;
  auto sketch =
      std::make_unique<TransposeSketch>(std::move(*view), maps, device);
  return sketch->hasStagedInput() ? std::move(sketch) : nullptr;
}
