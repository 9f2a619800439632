//===- Constraints.h - What ops ask of dynamic sizes ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_CONSTRAINTS_H
#define AUTOSCHED_LIB_GRAPH_CONSTRAINTS_H

#include "autosched/Dialect/IR/DerivedSize.h"

namespace autosched {

struct Constraints {
  void add(mlir::Operation *op, SizeAnalysis &analysis);
  void addEquality(mlir::AffineExpr first, mlir::AffineExpr second);

  /// Returns, for each of `count` symbols, what the equalities make of it.
  Extents unify(unsigned count, mlir::MLIRContext *context) const;

  /// Whether `size` follows from `symbol`, if the symbols have these
  /// `meanings`.
  bool dependsOn(mlir::AffineExpr size, unsigned symbol,
                 llvm::ArrayRef<mlir::AffineExpr> meanings) const;

  /// Returns all as sizes that must not be negative.
  Extents getMargins() const;

  /// The sizes that must agree, and those that must not be negative.
  llvm::SetVector<std::pair<mlir::AffineExpr, mlir::AffineExpr>> equalities;
  llvm::SetVector<mlir::AffineExpr> nonNegatives;
  /// The extents of the windows that slide over other tensors.
  llvm::SetVector<mlir::AffineExpr> windows;
  /// The symbols that follow from others, which no equality replaces.
  llvm::MapVector<unsigned, DerivedSize> derived;
};

/// Returns the symbols from number 0 to `count` - 1.
Extents getSymbolList(unsigned count, mlir::MLIRContext *context);

/// Puts `value` in the place of `symbol` in each of `sizes`.
void substitute(llvm::MutableArrayRef<mlir::AffineExpr> sizes,
                mlir::AffineExpr symbol, mlir::AffineExpr value);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_CONSTRAINTS_H
