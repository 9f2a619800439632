//===- Attention.h - Recognises attention by its structure ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// product(softmax(logits(scores(query, key))), value), where `scores` and
// `product` are contractions and `logits` is any elementwise op, such as a
// scale and a mask. Reshapes and float casts may stand between them.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_ATTENTION_H
#define AUTOSCHED_GRAPH_ATTENTION_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/ADT/SetVector.h"

namespace autosched {

/// Whether `op`, which may be null, adds up the products of two float tensors
/// in f32, and does nothing else.
bool isPlainProduct(mlir::linalg::LinalgOp op);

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

/// One of the two contractions as (batch, rows, depth) x (batch, depth,
/// columns). A row is a query. Each list of loops is outermost first.
struct AttentionProduct {
  mlir::linalg::LinalgOp op;
  /// The input that has rows: the queries, or the result of the softmax.
  unsigned lhs = 0;
  llvm::SmallVector<unsigned, 4> batch, rows, columns, depth;

  int64_t getSize(llvm::ArrayRef<unsigned> loops) const;
  mlir::OpOperand &getLhs() const { return op->getOpOperand(lhs); }
  mlir::OpOperand &getRhs() const { return op->getOpOperand(1 - lhs); }
};

struct Attention {
  AttentionProduct scores, product;
  /// The epilogue of `scores`, or null.
  mlir::linalg::GenericOp logits;
  /// The last op of the softmax, which `product` reads.
  mlir::linalg::GenericOp weights;
  /// All its linalg ops but `product`. Nothing else uses their results.
  llvm::SetVector<mlir::Operation *> parts;
  /// That of the softmax.
  mlir::Type narrowType;

  int64_t getBatches() const { return product.getSize(product.batch); }
  int64_t getQueries() const { return product.getSize(product.rows); }
  int64_t getKeys() const { return product.getSize(product.depth); }
  /// The length of a query, and that of a value.
  int64_t getDepth() const { return scores.getSize(scores.depth); }
  int64_t getWidth() const { return product.getSize(product.columns); }
};

/// Succeeds if `op`, which may be null, is the last product of attention.
/// Expects ops as `--autosched-prepare` leaves them.
std::optional<Attention> matchAttention(mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_ATTENTION_H
