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
mlir::FailureOr<runtime::LaunchPlan> extractLaunchPlan(mlir::ModuleOp module,
                                                       llvm::StringRef entry);

/// Returns the name, chip, arguments and results of the plan of `entry`, with
/// no steps. Unlike the rest, these exist for host code too.
mlir::FailureOr<runtime::LaunchPlan> extractSignature(mlir::func::FuncOp entry);

} // namespace autosched

#endif // AUTOSCHED_PLAN_EXTRACTION_H
