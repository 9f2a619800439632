//===- SizeRange.h - What is known of the bounds of sizes -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_SIZERANGE_H
#define AUTOSCHED_DIALECT_IR_SIZERANGE_H

#include "autosched/Dialect/IR/Sizes.h"

namespace autosched {

/// On a function that is no task: what to tell a caller whose sizes make one of
/// its `autosched.requires` negative.
inline constexpr llvm::StringLiteral kMessagesAttrName = "autosched.messages";
/// On such a function: further values of its arguments' dynamic extents to tune
/// for, one set after another.
inline constexpr llvm::StringLiteral kTypicalSizesAttrName =
    "autosched.typical_sizes";

/// On a task: the tasks that its calls run, and for each a map from its sizes
/// to margins. A call runs the first none of whose margins is negative, or else
/// the last. All have the task's type.
inline constexpr llvm::StringLiteral kVariantsAttrName = "autosched.variants";
inline constexpr llvm::StringLiteral kConditionsAttrName =
    "autosched.conditions";

/// Both ends are included.
struct SizeRange {
  int64_t low = 0, high = kMaxDynamicElements;
};

/// Returns bounds of `size` that hold in every call of the function that is or
/// holds `op`. They follow from its `autosched.requires`.
SizeRange getSizeRange(mlir::Operation *op, mlir::AffineExpr size);

/// Returns `size` for these values of its symbols, or nothing if it overflows
/// or divides by zero.
std::optional<int64_t> evaluateSize(mlir::AffineExpr size,
                                    llvm::ArrayRef<int64_t> symbols);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_SIZERANGE_H
