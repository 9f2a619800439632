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

/// Finds out whether files can be made in `folder`, by making one.
std::error_code probeFolder(llvm::StringRef folder);
using runtime::probeFile;

/// Writes what `print` prints to `path`, which may also be a link or a pipe.
llvm::Error writeFile(llvm::StringRef path,
                      llvm::function_ref<void(llvm::raw_ostream &)> print);

} // namespace autosched

#endif // AUTOSCHED_SEARCH_FILES_H
