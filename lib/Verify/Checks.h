//===- Checks.h - The checks of a kernel's body ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Verify.cpp checks the sizes of kernels and launches, and calls the checks
// below, which have a file each. Resources.cpp checks what was compiled.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_VERIFY_CHECKS_H
#define AUTOSCHED_LIB_VERIFY_CHECKS_H

#include "autosched/Verify/Verify.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace autosched {

/// A violation and the op to report it at.
struct Finding {
  Violation violation;
  mlir::Operation *op;
};

/// A kernel and all that it runs.
struct KernelCode {
  explicit KernelCode(mlir::gpu::GPUFuncOp kernel);

  /// Visits every op, each before those nested in it.
  void walk(llvm::function_ref<void(mlir::Operation *)> visit) const;

  mlir::gpu::GPUFuncOp kernel;
  /// The kernel, then the functions that it calls, directly or not.
  llvm::SetVector<mlir::Operation *> functions;
};

/// The function with a body that `op` calls, or null.
mlir::FunctionOpInterface getCallee(mlir::Operation *op);

/// The bytes that one element of a buffer takes.
int64_t getElementBytes(mlir::Type element, mlir::Operation *scope);

/// The bytes of all LDS buffers, each padded to its alignment. Fails with an
/// error if one has no constant size.
mlir::FailureOr<int64_t> measureLds(const KernelCode &code);

/// Checks the width, the alignment and the index range of loads and stores.
void checkAccesses(const KernelCode &code, const Device &device,
                   llvm::SmallVectorImpl<Finding> &findings);

/// Finds barriers that some threads of a workgroup may reach and others not.
void checkBarriers(const KernelCode &code,
                   llvm::SmallVectorImpl<Finding> &findings);

/// Finds matrix ops whose shape or types the chip has no instruction for.
void checkMatrixInstructions(const KernelCode &code, const Device &device,
                             llvm::SmallVectorImpl<Finding> &findings);

} // namespace autosched

#endif // AUTOSCHED_LIB_VERIFY_CHECKS_H
