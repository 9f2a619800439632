//===- Selection.h - Keeps part of a module from the stages ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Where `autosched.compile` opts functions in or out, the stages get a module
// with only what they need. The other ops wait here, and come back unchanged.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PIPELINE_SELECTION_H
#define AUTOSCHED_LIB_PIPELINE_SELECTION_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/SymbolTable.h"

namespace autosched {

class Selection {
public:
  static void getDependentDialects(mlir::DialectRegistry &registry);

  /// Takes the ops that are not to be compiled out of `module`, unless no
  /// attribute says so. With an `entry`, the functions that it does not reach
  /// are dropped first.
  mlir::LogicalResult setAside(mlir::ModuleOp module, llvm::StringRef entry);
  /// Puts them back. Where a call crosses between them and compiled code, which
  /// takes memrefs, a new function converts.
  void restore(mlir::ModuleOp module);

private:
  void split(mlir::ModuleOp module, bool byDefault);
  void bridge(mlir::Operation *outside, mlir::Operation *inside,
              mlir::SymbolTable &symbols);

  /// The ops that stay as they are, and a declaration of each compiled function
  /// that they use.
  mlir::OwningOpRef<mlir::ModuleOp> aside;
  /// The names of those declarations.
  llvm::DenseSet<mlir::StringAttr> exported;
  /// The names under which the stages see a declaration or a copy of an op that
  /// is aside.
  llvm::DenseSet<mlir::StringAttr> imported;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_PIPELINE_SELECTION_H
