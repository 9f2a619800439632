//===- Symbols.h - The symbols of a host function -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_SYMBOLS_H
#define AUTOSCHED_LIB_GRAPH_SYMBOLS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// If `function` has symbols, checks that it is as `--autosched-bind-sizes`
/// leaves it: each is bound, and each dynamic extent follows from them.
mlir::LogicalResult checkSymbols(mlir::func::FuncOp function);

/// Computes the sizes of `function` from `tensor.dim` again, and removes its
/// symbols.
void unbindSizes(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_SYMBOLS_H
