//===- Profile.h - Counts what emitted kernels do ---------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_PROFILE_H
#define AUTOSCHED_TRANSFORMS_PROFILE_H

#include "autosched/Cost/KernelProfile.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Profiles the kernels that each call of `task` launches, after
/// `--autosched-apply`. Those that need only parameters run once, and are left
/// out unless there are no others. Dynamic sizes have their tuned values.
KernelProfiles profileTask(mlir::func::FuncOp task, const Device &device);

/// The same for each set of the dynamic task's sizes in `sizes`, one after
/// another. Sets that give a kernel the same loops share its work for a thread.
KernelProfiles profileTask(mlir::func::FuncOp task, const Device &device,
                           llvm::ArrayRef<int64_t> sizes);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_PROFILE_H
