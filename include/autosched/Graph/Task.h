//===- Task.h - The form of a task, and its identity ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task is a private function with a connected group of ops. One linalg op is
// its root, which a schedule tiles first. Before it stand lazy producers, which
// a schedule inlines into their readers, and any other linalg ops (Subtasks.h).
// After it stands at most one elementwise epilogue. Both may have several
// results, and those of the last are the task's.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_TASK_H
#define AUTOSCHED_GRAPH_TASK_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace autosched {

/// Returns the functions of `module` that are tasks, in order.
llvm::SmallVector<mlir::func::FuncOp> getTasks(mlir::ModuleOp module);

/// Returns the op of `task` that is marked as its root, or null.
mlir::linalg::LinalgOp getRoot(mlir::func::FuncOp task);

/// Returns the op of `task` that consumes the root's result, or null.
mlir::linalg::GenericOp getEpilogue(mlir::func::FuncOp task);

/// Returns whether any element of the result of `op` can be computed alone, at
/// the place where it is read.
bool isLazyProducer(mlir::Operation *op);

/// Returns the name of a float type that some schedules of `task` round to and
/// others do not, or nothing. Their results then differ by its precision.
std::string getSchedulePrecision(mlir::func::FuncOp task);

/// Checks that `task` has the form of a task. If not, emits an error at the op
/// that breaks it.
mlir::LogicalResult verifyTask(mlir::func::FuncOp task);

/// Returns a text that two tasks share only if they compute the same thing from
/// the same types and parameters. Names, locations, the weight, the order of
/// independent ops and other projects' attributes do not change it.
std::string getCanonicalText(mlir::func::FuncOp task);

/// Returns 32 hexadecimal digits that identify the canonical text of `task`,
/// the same on every machine.
std::string getStructuralHash(mlir::func::FuncOp task);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_TASK_H
