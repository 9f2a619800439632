//===- Paths.h - Checks the paths of a search -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_PATHS_H
#define AUTOSCHED_LIB_SEARCH_PATHS_H

#include "autosched/Search/Options.h"
#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// Finds out before any work that the outputs can be written, and that none of
/// them is the program, a schedule file or the database. Makes the folder of
/// `dump=`.
llvm::Error checkPaths(mlir::ModuleOp module, const SearchOptions &options);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_PATHS_H
