//===- Merge.h - The parts of a sort --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_FRONTEND_MERGE_H
#define AUTOSCHED_LIB_FRONTEND_MERGE_H

#include "Axis.h"

namespace autosched::nn {

/// How a sort compares. NaNs are the greatest.
struct Order {
  mlir::Value isAhead(mlir::ImplicitLocOpBuilder &body, Element x,
                      Element y) const;
  /// Returns a value that is ahead of none.
  mlir::Value createLast(mlir::ImplicitLocOpBuilder &builder) const;
  /// Returns the one that is ahead.
  mlir::Value choose(mlir::ImplicitLocOpBuilder &body, mlir::Value x,
                     mlir::Value y) const;

  mlir::Type type;
  bool descending;
};

/// One pass.
struct Merge {
  Sorted input;
  /// The elements of a line, and of each of its runs.
  Extent count;
  int64_t run;
  /// The runs that become one.
  Extent ways;
  /// The elements of a line of the result, and of its runs; 0 if it is one.
  Extent kept;
  int64_t keptRun;
};

/// Runs a pass of two ways, by merge paths.
Sorted mergePairs(const Axis &axis, Order order, const Merge &merge);

} // namespace autosched::nn

#endif // AUTOSCHED_LIB_FRONTEND_MERGE_H
