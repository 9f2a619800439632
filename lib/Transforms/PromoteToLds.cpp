//===- PromoteToLds.cpp - Stages an operand in LDS ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

namespace {

/// The copies that precede an op have the form: loads; `beforeWrites`; writes
/// to LDS; `afterWrites`; views of LDS. All operands share the two barriers.
struct Staging {
  /// Keeps the writes from overtaking the last iteration's reads.
  Operation *beforeWrites = nullptr;
  Operation *afterWrites = nullptr;
};

} // namespace

static Staging getOrCreateStaging(RewriterBase &rewriter, Operation *op) {
  auto findBarrierBefore = [](Operation *start) -> Operation * {
    Operation *previous = start->getPrevNode();
    while (isa_and_present<ReadOp, WriteOp>(previous))
      previous = previous->getPrevNode();
    return dyn_cast_if_present<gpu::BarrierOp>(previous);
  };
  Staging staging;
  if ((staging.afterWrites = findBarrierBefore(op)) &&
      (staging.beforeWrites = findBarrierBefore(staging.afterWrites)))
    return staging;
  rewriter.setInsertionPoint(op);
  staging.beforeWrites = gpu::BarrierOp::create(rewriter, op->getLoc());
  staging.afterWrites = gpu::BarrierOp::create(rewriter, op->getLoc());
  return staging;
}

static llvm::Expected<CyclicAttr> getCopyLayout(RankedTensorType tile,
                                                const Promotion &promotion) {
  int64_t along = promotion.along.value_or(tile.getRank() - 1);
  if (along < 0 || along >= tile.getRank())
    return refuse("the operand has {0} dimensions, so none is number {1}",
                  tile.getRank(), along);
  int64_t size = tile.getDimSize(along);
  if (promotion.vector < 1 || size % promotion.vector != 0)
    return refuse("a vector of {0} does not divide the tile's {1} elements "
                  "along dimension {2}",
                  promotion.vector, size, along);
  int64_t vectors = size / promotion.vector;
  int64_t run = promotion.run.value_or(vectors);
  if (run < 1 || vectors % run != 0)
    return refuse("a run of {0} does not divide the tile's {1} vectors along "
                  "dimension {2}",
                  run, vectors, along);
  return CyclicAttr::get(tile.getContext(), along, promotion.vector, run);
}

llvm::Error autosched::promoteToLds(RewriterBase &rewriter, linalg::LinalgOp op,
                                    const Promotion &promotion) {
  if (llvm::Error error = checkInsideKernel(op))
    return error;
  if (promotion.operand < 0 || promotion.operand >= op.getNumDpsInputs())
    return refuse("the op has {0} inputs, so none is number {1}",
                  op.getNumDpsInputs(), promotion.operand);
  OpOperand *operand = op.getDpsInputOperand(promotion.operand);
  auto view = operand->get().getDefiningOp<ReadOp>();
  if (!view || getLaneLayout(view.getType()) || isDynamic(view.getType()))
    return refuse("operand {0} is not a tile", promotion.operand);
  if (isa<MemRefType>(view.getSource().getType()))
    return refuse("operand {0} is already promoted", promotion.operand);
  RankedTensorType tile = view.getType();
  if (promotion.transpose && tile.getRank() < 2)
    return refuse("a tile of one dimension cannot be transposed");
  if (promotion.pad < 0 || promotion.pad > kMaxTileElements)
    return refuse("the padding must be from 0 to {0}, but is {1}",
                  kMaxTileElements, promotion.pad);
  llvm::Expected<CyclicAttr> layout = getCopyLayout(tile, promotion);
  if (!layout)
    return layout.takeError();

  Location loc = op.getLoc();
  SmallVector<int64_t> shape(tile.getShape());
  SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
  if (promotion.transpose) {
    std::swap(shape.end()[-1], shape.end()[-2]);
    std::swap(indices.end()[-1], indices.end()[-2]);
  }
  shape.back() += promotion.pad;
  auto map = AffineMap::get(shape.size(), 0, indices, op.getContext());
  Value buffer = allocateLds(rewriter, op, shape, tile.getElementType());

  Staging staging = getOrCreateStaging(rewriter, op);
  rewriter.setInsertionPoint(staging.beforeWrites);
  Value loaded = rewriter.clone(*view)->getResult(0);
  loaded.setType(tile.cloneWithEncoding(*layout));
  rewriter.setInsertionPoint(staging.afterWrites);
  WriteOp::create(rewriter, loc, loaded, buffer, map, ValueRange());
  rewriter.setInsertionPoint(op);
  Value staged = createRead(rewriter, loc, buffer, tile.getShape(), indices);
  rewriter.modifyOpInPlace(op, [&] { operand->set(staged); });
  if (view->use_empty())
    rewriter.eraseOp(view);
  return llvm::Error::success();
}
