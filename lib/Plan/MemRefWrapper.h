//===- MemRefWrapper.h - Plans functions that take memrefs ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_MEMREFWRAPPER_H
#define AUTOSCHED_LIB_PLAN_MEMREFWRAPPER_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/SymbolTable.h"

namespace autosched::plan {

/// Marks the memref arguments that the host code of `function` may write to.
void markWrittenArguments(mlir::func::FuncOp function);

/// Makes host code that will get a wrapper return buffers of its own.
void returnFreshBuffers(mlir::func::FuncOp function);

/// Renames the planned `function`, which was prepared from one on memrefs, and
/// puts one with the original signature in its place.
void emitMemRefWrapper(mlir::func::FuncOp function, mlir::SymbolTable &symbols);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_MEMREFWRAPPER_H
