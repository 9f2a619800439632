//===- JsonLines.h - A database as text -------------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_DB_JSONLINES_H
#define AUTOSCHED_TOOLS_AUTOSCHED_DB_JSONLINES_H

#include "autosched/Database/Database.h"

#include <variant>

namespace autosched {

using Row = std::variant<StoredTask, StoredRun, StoredTrial>;
using RowVisitor = llvm::function_ref<llvm::Error(const Row &)>;

/// Visits the tasks, the runs, then each key's trials, oldest first.
llvm::Error forEachRow(Database &database, RowVisitor visit);

llvm::Error exportRows(Database &database, llvm::raw_ostream &stream);

/// Visits the rows in `text`, which `exportRows` wrote. An error names `path`
/// and the line.
llvm::Error forEachRow(llvm::StringRef text, llvm::StringRef path,
                       RowVisitor visit);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_DB_JSONLINES_H
