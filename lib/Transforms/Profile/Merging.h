//===- Merging.h - The instructions that plain accesses become ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_PROFILE_MERGING_H
#define AUTOSCHED_LIB_TRANSFORMS_PROFILE_MERGING_H

#include "Instructions.h"

namespace autosched {

/// By the innermost loop around it. That outside of all loops has no op.
using WorkOfLoops = llvm::MapVector<mlir::Operation *, ThreadWork>;

/// Counts the instructions for the plain accesses of `kernel`, on a device that
/// merges them. `executions` is from `countExecutions`.
void countMergedAccesses(
    mlir::gpu::GPUFuncOp kernel, Wave &wave,
    const llvm::DenseMap<mlir::Block *, double> &executions,
    const Device &device, WorkOfLoops &work);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_PROFILE_MERGING_H
