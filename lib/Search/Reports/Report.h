//===- Report.h - The result of a search, as a table and as JSON ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_REPORTS_REPORT_H
#define AUTOSCHED_LIB_SEARCH_REPORTS_REPORT_H

#include "../Variants/Variants.h"

namespace autosched {

struct SearchResult {
  /// Each has a choice.
  llvm::ArrayRef<TuningTask> tasks;
  const Setup &setup;
  StopReason stopReason;
  std::vector<TimeBySize> timesBySize;
};

/// Prints what ended the search, then one row for each task and the total.
void printTable(const SearchResult &result, llvm::raw_ostream &stream);

llvm::Error writeReport(const SearchResult &result, llvm::StringRef path);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_REPORTS_REPORT_H
