//===- Emission.h - Writes a Program as three functions -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_EMISSION_H
#define AUTOSCHED_LIB_PLAN_EMISSION_H

#include "Assertions.h"
#include "Program.h"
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
  /// The assertions that may set the status word.
  Assertions::Messages messages;
};

/// Adds `@f_once` and `@f_run` before `entry`, which is `@f`.
DeviceFunctions emitDeviceFunctions(mlir::func::FuncOp entry,
                                    const Program &program, ModuleState &state);

/// Gives the declaration `entry` a body that moves its arguments to the device,
/// calls `functions`, and moves the results back.
void emitHostWrapper(mlir::func::FuncOp entry, DeviceFunctions functions);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_EMISSION_H
