//===- TileToWorkgroups.cpp - Gives each workgroup a tile of the result ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tiles.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

llvm::Expected<GenericOp> autosched::tileToWorkgroups(RewriterBase &rewriter,
                                                      linalg::LinalgOp target,
                                                      ArrayRef<int64_t> sizes) {
  if (llvm::Error error = checkOutsideKernel(target))
    return std::move(error);
  if (llvm::Error error = checkTileable(target))
    return std::move(error);
  ArrayRef<int64_t> shape = target.getShape(target.getDpsInitOperand(0));
  if (shape.empty())
    return refuse("the result has no dimension; use view_as_flat first");
  llvm::Expected<SmallVector<int64_t>> tile =
      alignRight("the tile", sizes, shape.size());
  if (!tile)
    return tile.takeError();

  GenericOp op = normalize(rewriter, target);
  Location loc = op.getLoc();
  SmallVector<int64_t> grid;
  for (auto [size, tileSize] : llvm::zip(shape, *tile))
    grid.push_back(llvm::divideCeilSigned(size, tileSize));
  auto kernel = KernelOp::create(rewriter, loc, op.getResultTypes(), grid);
  rewriter.setInsertionPointToStart(kernel.getBody());
  ValueRange position = kernel.getPosition();

  Signature signature(op);
  AffineMap resultMap = signature.maps.back();
  AffineMap writeMap;
  for (auto [i, operand, map] :
       llvm::enumerate(signature.operands, signature.maps)) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (!type)
      continue;
    SmallVector<int64_t> tileShape(type.getShape());
    SmallVector<AffineExpr> indices = getDims(op.getContext(), type.getRank());
    SmallVector<Value> symbols;
    for (auto [dim, loop] : llvm::enumerate(map.getResults())) {
      std::optional<unsigned> axis = resultMap.getResultPosition(loop);
      if (!axis)
        continue;
      tileShape[dim] = (*tile)[*axis];
      indices[dim] =
          indices[dim] +
          rewriter.getAffineSymbolExpr(symbols.size()) * tileShape[dim];
      symbols.push_back(position[*axis]);
    }
    // Threads beyond the edge repeat the work of others, and write nothing.
    operand = createRead(rewriter, loc, operand, tileShape, indices, symbols);
    if (i >= signature.numInputs)
      writeMap = operand.getDefiningOp<ReadOp>().getMap();
  }
  GenericOp tiled = signature.create(rewriter, op);
  for (auto [result, buffer] :
       llvm::zip(tiled.getResults(), kernel.getBuffers()))
    WriteOp::create(rewriter, loc, result, buffer, writeMap, position);
  replaceAndErase(rewriter, op, kernel.getResults());
  return tiled;
}
