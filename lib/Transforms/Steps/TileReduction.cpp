//===- TileReduction.cpp - Loops over a reduction in steps ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "Grid.h"
#include "MaskReduction.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Whether each workgroup that runs finds from 1 to `size` iterations.
static bool takesOneStep(Operation *op, AffineExpr extent, int64_t size) {
  auto [least, most] = getSizeRange(op, extent);
  AffineExpr steps = simplifySize(extent.ceilDiv(size));
  return most <= size &&
         (least > 0 || llvm::any_of(getGrid(op->getParentOfType<KernelOp>()),
                                    [&](AffineExpr tiles) {
                                      return simplifySize(tiles) == steps;
                                    }));
}

llvm::Expected<TiledReduction> autosched::tileReduction(RewriterBase &rewriter,
                                                        LinalgOp target,
                                                        int64_t size) {
  if (llvm::Error error = checkInsideKernel(target))
    return std::move(error);
  if (llvm::Error error = checkSizes("the step", size))
    return std::move(error);
  llvm::Expected<unsigned> loop = findReductionLoop(target);
  if (!loop)
    return loop.takeError();
  AffineExpr extent = getLoopExtents(target)[*loop];

  GenericOp op = normalize(rewriter, target);
  Location loc = op.getLoc();
  SmallVector<Value> fills(op.getNumOperands());
  if (!extent.isMultipleOf(size))
    op = maskReduction(rewriter, op, *loop, fills);

  auto createIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(rewriter, loc, value);
  };
  Value zero = createIndex(0);
  Value steps = takesOneStep(op, extent, size)
                    ? createIndex(1)
                    : createSize(rewriter, loc, extent.ceilDiv(size));
  auto forOp = scf::ForOp::create(rewriter, loc, zero, steps, createIndex(1),
                                  op.getOutputs());
  rewriter.setInsertionPointToStart(forOp.getBody());

  Signature signature(op);
  for (auto [operand, map, fill] :
       llvm::zip(signature.operands, signature.maps, fills)) {
    std::optional<unsigned> dim =
        map.getResultPosition(rewriter.getAffineDimExpr(*loop));
    if (!dim)
      continue;
    Extents shape = getExtents(operand);
    SmallVector<AffineExpr> indices = getDims(op.getContext(), shape.size());
    shape[*dim] = rewriter.getAffineConstantExpr(size);
    indices[*dim] = indices[*dim] + rewriter.getAffineSymbolExpr(0) * size;
    operand = createRead(rewriter, loc, operand, shape, indices,
                         forOp.getInductionVar(), fill);
  }
  llvm::copy(forOp.getRegionIterArgs(),
             signature.operands.begin() + signature.numInputs);
  GenericOp step = signature.create(rewriter, op);
  scf::YieldOp::create(rewriter, loc, step.getResults());
  replaceAndErase(rewriter, op, forOp.getResults());
  return TiledReduction{step, forOp};
}
