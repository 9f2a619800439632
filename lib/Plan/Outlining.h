//===- Outlining.h - Separates launches from the host code around them ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_OUTLINING_H
#define AUTOSCHED_LIB_PLAN_OUTLINING_H

#include "DeviceCode.h"

namespace autosched::plan {

/// Moves each stretch of device code in the host function `function` into a
/// private device function, and returns these. The calls that take their place
/// pass memrefs, as those functions will once they are planned.
llvm::SmallVector<mlir::func::FuncOp>
outlineDeviceCode(mlir::func::FuncOp function, DeviceCodeAnalysis &analysis,
                  mlir::SymbolTable &symbols);

/// Replaces the tensors in the type of a device function by memrefs.
mlir::FunctionType getHostMemoryType(mlir::FunctionType type);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_OUTLINING_H
