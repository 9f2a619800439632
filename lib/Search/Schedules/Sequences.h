//===- Sequences.h - Schedules as IR, as text and as files ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_SCHEDULES_SEQUENCES_H
#define AUTOSCHED_LIB_SEARCH_SCHEDULES_SEQUENCES_H

#include "autosched/Space/Sketch.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Transform/IR/TransformOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/ErrorOr.h"

#include <set>

namespace autosched {

/// Prints a point of `sketch` for a compiler child.
std::string printCandidate(const Sketch &sketch,
                           llvm::ArrayRef<int64_t> decisions,
                           mlir::MLIRContext *context);

/// Returns the schedule that the module has for `task`, or null.
mlir::transform::NamedSequenceOp findSchedule(mlir::func::FuncOp task);

/// Copies a schedule of the module for a compiler child: under the candidates'
/// name, and with the sequences that it includes.
mlir::OwningOpRef<mlir::ModuleOp>
copyAsCandidate(mlir::transform::NamedSequenceOp schedule);

std::string printSequences(mlir::ModuleOp sequences,
                           bool withLocations = false);

/// Erases `schedule`, and the sequences that only it includes.
void eraseSchedule(mlir::transform::NamedSequenceOp schedule);

/// Adds the printed `sequence` to the module as the schedule of `task`.
mlir::LogicalResult addSchedule(mlir::func::FuncOp task,
                                llvm::StringRef sequence);

/// The paths in `folder` that end in `.schedule.mlir`.
llvm::ErrorOr<std::set<std::string>> listScheduleFiles(llvm::StringRef folder);

/// Adds each `<task>.schedule.mlir` in `folder` to the module, unless that task
/// has a schedule already. Warns about the files that it does not use.
mlir::LogicalResult readScheduleFiles(mlir::ModuleOp module,
                                      llvm::StringRef folder);

/// Writes the schedule of `task` to its file in `folder`. `description` becomes
/// a comment. A file that was edited is kept, with a warning, and so is the one
/// that the schedule was read from.
mlir::LogicalResult writeScheduleFile(mlir::func::FuncOp task,
                                      llvm::StringRef folder,
                                      llvm::StringRef description);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_SCHEDULES_SEQUENCES_H
