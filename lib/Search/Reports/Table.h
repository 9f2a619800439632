//===- Table.h - The table of tasks -----------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_REPORTS_TABLE_H
#define AUTOSCHED_LIB_SEARCH_REPORTS_TABLE_H

#include "Console.h"
#include "autosched/Database/Record.h"

#include <vector>

namespace autosched {

struct TableRow {
  llvm::StringRef name;
  int64_t weight = 0;
  double flops = 0;
  double latencyUs = 0;
  double rooflineUs = 0;
  TimeSource source = TimeSource::Predicted;
  int64_t trials = 0;

  double getGflops() const {
    return latencyUs > 0 ? flops / latencyUs / 1e3 : 0;
  }
  double getRooflineShare() const {
    return latencyUs > 0 ? rooflineUs / latencyUs : 0;
  }
};

/// The whole program: each row counts as often as its weight says. A sum
/// deserves no more trust than its weakest part, and has that one's source.
TableRow getTotal(llvm::ArrayRef<TableRow> rows);

/// A heading, the rows and their total. To fit `room`, names are cut and the
/// tasks that cost least are left out.
std::vector<std::string>
formatTable(llvm::ArrayRef<TableRow> rows,
            std::optional<TerminalSize> room = std::nullopt);

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_REPORTS_TABLE_H
