//===- Comparison.h - Compares strategies on a GPU --------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COMPARISON_H
#define AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COMPARISON_H

#include "autosched/Search/Options.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Searches each task of `module` under each of `seeds` in three ways: by the
/// default strategy for `trials`, at random for three times as many, and by the
/// default within Ansor's rules for `trials`. Prints the winners' times as
/// Markdown, and lists all trials in `tracePath` unless that is empty.
mlir::LogicalResult compareStrategies(mlir::ModuleOp module,
                                      const SearchOptions &options,
                                      unsigned trials, unsigned seeds,
                                      llvm::StringRef tracePath);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_STUDY_COMPARISON_H
