//===- SizeAlgebra.h - Arithmetic on static and dynamic sizes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_SIZEALGEBRA_H
#define AUTOSCHED_DIALECT_IR_SIZEALGEBRA_H

#include "autosched/Dialect/IR/Sizes.h"

namespace autosched {

/// Returns `size` in a normal form: a sum of multiples of products, in a fixed
/// order. Products of sums are not multiplied out, so that they can be divided.
mlir::AffineExpr simplifySize(mlir::AffineExpr size);

/// A number, or an expression in the symbols of a function. Sizes that compare
/// equal are equal whatever the symbols are; others may be equal at run time.
/// They have no order. What is legal must follow from `==`, `divide` and
/// `isNeverNegative`, and what pays may follow from `getTuned`.
class Size {
public:
  Size(int64_t number = 0) : tuned(number) {}
  /// `symbols` has the value of each for which the function is tuned.
  Size(mlir::AffineExpr size, mlir::DenseI64ArrayAttr symbols);

  bool isStatic() const { return !expr; }
  int64_t getTuned() const { return tuned; }
  mlir::AffineExpr getExpr(mlir::MLIRContext *context) const;
  /// Returns the map from the function's symbols to a size that is not static.
  mlir::AffineMap getMap() const;

  bool isNeverNegative() const;
  /// Returns the quotient, if `divisor` is sure to leave no remainder.
  std::optional<Size> divide(Size divisor) const;
  Size floorDiv(int64_t divisor) const;

  friend bool operator==(Size lhs, Size rhs) {
    return lhs.expr == rhs.expr && lhs.tuned == rhs.tuned;
  }
  /// Numbers stop at the largest value instead of overflowing.
  friend Size operator+(Size lhs, Size rhs);
  friend Size operator*(Size lhs, Size rhs);
  friend Size operator-(Size lhs, Size rhs) { return lhs + rhs * -1; }
  /// Returns the product of the factors that both plainly have.
  friend Size gcd(Size lhs, Size rhs);

private:
  /// Returns what `combine` makes of the expressions. One must not be static.
  template <typename Combine>
  static Size apply(Size lhs, Size rhs, Combine combine);

  int64_t tuned;
  mlir::AffineExpr expr;
  mlir::DenseI64ArrayAttr symbols;
};

Size operator+(Size lhs, Size rhs);
Size operator*(Size lhs, Size rhs);
Size gcd(Size lhs, Size rhs);

using Shape = llvm::SmallVector<Size, 4>;

Size countElements(llvm::ArrayRef<Size> shape);

/// Returns the tuned values of the symbols of the task or the host function
/// around `value`, or null if it has none.
mlir::DenseI64ArrayAttr getTunedSymbols(mlir::Value value);

/// Returns the extents of `value`, of which a scalar has none. Dynamic ones
/// mean something only in a function that has symbols.
Shape getSizes(mlir::Value value);
Shape getLoopSizes(mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_SIZEALGEBRA_H
