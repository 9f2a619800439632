//===- DerivedSize.h - A size that no affine expression gives -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A minimum or a maximum of sizes, or a size that is computed in floating
// point, is the extent of an empty tensor on the host. That gives it a symbol.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_DERIVEDSIZE_H
#define AUTOSCHED_DIALECT_IR_DERIVEDSIZE_H

#include "autosched/Dialect/IR/Sizes.h"

namespace autosched {

/// Whether `op` is arithmetic on scalars of f32 or f64 that every host rounds
/// alike, or converts between those, i64 and `index`.
bool isFloatSizeStep(mlir::Operation *op);

/// Returns what `op`, an `affine.min` or `affine.max`, compares if its operands
/// are these.
Extents getExtremeParts(mlir::Operation *op,
                        llvm::ArrayRef<mlir::AffineExpr> operands);

/// How such an extent follows from other symbols. It outlives the IR.
class DerivedSize {
public:
  static std::optional<DerivedSize> match(mlir::Value tensor, int64_t dim,
                                          SizeAnalysis &analysis);

  bool isFunctionOfSymbol(unsigned symbol) const;
  DerivedSize replaceSymbols(llvm::ArrayRef<mlir::AffineExpr> meanings) const;

  /// Returns nothing if it overflows or divides by zero.
  std::optional<int64_t> evaluate(llvm::ArrayRef<int64_t> symbols) const;
  mlir::Value emit(mlir::ImplicitLocOpBuilder &builder,
                   mlir::ValueRange symbols) const;

  bool operator==(const DerivedSize &) const = default;

private:
  /// A size, a float, or else an op on the results of earlier steps.
  struct Step {
    mlir::AffineExpr size;
    mlir::FloatAttr constant;
    std::optional<mlir::OperationName> name;
    mlir::Type type;
    llvm::SmallVector<unsigned, 2> operands;

    bool operator==(const Step &) const = default;
  };

  bool readExtreme(mlir::Operation *op, SizeAnalysis &analysis);
  /// `known` has the step of each value that has been read.
  bool readFloats(mlir::Operation *op, SizeAnalysis &analysis,
                  llvm::DenseMap<mlir::Value, unsigned> &known);

  /// The last gives the size.
  std::vector<Step> steps;
};

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_DERIVEDSIZE_H
