//===- Softmax.h - Recognises a softmax by its structure ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Its sum depends on its maximum, and a product that reads it on both. Scaling
// lets the three reductions share one loop all the same.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_SOFTMAX_H
#define AUTOSCHED_GRAPH_SOFTMAX_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SetVector.h"

namespace autosched {

/// Whether `op`, which may be null, adds up the products of two float tensors
/// in f32, and does nothing else.
bool isPlainProduct(mlir::linalg::LinalgOp op);

/// Returns the plain product that `op` alone reads, element for element, or
/// null.
mlir::linalg::LinalgOp findProductOfEpilogue(mlir::linalg::GenericOp op);

/// The softmax of the rows of a tensor, whatever their shapes.
struct Softmax {
  mlir::Value logits;
  /// Of a row.
  mlir::AffineExpr length;
  /// Its linalg ops, and the one that gives the logits if that is elementwise.
  llvm::SetVector<mlir::Operation *> parts;
  /// What the sum of the exponentials starts from. If it is not 0 it is too
  /// small to count, but for a row that is all -inf, which then gives zeros.
  double leastSum = 0;
  /// The least precise 16-bit type that these ops round to, or null. An online
  /// softmax rounds other values than they do.
  mlir::Type narrowType;
};

/// Succeeds if `weights` is a softmax of floats of at most 32 bits.
std::optional<Softmax> matchSoftmax(mlir::Value weights);

/// Returns the least precise 16-bit type that `ops` round to, or null.
mlir::Type findNarrowType(llvm::ArrayRef<mlir::Operation *> ops);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_SOFTMAX_H
