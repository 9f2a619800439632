//===- Temporaries.h - Frees the temporaries of host code -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_TEMPORARIES_H
#define AUTOSCHED_LIB_PLAN_TEMPORARIES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/SymbolTable.h"

namespace autosched::plan {

/// Frees each buffer of the bufferized `function` that is only accessed within
/// its block. Upstream's deallocation leaves alone all code that manages some
/// memory itself, so the copies around each launch would leak.
void freeTemporaries(mlir::func::FuncOp function,
                     mlir::SymbolTableCollection &symbols);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_TEMPORARIES_H
