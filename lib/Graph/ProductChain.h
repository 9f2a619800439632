//===- ProductChain.h - Products that can share one loop ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// second(softmax(epilogue(first(a, b))), c), where the softmax and the epilogue
// may be missing, and reshapes and float casts may stand between them. The loop
// of `second` can compute its left factor a block at a time: `fuse_producer`
// computes the blocks of `first`, and `make_online` folds the softmax.
//
// With the softmax it is attention: a, b and c are queries, keys and values.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PRODUCTCHAIN_H
#define AUTOSCHED_LIB_GRAPH_PRODUCTCHAIN_H

#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "llvm/ADT/SetVector.h"

namespace autosched {

/// One of the two products as (batch, rows, depth) x (batch, depth, columns).
/// Both have the same rows. Each list of loops is outermost first.
struct ChainedProduct {
  mlir::linalg::LinalgOp op;
  /// The input that has rows.
  unsigned lhs = 0;
  llvm::SmallVector<unsigned, 4> batch, rows, columns, depth;

  Size getSize(llvm::ArrayRef<unsigned> loops) const;
  mlir::OpOperand &getLhs() const { return op->getOpOperand(lhs); }
  mlir::OpOperand &getRhs() const { return op->getOpOperand(1 - lhs); }
};

struct ProductChain {
  ChainedProduct first, second;
  /// That of `first`, such as a scale and a mask, or null.
  mlir::linalg::GenericOp epilogue;
  bool hasSoftmax = false;
  /// All its linalg ops but `second`. Nothing else uses their results.
  llvm::SetVector<mlir::Operation *> parts;
};

/// Succeeds if `op`, which may be null, is the second product of a chain that
/// is worth one task. Expects ops as `--autosched-prepare` leaves them.
std::optional<ProductChain> matchProductChain(mlir::linalg::LinalgOp op);

/// Returns the chains in `scope` that have an epilogue and a softmax, so that
/// the former may be a mask; none if the numerics forbid an online softmax.
std::vector<ProductChain> findMaskedChains(mlir::Operation *scope);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PRODUCTCHAIN_H
