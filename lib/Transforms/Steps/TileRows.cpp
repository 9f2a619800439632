//===- TileRows.cpp - Keeps a row and its reductions in one workgroup -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "Builders.h"
#include "Grid.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Returns `tensor` as the kernel sees it: lazy tensors that lead to a fused
/// reduction are copied to the insertion point, to read its tile.
static Value redirect(OpBuilder &builder, Value tensor, IRMapping &mapping) {
  if (Value known = mapping.lookupOrNull(tensor))
    return known;
  Value result = tensor;
  if (std::optional<SmallVector<Value>> sources = getLazySources(tensor))
    if (llvm::count_if(*sources, [&](Value source) {
          return redirect(builder, source, mapping) != source;
        }) > 0)
      return builder.clone(*tensor.getDefiningOp(), mapping)->getResult(0);
  mapping.map(tensor, result);
  return result;
}

static void redirectOperands(RewriterBase &rewriter, GenericOp tiled,
                             IRMapping &mapping) {
  for (Value operand : tiled->getOperands()) {
    auto read = operand.getDefiningOp<ReadOp>();
    if (!read)
      continue;
    rewriter.setInsertionPoint(read);
    Value source = redirect(rewriter, read.getSource(), mapping);
    rewriter.modifyOpInPlace(read,
                             [&] { read.getSourceMutable().assign(source); });
  }
}

/// Lets one workgroup go through all the tiles of its rows, with the ops from
/// `first` on. Each would otherwise repeat the reductions, however many they
/// are.
static void loopOverColumns(RewriterBase &rewriter, KernelOp kernel,
                            Operation *first) {
  Extents grid = getGrid(kernel);
  auto ops = llvm::to_vector(llvm::make_pointer_range(
      llvm::make_range(first->getIterator(), kernel.getBody()->end())));
  rewriter.setInsertionPoint(first);
  scf::ForOp loop =
      IndexBuilder(rewriter, kernel.getLoc()).createLoop(grid.back());
  Operation *end = scf::YieldOp::create(rewriter, kernel.getLoc());
  for (Operation *op : ops)
    rewriter.moveOpBefore(op, end);
  rewriter.replaceAllUsesWith(kernel.getPosition().back(),
                              loop.getInductionVar());
  grid.back() = rewriter.getAffineConstantExpr(1);
  rewriter.modifyOpInPlace(kernel, [&] { setGrid(kernel, grid); });
}

llvm::Expected<TiledRows>
autosched::tileRowsToWorkgroups(RewriterBase &rewriter, LinalgOp op,
                                ArrayRef<int64_t> sizes) {
  llvm::Expected<Rows> rows = matchRows(op);
  if (!rows)
    return rows.takeError();
  llvm::Expected<SmallVector<int64_t>> tile = alignRight("the tile", sizes, 2);
  if (!tile)
    return tile.takeError();

  // The originals stay for any other user, so the kernel gets copies.
  SmallVector<GenericOp> reductions;
  for (LinalgOp reduction : rows->reductions)
    reductions.push_back(llvm::cantFail(viewAsFlat(rewriter, reduction)));
  GenericOp map = regroup(rewriter, op, {rows->rowLoops, rows->columnLoops},
                          /*numParallel=*/2);
  TiledRows tiled{llvm::cantFail(tileToWorkgroups(rewriter, map, *tile))};
  auto kernel = tiled.map->getParentOfType<KernelOp>();
  Operation *mapStart = &kernel.getBody()->front();

  IRMapping mapping;
  int64_t height = tile->front();
  AffineExpr row = rewriter.getAffineDimExpr(0);
  for (GenericOp reduction : reductions) {
    rewriter.setInsertionPoint(mapStart);
    GenericOp copy =
        createTile(rewriter, reduction, height, kernel.getPosition().front());
    redirectOperands(rewriter, copy, mapping);
    tiled.reductions.push_back(copy);

    rewriter.setInsertionPoint(mapStart);
    for (auto [whole, own] :
         llvm::zip(reduction.getResults(), copy.getResults()))
      mapping.map(whole, createRead(rewriter, reduction.getLoc(), own,
                                    getExtents(whole), row % height));
  }
  redirectOperands(rewriter, tiled.map, mapping);
  if (AffineExpr tiles = getGrid(kernel).back();
      !isa<AffineConstantExpr>(tiles) && getSizeRange(kernel, tiles).high > 1)
    loopOverColumns(rewriter, kernel, mapStart);
  return tiled;
}
