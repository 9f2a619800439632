//===- Formula.h - A tensor as one expression of stored ones --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_FORMULA_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_FORMULA_H

#include "Term.h"

namespace autosched {

/// For each dimension of a tensor, the extents of the loops that its index is
/// cut into. The outermost comes first.
using Cuts = llvm::SmallVector<llvm::SmallVector<int64_t>>;

/// An element of a tensor, through all the views and elementwise ops behind it.
/// The loops are cut so finely that, where possible, no index is divided, and
/// the pieces of concatenations are told apart by whole loops. So what is
/// written in many ways comes out the same.
struct Formula {
  Cuts cuts;
  std::unique_ptr<TermPool> pool;
  const Term *element = nullptr;
};

/// Whether a formula reads through the op behind `tensor`.
bool isFollowed(mlir::Value tensor);

/// Returns the tensors that a formula of the static `tensor` would read, or
/// nothing if too many ops lie between.
std::optional<llvm::SmallVector<mlir::Value>> findSources(mlir::Value tensor);

/// The loops are at least as fine as `cuts`. Returns nothing if the formula
/// grows too large.
std::optional<Formula> deriveFormula(mlir::Value tensor, Cuts cuts);

/// Erases the ops behind `tensors` that formulas have replaced, if nothing uses
/// them. That includes their assertions, which the formulas have taken over.
void eraseFollowedOps(mlir::RewriterBase &rewriter,
                      llvm::ArrayRef<mlir::Value> tensors);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_FORMULA_H
