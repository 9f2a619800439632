//===- Products.h - Ops with a sum of products for each result ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_PRODUCTS_H
#define AUTOSCHED_TRANSFORMS_PRODUCTS_H

#include "autosched/Transforms/Product.h"

namespace autosched {

/// An op whose results are products with the same m, n and k, and factors of
/// one type. If there are several, a factor may be computed from several
/// inputs, and be shared.
struct Products {
  /// Has the loops and the types of all. The input of each factor is the first
  /// of its side's.
  Product model;
  /// For each result, the left and the right factor, before they are widened.
  /// Null stands for ones.
  llvm::SmallVector<std::array<mlir::Value, 2>> factors;
  /// What the left factors read along k, and the right ones. The first of each
  /// side has lines.
  std::array<llvm::SmallVector<unsigned>, 2> inputs;
};

/// Returns a product that has the loops and the accumulator of `op`, and no
/// factors.
llvm::Expected<Product> matchProductLoops(mlir::linalg::LinalgOp op);

/// Succeeds if `numerics` allow computing several terms of `product` at once.
llvm::Error checkSumsAtOnce(const Product &product, NumericsAttr numerics);

/// The error is as for `matchProduct`.
llvm::Expected<Products> matchProducts(mlir::linalg::LinalgOp op,
                                       NumericsAttr numerics);

/// Returns the arguments of `op`'s body that `value` is computed from.
llvm::SetVector<unsigned> findArguments(mlir::linalg::LinalgOp op,
                                        mlir::Value value);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_PRODUCTS_H
