//===- TileToWorkgroups.cpp - Gives each workgroup a tile of the result ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "Grid.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

GenericOp autosched::createTile(OpBuilder &builder, GenericOp op,
                                ArrayRef<int64_t> tile, ValueRange position) {
  Signature signature(op);
  AffineMap resultMap = signature.maps.back();
  for (auto [operand, map] : llvm::zip(signature.operands, signature.maps)) {
    auto type = dyn_cast<RankedTensorType>(operand.getType());
    if (!type)
      continue;
    Extents shape = getExtents(operand);
    SmallVector<AffineExpr> indices = getDims(op.getContext(), type.getRank());
    SmallVector<Value> symbols;
    for (auto [dim, loop] : llvm::enumerate(map.getResults())) {
      std::optional<unsigned> axis = resultMap.getResultPosition(loop);
      if (!axis)
        continue;
      shape[dim] = builder.getAffineConstantExpr(tile[*axis]);
      indices[dim] = indices[dim] +
                     builder.getAffineSymbolExpr(symbols.size()) * shape[dim];
      symbols.push_back(position[*axis]);
    }
    // Threads beyond the edge repeat the work of others, and write nothing.
    operand =
        createRead(builder, op.getLoc(), operand, shape, indices, symbols);
  }
  return signature.create(builder, op);
}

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
  Extents grid = getExtents(op.getResult(0));
  for (auto [size, tileSize] : llvm::zip(grid, *tile))
    size = size.ceilDiv(tileSize);
  auto kernel =
      KernelOp::create(rewriter, loc, op.getResultTypes(), toShape(grid));
  setGrid(kernel, grid);
  for (OpResult result : op.getResults())
    setResultLike(kernel, result.getResultNumber(), result);
  rewriter.setInsertionPointToStart(kernel.getBody());
  ValueRange position = kernel.getPosition();

  GenericOp tiled = createTile(rewriter, op, *tile, position);
  AffineMap writeMap =
      tiled.getOutputs().front().getDefiningOp<ReadOp>().getMap();
  for (auto [result, buffer] :
       llvm::zip(tiled.getResults(), kernel.getBuffers()))
    WriteOp::create(rewriter, loc, result, buffer, writeMap, position);
  replaceAndErase(rewriter, op, kernel.getResults());
  return tiled;
}
