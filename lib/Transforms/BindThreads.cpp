//===- BindThreads.cpp - Gives each thread a part of the tile -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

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

llvm::Error autosched::bindThreads(RewriterBase &rewriter, linalg::LinalgOp op,
                                   const ThreadBinding &binding) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  auto kernel = op->getParentOfType<KernelOp>();
  auto tile = cast<RankedTensorType>(op->getResult(0).getType());
  if (getLaneLayout(tile))
    return refuse("the op is already bound to threads");
  llvm::Expected<BlockedAttr> layout = getLayout(tile, binding);
  if (!layout)
    return layout.takeError();
  llvm::SetVector<Value> accumulators = collectAccumulators(op);
  for (Value value : accumulators)
    if (!kernel.getRegion().isAncestor(value.getParentRegion()) ||
        cast<ShapedType>(value.getType()).getShape() != tile.getShape())
      return refuse("the op's results must stay tiles of one shape");

  rewriter.modifyOpInPlace(kernel, [&] {
    for (Value value : accumulators)
      value.setType(
          cast<RankedTensorType>(value.getType()).cloneWithEncoding(*layout));
    kernel.setThreads(
        std::max<int64_t>(kernel.getThreads().value_or(1),
                          llvm::product_of(layout->getThreads())));
  });
  return llvm::Error::success();
}

llvm::Error autosched::keepResident(RewriterBase &rewriter, Operation *op,
                                    int64_t workgroups) {
  auto kernel = op->getParentOfType<KernelOp>();
  if (!kernel)
    return refuse("the op must be tiled to workgroups first");
  if (llvm::Error error = checkSizes("the number of workgroups", workgroups))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] { kernel.setResident(workgroups); });
  return llvm::Error::success();
}
