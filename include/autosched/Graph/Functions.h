//===- Functions.h - A module's functions, and what they refer to ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_FUNCTIONS_H
#define AUTOSCHED_GRAPH_FUNCTIONS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/ADT/SetVector.h"

namespace autosched {

/// Returns whether `function` has a body and is not a task.
bool isHostFunction(mlir::func::FuncOp function);

llvm::SmallVector<mlir::func::FuncOp> getHostFunctions(mlir::ModuleOp module);

/// Returns the top-level names that `root` and the ops in it refer to. Unlike
/// upstream's `getSymbolUses`, it looks into nested modules and unknown ops.
llvm::SetVector<mlir::StringAttr> getReferencedSymbols(mlir::Operation *root);

/// Erases the functions for which `mayErase` holds, unless one of the module's
/// other ops reaches them.
void eraseUnreachable(mlir::ModuleOp module,
                      llvm::function_ref<bool(mlir::func::FuncOp)> mayErase);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_FUNCTIONS_H
