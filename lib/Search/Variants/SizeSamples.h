//===- SizeSamples.h - Calls that stand for a program's sizes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_VARIANTS_SIZESAMPLES_H
#define AUTOSCHED_LIB_SEARCH_VARIANTS_SIZESAMPLES_H

#include "autosched/Dialect/IR/Sizes.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// A value for each symbol of a function.
using SizeValues = llvm::SmallVector<int64_t, 4>;

/// One call of a host function.
struct SizeSample {
  /// Variants are tuned at the first three kinds, and first at the first two.
  enum Kind : uint8_t { Tuned, Typical, Round, Other };

  struct Call {
    mlir::func::FuncOp task;
    SizeValues sizes;
  };

  mlir::func::FuncOp function;
  /// The dynamic extents of its arguments.
  SizeValues extents;
  Kind kind;
  /// The one extent that it varies, if the others are as tuned.
  std::optional<unsigned> axis;
  /// Those of a function's samples add up to 1.
  double weight = 0;
  /// All but those that run once.
  std::vector<Call> calls;
};

/// Returns samples over the range of each host function that has dynamic sizes:
/// within its bounds, or where it has none, from 1 to well above the sizes that
/// it is tuned for. Each function's first sample has those.
std::vector<SizeSample> sampleSizes(mlir::ModuleOp module);

/// The counts that the speed of a dynamic task depends on.
struct TaskMeasures {
  explicit TaskMeasures(mlir::func::FuncOp task);

  /// Of the largest argument or result; 0 if any extent is under 1.
  int64_t countElements(llvm::ArrayRef<int64_t> sizes) const;

  /// Without constant factors: the elements of each tensor and the iterations
  /// of each op. Then the extents.
  Extents volumes, extents;

private:
  Extents storedElements;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_VARIANTS_SIZESAMPLES_H
