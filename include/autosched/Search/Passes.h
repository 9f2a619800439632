//===- Passes.h - Search passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_PASSES_H
#define AUTOSCHED_SEARCH_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Search/Passes.h.inc"

struct SearchOptions;

/// Does the quick part of `--autosched-search`, where mistakes show: checks the
/// options and paths, opens the database, looks for a GPU and records the
/// device on `module`. Returns a pass that does the rest once the module has
/// tasks, or null after an error.
std::unique_ptr<mlir::Pass> setUpSearch(mlir::ModuleOp module,
                                        const SearchOptions &options);

} // namespace autosched

#endif // AUTOSCHED_SEARCH_PASSES_H
