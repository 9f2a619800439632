//===- Sketches.h - The rules that give sketches ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Each returns null if its rule does not apply to the task. A rule tries its
// first step on a copy of the task, and keeps only numbers (TaskView.h). From
// those the sketch makes its knobs (KnobSketch.h), the outline of a point's
// kernels (Cost/KernelOutline.h), and that point's schedule
// (SequenceBuilder.h). FlatSketch.cpp is a short example.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_SKETCHES_H
#define AUTOSCHED_LIB_SPACE_SKETCHES_H

#include "autosched/Space/Sketch.h"

namespace autosched {

/// For each packed weight, about.
inline constexpr double kUnpackingInstructions = 3;

/// For any task.
std::unique_ptr<Sketch> derivePlainSketch(mlir::func::FuncOp task,
                                          const Device &device);

/// For a task that writes each result element once: vector accesses straight
/// from memory, and any reduction shared by threads and workgroups.
std::unique_ptr<Sketch> deriveFlatSketch(mlir::func::FuncOp task,
                                         const Device &device);

/// For a task that reduces over two inputs and reuses one: tiles through LDS.
std::unique_ptr<Sketch> deriveContractionSketch(mlir::func::FuncOp task,
                                                const Device &device);

/// For a sum of products of types that the device has matrix instructions for.
std::unique_ptr<Sketch> deriveMatrixSketch(mlir::func::FuncOp task,
                                           const Device &device);

/// For a product of a few rows with weights that are packed, or contiguous
/// along the reduction: straight from memory to the registers.
std::unique_ptr<Sketch> deriveSkinnySketch(mlir::func::FuncOp task,
                                           const Device &device);

/// For a 3x3 convolution: Winograd's F(`tile` x `tile`, 3 x 3).
std::unique_ptr<Sketch> deriveWinogradSketch(mlir::func::FuncOp task,
                                             const Device &device,
                                             int64_t tile);

/// For a map with an input that is contiguous along another loop than its
/// result.
std::unique_ptr<Sketch> deriveTransposeSketch(mlir::func::FuncOp task,
                                              const Device &device);

// The rules above, but for the plain one, would schedule the root alone. Those
// below are for a task with inner reductions (Graph/Subtasks.h).

/// For a map that reads reductions of its own rows: all in one kernel.
std::unique_ptr<Sketch> deriveRowsSketch(mlir::func::FuncOp task,
                                         const Device &device);

/// For a product whose loop can compute one factor from another product, with
/// or without a softmax: all in one kernel.
std::unique_ptr<Sketch> deriveAttentionSketch(mlir::func::FuncOp task,
                                              const Device &device);

/// For any: kernels for each subtask, with their results in memory.
std::unique_ptr<Sketch> deriveUnfusedSketch(mlir::func::FuncOp task,
                                            const Device &device);

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_SKETCHES_H
