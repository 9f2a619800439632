//===- Unpacking.h - Ops that unpack the weights of products --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_UNPACKING_H
#define AUTOSCHED_LIB_GRAPH_UNPACKING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Returns whether `op`, which may be null, unpacks weights. Like a fill, it is
/// computed wherever it is read, and not fused with anything.
bool isUnpacking(mlir::Operation *op);

/// Returns whether `op`, part of a body, is no division, transcendental
/// function or control flow, so that unpacking may repeat it.
bool isCheap(mlir::Operation &op);

/// A step of the prepare stage. Makes one such op of all that unpacks a factor
/// of a product, and repacks the parameters behind it if their layout is poor.
void keepWeightsPacked(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_UNPACKING_H
