//===- Extraction.h - Reads launch plans from a lowered module ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_EXTRACTION_H
#define AUTOSCHED_PLAN_EXTRACTION_H

#include "autosched/Runtime/LaunchPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Returns the launch plan of the function `entry` of a module that
/// `lowerHost` has finished. Emits an error if there is no such function, if a
/// constant's data was elided, or if its host code is more than a plan can
/// express.
///
/// A plan is for fixed shapes. `extents` are the dynamic ones of the arguments,
/// in order; left out, those that the function was tuned for.
mlir::FailureOr<runtime::LaunchPlan>
extractLaunchPlan(mlir::ModuleOp module, llvm::StringRef entry,
                  llvm::ArrayRef<int64_t> extents = {});

/// Likewise, with the size expressions that `LaunchPlan::resize` needs. It is
/// for the extents that the function was tuned for.
mlir::FailureOr<runtime::LaunchPlan>
extractResizablePlan(mlir::ModuleOp module, llvm::StringRef entry);

/// Returns the name, chip, arguments and results of the plan of `entry`, with
/// no steps. Unlike the rest, these exist for host code too.
mlir::FailureOr<runtime::LaunchPlan>
extractSignature(mlir::func::FuncOp entry,
                 llvm::ArrayRef<int64_t> extents = {});

} // namespace autosched

#endif // AUTOSCHED_PLAN_EXTRACTION_H
