//===- Database.h - The tuning database -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DATABASE_DATABASE_H
#define AUTOSCHED_DATABASE_DATABASE_H

#include "autosched/Database/Record.h"
#include "llvm/Support/Error.h"

#include <memory>
#include <vector>

struct sqlite3;

namespace autosched {

/// Says whose trials are meant.
struct TrialKey {
  /// The task's structural key, which ignores its name.
  std::string task;
  /// The device's identity, which ignores overridden limits.
  std::string device;
};

/// An SQLite file of trials. Processes may share one; threads may not.
class Database {
public:
  static constexpr int kVersion = 1;

  enum class Access { Read, ReadWrite };

  /// Opens `path`, which `ReadWrite` creates if need be. A file that is not a
  /// tuning database, is newer than this program or lacks the access asked for
  /// is refused and left as it is.
  static llvm::Expected<std::unique_ptr<Database>> open(llvm::StringRef path,
                                                        Access access);
  Database(const Database &) = delete;
  Database &operator=(const Database &) = delete;
  ~Database();

  /// Returns the trials of `key`, oldest first, less any that are malformed.
  llvm::Expected<std::vector<TrialRecord>> getTrials(const TrialKey &key);

  /// Stores a trial, so that it outlives the process. `taskName` is only for
  /// those who read the file.
  llvm::Error addTrial(const TrialKey &key, llvm::StringRef taskName,
                       const TrialRecord &record);

private:
  explicit Database(llvm::StringRef path) : path(path) {}

  llvm::Error connect(Access access);
  llvm::Error checkFormat();
  llvm::Error prepareForWriting();
  llvm::Error execute(const char *sql);
  llvm::Error makeError(const llvm::Twine &problem) const;
  llvm::Error makeSqliteError() const;

  std::string path;
  sqlite3 *connection = nullptr;
  bool hasSchema = false;
  bool isWriting = false;
};

} // namespace autosched

#endif // AUTOSCHED_DATABASE_DATABASE_H
