//===- Grouping.h - Decides which ops share a task ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_GROUPING_H
#define AUTOSCHED_LIB_GRAPH_GROUPING_H

#include "Invariance.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// The ops of one task whose results reach memory.
struct Group {
  /// Null if the task only copies the values of one scatter.
  mlir::linalg::LinalgOp root;
  mlir::linalg::GenericOp epilogue;
  /// Those that store the last op's results, in program order.
  llvm::SmallVector<ScatterOp, 2> scatters;

  /// Returns the last linalg op.
  mlir::Operation *getLast() const {
    return epilogue ? static_cast<mlir::Operation *>(epilogue)
                    : static_cast<mlir::Operation *>(root);
  }

  /// Returns all of them, in program order.
  llvm::SmallVector<mlir::Operation *> getOps() const;
  /// Returns their results that other ops use, or none: the task's results.
  llvm::SmallVector<mlir::Value> getResults() const;
};

/// Assigns each linalg op of a function a role: it is a root, an epilogue, or
/// lazy, which is to say computed by each task that reads it.
class Grouping {
public:
  Grouping(mlir::func::FuncOp function, Invariance &invariance);

  /// Returns the groups in program order.
  llvm::ArrayRef<Group> getGroups() const { return groups; }

  /// Returns whether a task that reads `value` computes it itself.
  bool isLazy(mlir::Value value) const;

private:
  /// Gives each scatter to the group that computes its values, or a new one.
  void addScatters(mlir::func::FuncOp function, Invariance &invariance);

  llvm::SmallVector<Group> groups;
  /// Lazy generics, and the inner ops of the groups.
  llvm::DenseSet<mlir::Operation *> inlined;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_GROUPING_H
