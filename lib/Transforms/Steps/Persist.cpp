//===- Persist.cpp - Deals a kernel's tiles to fewer workgroups -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "Grid.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

llvm::Error autosched::persist(RewriterBase &rewriter, Operation *op,
                               int64_t workgroups) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  if (llvm::Error error = checkSizes("the number of workgroups", workgroups))
    return error;
  AffineExpr tiles = countTiles(kernel);
  if (workgroups >= getSizeRange(kernel, tiles).high)
    return llvm::Error::success();

  Value workgroup = flattenGrid(rewriter, kernel);
  auto uses = llvm::to_vector(llvm::make_pointer_range(workgroup.getUses()));
  auto body = llvm::to_vector(llvm::make_pointer_range(*kernel.getBody()));
  rewriter.modifyOpInPlace(kernel, [&] {
    setGrid(kernel, {rewriter.getAffineConstantExpr(workgroups)});
  });

  rewriter.setInsertionPointToEnd(kernel.getBody());
  IndexBuilder indices(rewriter, kernel.getLoc());
  AffineExpr first = indices.add(workgroup);
  scf::ForOp loop = indices.createLoop(
      {tiles % workgroups == 0 ? tiles.floorDiv(workgroups)
                               : (tiles - first).ceilDiv(workgroups)});
  Extents bounds = {first + indices.add(loop.getInductionVar()) * workgroups};
  // It is less anyway, and this gives it a range.
  if (isa<AffineConstantExpr>(tiles))
    bounds.push_back(tiles - 1);
  Value tile = indices.createMin(bounds);
  for (OpOperand *use : uses)
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(tile); });
  Operation *end = scf::YieldOp::create(rewriter, kernel.getLoc());
  for (Operation *moved : body)
    if (!isa<memref::AllocOp>(moved))
      rewriter.moveOpBefore(moved, end);
  return llvm::Error::success();
}
