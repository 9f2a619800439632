//===- Statement.h - A prepared SQLite statement --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_DATABASE_STATEMENT_H
#define AUTOSCHED_LIB_DATABASE_STATEMENT_H

#include "llvm/ADT/StringRef.h"

#include <optional>
#include <sqlite3.h>

namespace autosched {

/// Owns a statement and remembers its first error, so that a caller checks
/// once, after the last row.
class Statement {
public:
  /// Prepares `sql` and binds `values` to its parameters, in order.
  template <typename... Values>
  Statement(sqlite3 *connection, const char *sql, const Values &...values) {
    status = sqlite3_prepare_v2(connection, sql, -1, &handle, nullptr);
    [[maybe_unused]] int index = 0;
    ((status = status == SQLITE_OK ? bind(++index, values) : status), ...);
  }
  Statement(const Statement &) = delete;
  Statement &operator=(const Statement &) = delete;
  ~Statement() { sqlite3_finalize(handle); }

  /// Moves to the next row. Returns false at the end, or on an error.
  bool step() {
    if (status == SQLITE_OK || status == SQLITE_ROW)
      status = sqlite3_step(handle);
    return status == SQLITE_ROW;
  }
  bool isDone() const { return status == SQLITE_DONE; }

  bool isNull(int column) {
    return sqlite3_column_type(handle, column) == SQLITE_NULL;
  }
  int64_t getInteger(int column) {
    return sqlite3_column_int64(handle, column);
  }
  double getReal(int column) { return sqlite3_column_double(handle, column); }
  /// The text lasts until the next step.
  llvm::StringRef getText(int column) {
    return reinterpret_cast<const char *>(sqlite3_column_text(handle, column));
  }

private:
  int bind(int index, llvm::StringRef text) {
    return sqlite3_bind_text64(handle, index, text.empty() ? "" : text.data(),
                               text.size(), SQLITE_TRANSIENT, SQLITE_UTF8);
  }
  int bind(int index, double value) {
    return sqlite3_bind_double(handle, index, value);
  }
  int bind(int index, bool value) {
    return sqlite3_bind_int(handle, index, value);
  }
  template <typename T>
  int bind(int index, const std::optional<T> &value) {
    return value ? bind(index, *value) : sqlite3_bind_null(handle, index);
  }

  sqlite3_stmt *handle = nullptr;
  int status;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_DATABASE_STATEMENT_H
