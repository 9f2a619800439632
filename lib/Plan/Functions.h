//===- Functions.h - Writes a Trace as three functions --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_FUNCTIONS_H
#define AUTOSCHED_LIB_PLAN_FUNCTIONS_H

#include "Assertions.h"
#include "Trace.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace autosched::plan {

/// What the functions of one module share.
struct ModuleState {
  explicit ModuleState(mlir::Operation *module) : symbols(module) {}

  mlir::SymbolTable symbols;
  Assertions assertions;
  llvm::DenseMap<mlir::Attribute, mlir::memref::GlobalOp> globals;
};

struct DeviceFunctions {
  mlir::func::FuncOp once, run;
  /// Null if all shapes are static.
  mlir::func::FuncOp sizes;
  /// The assertions that may set the status word.
  Assertions::Messages messages;
};

/// The values of the trace's first symbols, given its arguments.
llvm::SmallVector<mlir::Value>
getDynamicExtents(mlir::ImplicitLocOpBuilder &builder,
                  mlir::ValueRange memrefs);

/// The offset of each slot in the workspace, and then the workspace's size.
llvm::SmallVector<mlir::Value>
emitSlotOffsets(mlir::ImplicitLocOpBuilder &builder, const Trace &trace,
                mlir::ValueRange extents);

/// Adds `@f_sizes` before `entry`, which is `@f`.
mlir::func::FuncOp emitSizeFunction(mlir::func::FuncOp entry,
                                    const Trace &trace,
                                    mlir::SymbolTable &symbols);

/// Adds `@f_once` and `@f_run` before `entry`, which is `@f`.
DeviceFunctions emitDeviceFunctions(mlir::func::FuncOp entry,
                                    const Trace &trace, ModuleState &state);

/// Gives the declaration `entry` a body that moves its arguments to the device,
/// calls `functions`, and moves the results back.
void emitHostWrapper(mlir::func::FuncOp entry, DeviceFunctions functions);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_FUNCTIONS_H
