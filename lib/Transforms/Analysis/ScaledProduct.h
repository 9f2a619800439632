//===- ScaledProduct.h - Products of MX factors ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A number of an MX factor is a code times a power of two, which 32 neighbours
// along k share. A code is an 8-bit float, or the 4-bit float in the low half
// of an i8. If both factors are of 4 bits, the high halves have the next k, and
// each iteration adds two products.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SCALEDPRODUCT_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SCALEDPRODUCT_H

#include "autosched/Transforms/Product.h"

namespace autosched {

/// Returns the type of the instructions for scaled factors that are held as
/// `left` and `right`, if there are any.
std::optional<MatrixType> getScaledType(mlir::Type left, mlir::Type right);

/// Gives `product`, which has the loops of `op`, its factors, if `term` is
/// a product of such numbers.
bool matchScaledFactors(mlir::linalg::LinalgOp op, mlir::Value term,
                        Product &product);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SCALEDPRODUCT_H
