//===- Assertions.h - Turns assertions in kernels into a status word ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_ASSERTIONS_H
#define AUTOSCHED_LIB_PLAN_ASSERTIONS_H

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "llvm/ADT/MapVector.h"

namespace autosched::plan {

/// The assertions of a module's kernels. Codes count from 1, over the module.
class Assertions {
public:
  using Messages = llvm::MapVector<int32_t, mlir::StringAttr>;

  /// Erases the assertions of `kernel` that always hold. If any are left, the
  /// kernel gains a last argument, the status word, in which one that fails
  /// stores its code. The kernel runs on, with its loads kept in bounds.
  /// Calling this again returns the same messages.
  const Messages &lower(mlir::gpu::GPUFuncOp kernel);

  static mlir::MemRefType getStatusType(mlir::MLIRContext *context);

private:
  llvm::DenseMap<mlir::StringAttr, int32_t> codes;
  llvm::DenseMap<mlir::Operation *, Messages> kernels;
};

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_ASSERTIONS_H
