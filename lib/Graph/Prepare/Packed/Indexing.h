//===- Indexing.h - The indices of a formula ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_INDEXING_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_INDEXING_H

#include "Term.h"

namespace autosched {

/// What a derivation asks for: to cut `inner` iterations off a loop, or if that
/// is 1, to take each of its values apart.
struct Request {
  unsigned loop;
  int64_t inner;
};

/// Keeps the indices of a derivation affine, and notes the first change of the
/// loops that would resolve a division or a choice.
class Indexing {
public:
  /// The values of the loops `choices` are already taken apart.
  Indexing(TermPool &pool, llvm::ArrayRef<unsigned> choices)
      : pool(pool), loops(pool.getLoops()), choices(choices) {}

  mlir::AffineExpr simplify(mlir::AffineExpr expr);
  /// Returns the result of `op` as an index, or null if it is none.
  const Term *apply(mlir::Operation *op, llvm::ArrayRef<const Term *> operands);

  void askToDecide(mlir::AffineExpr index, int64_t boundary);
  void askToDecide(const Term *condition);

  std::optional<Request> request;

private:
  const Term *getIndex(mlir::AffineExpr expr, mlir::Type type);

  TermPool &pool;
  llvm::ArrayRef<Size> loops;
  llvm::ArrayRef<unsigned> choices;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_INDEXING_H
