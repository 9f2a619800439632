//===- DerivedSizes.h - Sizes that no affine expression gives -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_DERIVEDSIZES_H
#define AUTOSCHED_LIB_PLAN_DERIVEDSIZES_H

#include "autosched/Dialect/IR/DerivedSize.h"
#include "mlir/IR/ImplicitLocOpBuilder.h"

#include <variant>

namespace autosched::plan {

/// The derived sizes of a function, and its choices of variants. Each gets a
/// symbol, after those of the arguments' extents.
class DerivedSizes {
public:
  explicit DerivedSizes(unsigned firstSymbol = 0) : firstSymbol(firstSymbol) {}

  struct Case {
    Extents margins;
    mlir::AffineExpr value;
    bool operator==(const Case &) const = default;
  };
  /// The first case none of whose margins is negative, or else the last.
  using Cases = llvm::SmallVector<Case, 2>;
  using Entry = std::variant<DerivedSize, Cases>;

  /// Returns the symbol of `size`.
  mlir::AffineExpr add(Entry size, mlir::MLIRContext *context);
  /// Returns 1 where `size` is `number`, and else 0.
  mlir::AffineExpr isEqual(mlir::AffineExpr size, int64_t number);

  /// With the arguments' extents.
  unsigned countSymbols() const { return firstSymbol + sizes.size(); }
  /// Returns the values of all symbols, given the arguments' extents.
  llvm::SmallVector<mlir::Value> emit(mlir::ImplicitLocOpBuilder &builder,
                                      mlir::ValueRange extents) const;

private:
  unsigned firstSymbol;
  std::vector<Entry> sizes;
};

mlir::Value emitSize(mlir::ImplicitLocOpBuilder &builder, mlir::AffineExpr size,
                     mlir::ValueRange symbols);

/// A task that calls of another may run, and the margins that choose it.
struct Variant {
  mlir::func::FuncOp task;
  Extents margins;
};

/// Returns what `autosched.variants` lists, if `task` has that. Emits an error
/// if it is malformed.
mlir::FailureOr<llvm::SmallVector<Variant, 0>>
readVariants(mlir::func::FuncOp task, mlir::SymbolTableCollection &symbols);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_DERIVEDSIZES_H
