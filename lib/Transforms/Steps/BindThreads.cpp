//===- BindThreads.cpp - Gives each thread a part of the tile -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "autosched/Device/Matrix.h"
#include "autosched/Transforms/Product.h"

using namespace mlir;
using namespace autosched;

/// Returns the tensors that share the registers of `op`'s results: what they
/// are accumulated from, and what is computed from them element by element.
static llvm::SetVector<Value> collectAccumulators(linalg::LinalgOp op) {
  llvm::SetVector<Value> found;
  auto addOutputs = [&](linalg::LinalgOp generic) {
    found.insert_range(generic->getResults());
    found.insert_range(generic.getDpsInits());
  };
  auto addCarried = [&](scf::ForOp loop, unsigned number) {
    found.insert(loop.getInitArgs()[number]);
    found.insert(loop.getRegionIterArg(number));
    found.insert(loop.getYieldedValues()[number]);
    found.insert(loop.getResult(number));
  };
  addOutputs(op);
  for (unsigned next = 0; next < found.size(); ++next) {
    Value value = found[next];
    if (auto generic = value.getDefiningOp<linalg::LinalgOp>())
      addOutputs(generic);
    else if (auto shuffle = value.getDefiningOp<ShuffleOp>())
      found.insert(shuffle.getTile());
    else if (auto loop = value.getDefiningOp<scf::ForOp>())
      addCarried(loop, cast<OpResult>(value).getResultNumber());
    else if (auto argument = dyn_cast<BlockArgument>(value))
      if (auto loop = dyn_cast<scf::ForOp>(argument.getOwner()->getParentOp()))
        addCarried(loop, argument.getArgNumber() - 1);

    for (OpOperand &use : value.getUses()) {
      Operation *user = use.getOwner();
      if (auto generic = dyn_cast<linalg::LinalgOp>(user))
        addOutputs(generic);
      else if (auto shuffle = dyn_cast<ShuffleOp>(user))
        found.insert(shuffle);
      else if (auto loop = dyn_cast<scf::ForOp>(user))
        addCarried(loop, loop.getTiedLoopResult(&use).getResultNumber());
      else if (auto loop = dyn_cast<scf::ForOp>(user->getParentOp());
               loop && isa<scf::YieldOp>(user))
        addCarried(loop, use.getOperandNumber());
    }
  }
  return found;
}

static llvm::Expected<BlockedAttr> getLayout(RankedTensorType tile,
                                             const ThreadBinding &binding) {
  auto threads = alignRight("threads", binding.threads, tile.getRank());
  if (!threads)
    return threads.takeError();
  auto repeats = alignRight("interleave", binding.interleave, tile.getRank());
  if (!repeats)
    return repeats.takeError();
  auto cluster = alignRight("cluster", binding.cluster, tile.getRank());
  if (!cluster)
    return cluster.takeError();

  SmallVector<int64_t> piece;
  for (auto [size, count, repeat, block] :
       llvm::zip(tile.getShape(), *threads, *repeats, *cluster)) {
    if (size % (count * repeat) != 0)
      return refuse("{0} threads, interleaved {1} times, do not divide a tile "
                    "of {2}",
                    count, repeat, size);
    if (count % block != 0)
      return refuse("a cluster of {0} does not divide {1} threads", block,
                    count);
    piece.push_back(size / (count * repeat));
  }
  return BlockedAttr::get(tile.getContext(), *threads, piece, *cluster);
}

static llvm::Error checkUnbound(linalg::LinalgOp op) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  if (getLaneLayout(op->getResult(0).getType()))
    return refuse("the op is already bound to threads");
  return llvm::Error::success();
}

static llvm::Error setLayout(RewriterBase &rewriter, linalg::LinalgOp op,
                             Attribute layout, int64_t threads) {
  auto kernel = op->getParentOfType<KernelOp>();
  llvm::SetVector<Value> accumulators = collectAccumulators(op);
  for (Value value : accumulators)
    if (!kernel.getRegion().isAncestor(value.getParentRegion()) ||
        cast<ShapedType>(value.getType()).getShape() !=
            op.getShape(op.getDpsInitOperand(0)))
      return refuse("the op's results must stay tiles of one shape");

  rewriter.modifyOpInPlace(kernel, [&] {
    for (Value value : accumulators)
      value.setType(
          cast<RankedTensorType>(value.getType()).cloneWithEncoding(layout));
    kernel.setThreads(
        std::max<int64_t>(kernel.getThreads().value_or(1), threads));
  });
  return llvm::Error::success();
}

llvm::Error autosched::bindThreads(RewriterBase &rewriter, linalg::LinalgOp op,
                                   const ThreadBinding &binding) {
  if (llvm::Error error = checkUnbound(op))
    return error;
  llvm::Expected<BlockedAttr> layout =
      getLayout(cast<RankedTensorType>(op->getResult(0).getType()), binding);
  if (!layout)
    return layout.takeError();
  return setLayout(rewriter, op, *layout,
                   llvm::product_of(layout->getThreads()));
}

/// Returns the type in which the instruction of `shape` takes `op`'s factors.
static llvm::Expected<Type> findInputType(linalg::LinalgOp op,
                                          ArrayRef<int64_t> shape,
                                          const Device &device) {
  auto explain = [](llvm::Error error) {
    return refuse("the op cannot use matrix instructions: {0}",
                  llvm::toString(std::move(error)));
  };
  llvm::Expected<Product> product = matchProduct(op, getNumerics(op));
  if (!product)
    return explain(product.takeError());
  if (product->isQuantized())
    return refuse("the op has zero points; use expand_zero_points first");
  auto instructions = findMatrixInstructions(*product, device, getNumerics(op));
  if (!instructions)
    return explain(instructions.takeError());

  SmallVector<std::string> choices;
  for (auto [m, n, k, input, accumulator] : *instructions) {
    if (shape == ArrayRef{m, n, k})
      return input == MatrixType::TF32 ? FloatTF32Type::get(op.getContext())
                                       : product->factors[0].narrow.getType();
    choices.push_back(llvm::formatv("[{0}, {1}, {2}]", m, n, k));
  }
  return refuse("the instructions of {0} for {1} are {2}", device.chip,
                stringify(instructions->front().input),
                llvm::join(choices, ", "));
}

llvm::Error autosched::bindMatrix(RewriterBase &rewriter, linalg::LinalgOp op,
                                  const MatrixBinding &binding) {
  if (llvm::Error error = checkUnbound(op))
    return error;
  FailureOr<Device> device = getDevice(op);
  if (failed(device))
    return refuse("matrix instructions depend on the device");
  llvm::Expected<Type> input = findInputType(op, binding.instruction, *device);
  if (!input)
    return input.takeError();
  ArrayRef<int64_t> tile = op.getShape(op.getDpsInitOperand(0));
  auto waves = alignRight("waves", binding.waves, tile.size());
  if (!waves)
    return waves.takeError();

  SmallVector<int64_t> grains(tile.size() - 2, 1);
  llvm::append_range(grains, ArrayRef(binding.instruction).drop_back());
  for (auto [size, count, grain] : llvm::zip(tile, *waves, grains))
    if (size % (count * grain) != 0)
      return refuse("{0} waves with instructions of {1} do not divide a tile "
                    "of {2}",
                    count, grain, size);
  return setLayout(
      rewriter, op,
      MatrixAttr::get(op.getContext(), binding.instruction, *input, *waves),
      llvm::product_of(*waves) * device->waveSize);
}

llvm::Error autosched::lagMatrix(RewriterBase &rewriter, linalg::LinalgOp op) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  if (!isa_and_present<MatrixAttr>(getLaneLayout(op->getResult(0).getType())) ||
      op.getNumReductionLoops() == 0)
    return refuse("the op must be a product that bind_matrix has bound");
  rewriter.modifyOpInPlace(
      op, [&] { op->setAttr(kLagsAttrName, rewriter.getUnitAttr()); });
  return llvm::Error::success();
}
