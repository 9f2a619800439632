//===- Split.h - Reductions that are split among workgroups ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_SPLIT_H
#define AUTOSCHED_LIB_SPACE_SPLIT_H

#include "TileSizes.h"

namespace autosched {

class SequenceBuilder;

/// How `split_reduction` cuts a reduction.
struct Split {
  Split(int64_t extent, int64_t ways, int64_t granule);

  /// Of each part.
  int64_t length;
  /// Fewer than the ways, if whole granules leave some with nothing.
  int64_t parts;
};

/// The values of a knob for the ways to split `view`'s reduction.
llvm::SmallVector<int64_t> getSplitValues(const TaskView &view);

/// The kernel that folds the parts of a split reduction, and runs the epilogue.
class CombineKernel {
public:
  CombineKernel(const TaskView &view, const Device &device, int64_t parts);

  KernelOutline outline() const;
  void build(SequenceBuilder &steps, mlir::Value combine) const;

private:
  const TaskView &view;
  int64_t parts;
  /// Of the result's last dimension, the one before it, and the others.
  int64_t columns, rows, batches;
  int64_t vector, columnThreads, rowThreads;
  /// Parts that a thread loads together, and threads that share the parts.
  int64_t step, slices = 1;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_SPLIT_H
