//===- Outline.h - Copies a group of ops into a function ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PARTITION_OUTLINE_H
#define AUTOSCHED_LIB_GRAPH_PARTITION_OUTLINE_H

#include "Grouping.h"
#include "Shapes.h"
#include "mlir/IR/OwningOpRef.h"

namespace autosched {

struct OutlinedTask {
  /// Has no name or weight yet, and is in no module.
  mlir::OwningOpRef<mlir::func::FuncOp> function;
  /// What the host passes to it: tensors, and then sizes.
  llvm::SmallVector<mlir::Value> arguments;
  Shape sizes;
};

/// Builds the task of `group`, leaving the host function as it is.
OutlinedTask outline(const Group &group, const Grouping &grouping,
                     Invariance &invariance);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PARTITION_OUTLINE_H
