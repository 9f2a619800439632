//===- Ranges.h - The values that index arithmetic can take ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_VERIFY_RANGES_H
#define AUTOSCHED_LIB_VERIFY_RANGES_H

#include "mlir/Interfaces/InferIntRangeInterface.h"

namespace autosched {

/// Evaluates integer expressions of constants, ids and loop counters. Unlike a
/// data-flow analysis it visits only what is asked for, and tells "may be
/// anything" from "depends on data".
class RangeEvaluator {
public:
  /// Ids and counters take all their values at once.
  RangeEvaluator() = default;

  /// Each id and counter takes one of its values, so results are constants:
  /// its first in sample 0, its second in sample 1, its last in sample 2, and
  /// an arbitrary but repeatable one in the others.
  explicit RangeEvaluator(unsigned sample) : sample(sample) {}

  /// Nothing if `value` depends on memory, an argument or a carried value.
  std::optional<mlir::ConstantIntRanges> getRange(mlir::Value value);

  std::optional<int64_t> getConstant(mlir::Value value);

private:
  std::optional<mlir::ConstantIntRanges> infer(mlir::Value value);
  std::optional<mlir::ConstantIntRanges>
  inferCounter(mlir::BlockArgument value);
  uint64_t pickBelow(uint64_t count, uint64_t variable) const;

  std::optional<unsigned> sample;
  uint64_t countersSeen = 0;
  llvm::DenseMap<mlir::Value, std::optional<mlir::ConstantIntRanges>> ranges;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_VERIFY_RANGES_H
