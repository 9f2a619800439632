//===- Console.h - Progress on standard error -------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_REPORTS_CONSOLE_H
#define AUTOSCHED_LIB_SEARCH_REPORTS_CONSOLE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/Twine.h"

#include <optional>
#include <string>

namespace autosched {

// Any thread may call these.

struct TerminalSize {
  size_t rows, columns;
};

/// Unset unless standard error is a terminal that can redraw lines.
std::optional<TerminalSize> getTerminalSize();

/// Prints a line that stays, above any live ones.
void printProgress(const llvm::Twine &line);

/// Replaces the live lines at the bottom of the terminal, which they must fit.
void showLive(llvm::ArrayRef<std::string> lines);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_REPORTS_CONSOLE_H
