//===- Combiner.h - How partial results are folded ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_COMBINER_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_COMBINER_H

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// The commutative operation by which an op accumulates: one arithmetic op for
/// each result, or an extreme value with its first position, as in argmax. It
/// outlives the op.
class Combiner {
public:
  /// Fails if `op` has none, or if the numerics forbid reordering it.
  static llvm::Expected<Combiner> match(mlir::linalg::LinalgOp op);

  /// Notes in `op`'s body that it is an argmax, if it is. That can no longer be
  /// seen once its `linalg.index` has become an input.
  static void markPosition(mlir::linalg::LinalgOp op);

  /// Makes `op`, which has a combiner, skip the iterations where `mask` fails,
  /// and keep that combiner.
  static void mask(mlir::OpBuilder &builder, mlir::linalg::LinalgOp op,
                   mlir::Value mask);

  /// One for each result.
  llvm::ArrayRef<mlir::TypedAttr> getNeutrals() const { return neutrals; }

  /// Creates the op that folds `parts` over their first dimension into `inits`.
  mlir::linalg::GenericOp createFold(mlir::OpBuilder &builder,
                                     mlir::Location loc, mlir::ValueRange parts,
                                     mlir::ValueRange inits) const;

  /// Folds each `group` neighbours along the first dimension of `tiles`.
  mlir::ValueRange createReduce(mlir::OpBuilder &builder, mlir::Location loc,
                                mlir::ValueRange tiles, int64_t group) const;

private:
  llvm::SmallVector<mlir::Value> fold(mlir::OpBuilder &builder,
                                      mlir::Location loc, mlir::ValueRange sums,
                                      mlir::ValueRange terms) const;

  /// For each result, unless it is selected by the comparison.
  llvm::SmallVector<std::optional<mlir::OperationName>, 2> operations;
  llvm::SmallVector<mlir::TypedAttr, 2> neutrals;

  /// Of an argmax, the result that is the position; the other is the value.
  std::optional<unsigned> position;
  bool seeksLargest = true;
  bool isUnsigned = false;
  bool nanWins = false;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_COMBINER_H
