//===- KeepPacked.h - Keeps the weights of products packed ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_KEEPPACKED_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_KEEPPACKED_H

#include "Invariance.h"
#include "mlir/IR/PatternMatch.h"

namespace autosched {

/// Whether the sources of the static `factor` suggest that it is packed, and
/// would not stay so anyway.
bool seemsPacked(mlir::Value factor, Invariance &invariance);

/// Gives those of the linalg ops `products` that have packed factors one op
/// that unpacks each.
void keepWeightsPacked(mlir::RewriterBase &rewriter,
                       llvm::ArrayRef<mlir::Operation *> products,
                       Invariance &invariance);

/// Lets each product of two MX factors read their codes and scales, if the
/// device is known to have instructions for that.
void scaleProducts(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_PACKED_KEEPPACKED_H
