//===- ViewAsChain.cpp - A product of what another product gives ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "TileSource.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Whether `tensor` is computed, element by element, from a reduction that has
/// no kernel yet.
static bool readsReduction(Value tensor) {
  llvm::SetVector<Value> reached;
  reached.insert(tensor);
  for (size_t next = 0; next < reached.size(); ++next) {
    if (std::optional<SmallVector<Value>> sources =
            getLazySources(reached[next]))
      reached.insert_range(*sources);
    else if (reached[next].getDefiningOp<LinalgOp>())
      return true;
  }
  return false;
}

/// Whether the iterations of `loop` share the right factor of each product that
/// `left` reads, which is the one that moves with the loops `reduced`.
static bool sharesFactors(OpOperand &left, unsigned loop,
                          ArrayRef<unsigned> reduced) {
  for (const TileSource &product : findProducts(TileSource(left)))
    for (OpOperand *input :
         getProduct(product.getTensor()).getDpsInputOperands())
      if (TileSource factor = product.follow(*input);
          factor.dependsOn(loop) && llvm::any_of(reduced, [&](unsigned other) {
            return factor.dependsOn(other);
          }))
        return false;
  return true;
}

llvm::Expected<GenericOp> autosched::viewAsChain(RewriterBase &rewriter,
                                                 LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  if (!getProduct(op->getResult(0)) ||
      llvm::none_of(op.getDpsInputs(), readsReduction))
    return refuse("the op must reduce over two inputs, one of which is "
                  "computed from a reduction");
  unsigned lhs = readsReduction(op->getOperand(0)) ? 0 : 1;
  AffineMap left = op.getIndexingMapsArray()[lhs];
  AffineMap right = op.getIndexingMapsArray()[1 - lhs];
  LoopRoles roles = getLoopRoles(op);
  Contraction chain{.k = roles.sequential, .lhs = lhs, .rhs = 1 - lhs};
  for (AffineExpr index : left.getResults())
    for (unsigned loop : roles.independent)
      if (index.isFunctionOfDim(loop) && !llvm::is_contained(chain.batch, loop))
        chain.batch.push_back(loop);
  for (unsigned loop : roles.independent)
    if (!left.isFunctionOfDim(loop))
      chain.n.push_back(loop);
  // Rows that took a division by a size would hide what a mask skips.
  SmallVector<int64_t> extents = toShape(getLoopExtents(op));
  while (!chain.batch.empty() &&
         (chain.m.empty() || ShapedType::isStatic(extents[chain.m.front()])) &&
         !right.isFunctionOfDim(chain.batch.back()) &&
         sharesFactors(op->getOpOperand(lhs), chain.batch.back(), chain.k))
    chain.m.insert(chain.m.begin(), chain.batch.pop_back_val());

  GenericOp viewed = regroupAsProduct(rewriter, op, chain, /*hasBatch=*/true);
  if (lhs != 0)
    swapInputs(rewriter, viewed);
  return viewed;
}
