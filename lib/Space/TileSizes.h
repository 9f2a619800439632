//===- TileSizes.h - Parts that sketches share ------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_TILESIZES_H
#define AUTOSCHED_LIB_SPACE_TILESIZES_H

#include "TaskView.h"
#include "autosched/Cost/KernelOutline.h"
#include "autosched/Transforms/Schedule.h"

namespace autosched {

/// Returns 1, 2, 4, ... from `first` to `last`.
llvm::SmallVector<int64_t> getPowersOfTwo(int64_t first, int64_t last);

/// The elements of `bytes` each that the device's widest access moves.
int64_t getVectorLimit(const Device &device, int64_t bytes);

/// The registers that `bytes` take.
inline int64_t countRegisters(int64_t bytes) { return (bytes + 3) / 4; }

/// Whether a tile of `size` is worth trying on a dimension of `extent`: half of
/// it would not do.
inline bool isNeeded(int64_t size, int64_t extent) { return size / 2 < extent; }

/// The `edgeWaste` of a kernel whose grid and steps are known, if a workgroup
/// makes `iterations` of the view in each step.
inline double getEdgeWaste(const TaskView &view, const KernelShape &kernel,
                           int64_t iterations) {
  double made =
      double(kernel.getWorkgroups()) * kernel.steps * double(iterations);
  return made > 0 ? 1 - double(view.outputs) * double(view.reduction) / made
                  : 0;
}

/// For a thread's `elements` results, which go `vector` at a time and lie in
/// runs of `run` across threads.
inline OutputTile outlineOutput(const TaskView &view, double elements,
                                int64_t vector, int64_t run) {
  return {elements,
          vector,
          view.storedBytes,
          run,
          view.epilogueArithmetic,
          view.epilogueInputs};
}

/// How at most `threads` share a tile so that they store whole rows of it, up
/// to `vector` elements at a time.
ThreadBinding spreadOverRows(int64_t rows, int64_t columns, int64_t threads,
                             int64_t vector);

/// Whether `threads` leave enough of the device idle for more to help.
bool leavesRoom(const Device &device, int64_t threads);

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_TILESIZES_H
