//===- Files.h - The files that a search writes ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_FILES_H
#define AUTOSCHED_SEARCH_FILES_H

#include "autosched/Runtime/Files.h"
#include "llvm/Support/Error.h"

namespace autosched {

/// A symbol may hold any character, so the unusual ones are escaped as in URLs.
std::string makeFileName(llvm::StringRef symbol, llvm::StringRef suffix);

using runtime::probeFile;

/// Writes what `print` prints to `path`, which may also be a link or a pipe,
/// but not the tool's input.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> print);

/// What the command line of autosched-opt, mlir-opt or a tool like them names.
/// Both are empty in other programs.
struct ToolFiles {
  std::string input, output;
};
ToolFiles getToolFiles();

/// For a plugin, while the command line is being parsed: mlir-opt empties its
/// output before any pass runs, so this ends it if that loses a database or the
/// input.
void guardToolOutput();

} // namespace autosched

#endif // AUTOSCHED_SEARCH_FILES_H
