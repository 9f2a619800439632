//===- TaskView.h - What a sketch knows of its task -------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_TASKVIEW_H
#define AUTOSCHED_LIB_SPACE_TASKVIEW_H

#include "autosched/Device/Device.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// An input of the viewed op.
struct InputView {
  /// One for each loop of the op.
  llvm::SmallVector<Stride, 4> strides;
  llvm::SmallVector<bool, 4> isIndexedBy;
  /// Of an element in memory; 0 if nothing is loaded.
  int64_t storedBytes = 0;
  /// The elements that share each of those bytes.
  int64_t packing = 1;
  /// Of an element that the op sees.
  int64_t elementBytes = 0;
  bool isIntOrFloat = false;
  /// Whether an element is one in memory, as it is there, or zero.
  bool isVerbatim = false;

  /// Whether it is better loaded along `loop` than along `other`.
  bool runsAlong(unsigned loop, unsigned other) const;
};

/// The numbers of a task's root op, after a rewrite that regroups its loops.
struct TaskView {
  /// What the task must move at least: its inputs and its results.
  double getDistinctBytes() const {
    return inputBytes + double(outputs * storedBytes);
  }
  /// The bytes that memory moves in vain, if workgroups stream large inputs in
  /// runs of `runBytes`. They drift apart, so none finds in the cache what its
  /// neighbour's bursts have brought along.
  double getBurstWaste(const Device &device, int64_t runBytes) const;

  /// Parallel loops come first.
  llvm::SmallVector<int64_t, 4> extents;
  int64_t outputs = 1;
  /// The iterations that each output takes.
  int64_t reduction = 1;
  bool hasReduction = false;
  bool isDynamic = false;
  /// Whether AMD's buffer descriptors reach all of the task's dynamic
  /// arguments.
  bool fitsDescriptors = true;
  /// If it has one, `reduction` is only the length that the task is tuned for.
  bool hasDynamicReduction = false;
  llvm::SmallVector<InputView, 2> inputs;

  /// Instructions of one iteration, a multiply-add being one.
  double arithmetic = 0;
  /// Of one element of each result, together.
  int64_t accumulatorBytes = 0;
  /// Of the widest result's element.
  int64_t widestBytes = 0;
  /// Whether the reduction may be cut into parts.
  bool canRegroup = false;
  /// Whether threads may compute elements that are then thrown away.
  bool isPure = false;

  bool fusesEpilogue = false;
  /// For each output: the epilogue's instructions, and the bytes stored.
  double epilogueArithmetic = 0;
  int64_t storedBytes = 0;
  int64_t widestResultBytes = 1;
  /// The tensors read for each output: initial values, and the epilogue's.
  int64_t epilogueInputs = 0;
  /// Those of the epilogue's that are as large as the result, as a residual is.
  int64_t residuals = 0;
  double inputBytes = 0;
};

using ViewRewrite = llvm::function_ref<llvm::Expected<mlir::linalg::GenericOp>(
    mlir::RewriterBase &, mlir::linalg::LinalgOp)>;

/// Applies `rewrite` to the root of a copy of `task`. Returns nothing if it
/// refuses.
std::optional<TaskView> viewTask(mlir::func::FuncOp task, ViewRewrite rewrite);

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_TASKVIEW_H
