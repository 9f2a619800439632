//===- Product.h - Ops that are sums of products --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_PRODUCT_H
#define AUTOSCHED_TRANSFORMS_PRODUCT_H

#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// One side of a product: an input's element, perhaps cast, then widened, and
/// perhaps less a zero point.
struct Factor {
  unsigned input = 0;
  /// The value in the body before it is widened.
  mlir::Value narrow;
  bool isUnsigned = false;
  /// A value in or above the body, or null.
  mlir::Value zeroPoint;
  /// The input with the power of two that it is multiplied by, as an MX type
  /// is.
  std::optional<unsigned> scales;
};

/// An op whose result (..., m, n) sums, over one loop k, the product of a
/// factor that n does not index and one that m does not.
struct Product {
  bool isQuantized() const {
    return llvm::any_of(factors, [](const Factor &factor) {
      return factor.isUnsigned || factor.zeroPoint;
    });
  }

  /// The left one, then the right.
  std::array<Factor, 2> factors;
  /// The loops m and n.
  std::array<unsigned, 2> lines = {};
  unsigned k = 0;
  mlir::Type accumulator;
};

/// The error says why `op` is no such sum, or why `numerics` forbid computing
/// several of its terms at once.
llvm::Expected<Product> matchProduct(mlir::linalg::LinalgOp op,
                                     NumericsAttr numerics);

/// Returns the device's instructions for the types of `product`: at least one,
/// or else the reason.
llvm::Expected<llvm::SmallVector<MatrixInstruction>>
findMatrixInstructions(const Product &product, const Device &device,
                       NumericsAttr numerics);

/// Returns the terms of `product` that one dot instruction sums, on a chip that
/// has those but no matrix instructions; else 1.
int64_t getDotLength(const Product &product, const Device &device);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_PRODUCT_H
