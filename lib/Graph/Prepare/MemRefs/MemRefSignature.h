//===- MemRefSignature.h - Gives a function on memrefs tensors --*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFSIGNATURE_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFSIGNATURE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Returns whether all that `function` does with memory has a form on tensors.
bool needsNoMemory(mlir::func::FuncOp function,
                   mlir::SymbolTableCollection &symbols);

/// Marks the arguments of such a function whose overlap with another would
/// change its results.
void markExclusiveArguments(mlir::func::FuncOp function);

/// Once its ops are on tensors, replaces the loads and stores that remain with
/// arguments and results, as Marks.h describes.
void convertSignature(mlir::func::FuncOp function);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_MEMREFSIGNATURE_H
