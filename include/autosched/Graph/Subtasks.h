//===- Subtasks.h - The inner ops of a task, and cuts at them -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A task may hold more reductions than its root: those of a norm's rows, or the
// scores and the softmax of attention. A schedule either computes these in the
// root's kernel, or cuts the task into subtasks with kernels of their own.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_SUBTASKS_H
#define AUTOSCHED_GRAPH_SUBTASKS_H

#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Returns the reductions in the block of `root` that it or its epilogue is
/// computed from, in program order.
llvm::SmallVector<mlir::linalg::LinalgOp>
findInnerReductions(mlir::linalg::LinalgOp root);

/// If `root` reduces and has inner reductions, returns the length of its own:
/// that of the loop which they may share.
std::optional<Size> getSharedLength(mlir::linalg::LinalgOp root);

/// Returns the least precise 16-bit type that a factor of `root` is rounded to
/// after an inner reduction, or null. Schedules then differ by its precision.
mlir::Type findInnerRounding(mlir::linalg::LinalgOp root);

/// Returns whether `map` alone reads the results of `op`, element for element.
bool readsAllInOrder(mlir::linalg::LinalgOp map, mlir::Operation *op);

/// Ops of a task that are scheduled as if they were one themselves.
struct Subtask {
  mlir::linalg::LinalgOp root;
  /// The epilogue, or else the root. Its results are stored.
  mlir::Operation *last;
};

/// Cuts before `root`, and returns what must run first, in program order. Each
/// inner reduction is a subtask. But a factor of `root` that is a map with
/// reductions of its own rows, as a softmax is, stays one with those.
llvm::SmallVector<Subtask> findSubtasks(mlir::linalg::LinalgOp root);

/// Returns a task, in no module, for each subtask of `task` and then for the
/// rest. Each takes the results of those before as arguments.
llvm::SmallVector<mlir::OwningOpRef<mlir::func::FuncOp>>
cutTask(mlir::func::FuncOp task);

/// Returns whether memory stays linear in `operands` if `tensor` is stored too.
bool isSmallToStore(mlir::Value tensor, mlir::ValueRange operands);

/// Returns whether a cut before `root` should compete with one kernel for all.
bool mayGainFromCut(mlir::linalg::LinalgOp root);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_SUBTASKS_H
