//===- Describe.h - The name and the operation count of a task ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_DESCRIBE_H
#define AUTOSCHED_LIB_GRAPH_DESCRIBE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

#include <string>

namespace autosched {

/// How many digits of their hash tell apart tasks with the same description.
inline constexpr size_t kNameHashDigits = 6;

/// Returns the op, shape and epilogue of `task` in lower-case letters, digits
/// and underscores. Different tasks may have the same description.
std::string describeTask(mlir::func::FuncOp task);

/// Returns the arithmetic operations of one call of `task`.
int64_t countFlops(mlir::func::FuncOp task);

/// Returns a word for each of the first few things that the body of `op` does.
llvm::SmallVector<std::string> describeBody(mlir::linalg::LinalgOp op,
                                            bool isEpilogue);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_DESCRIBE_H
