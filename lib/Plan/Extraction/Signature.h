//===- Signature.h - Reads the signature of a lowered function ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_EXTRACTION_SIGNATURE_H
#define AUTOSCHED_LIB_PLAN_EXTRACTION_SIGNATURE_H

#include "SizeRecorder.h"
#include "autosched/Runtime/LaunchPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched::plan {

struct SignatureSizes {
  using Shape = llvm::SmallVector<Size>;
  llvm::SmallVector<Shape> arguments, results;
  /// Meaningful only if the function has dynamic shapes.
  Size workspaceBytes;
};

/// Gives `plan` the name, chip, arguments and results of `entry`, for `extents`
/// or else those that it was tuned for. If `isResizable`, they go to `recorder`
/// as the plan's dynamic extents.
mlir::FailureOr<SignatureSizes> readSignature(mlir::func::FuncOp entry,
                                              llvm::ArrayRef<int64_t> extents,
                                              bool isResizable,
                                              runtime::LaunchPlan &plan,
                                              SizeRecorder &recorder);

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_EXTRACTION_SIGNATURE_H
