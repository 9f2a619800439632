//===- TaskSizes.h - Gives a dynamic task its own symbols -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PARTITION_TASKSIZES_H
#define AUTOSCHED_LIB_GRAPH_PARTITION_TASKSIZES_H

#include "Shapes.h"

namespace autosched {

/// Gives `task`, whose ops are copies of the host's, an `index` argument for
/// each of the host's symbols that they or the shapes of `arguments` mention,
/// and states its shapes in those. Returns the symbols, of which a static task
/// has none. The task inherits the bounds that `host` has for them.
Shape declareSizes(mlir::func::FuncOp task, mlir::ValueRange arguments,
                   mlir::func::FuncOp host);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PARTITION_TASKSIZES_H
