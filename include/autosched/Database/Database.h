//===- Database.h - The tuning database -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DATABASE_DATABASE_H
#define AUTOSCHED_DATABASE_DATABASE_H

#include "autosched/Database/TrialSummary.h"
#include "llvm/Support/Error.h"

#include <chrono>
#include <memory>
#include <vector>

struct sqlite3;

namespace autosched {

class LockFile;
class Statement;

/// Says whose trials are meant.
struct TrialKey {
  /// The task's structural key, which ignores its name.
  std::string task;
  /// The device's identity, which ignores overridden limits.
  std::string device;
};

/// Moments are UTC, as in 2026-01-31T23:59:59.999Z.
using Moment = std::string;
Moment printMoment(std::chrono::milliseconds sinceEpoch);
Moment getCurrentMoment();

struct StoredTrial {
  TrialKey key;
  /// Only for those who read the file.
  std::string taskName;
  TrialRecord record;
  Moment endedAt;
};

/// What tells whether one task's schedules may suit another.
struct StoredTask {
  std::string key;
  std::string name;
  /// The iterator types and element types of its root op.
  std::string kind;
  /// Of that op's loops.
  std::vector<int64_t> extents;
};

/// The start of a search.
struct StoredRun {
  std::string device;
  /// How often the program calls each task, by key.
  std::map<std::string, int64_t> weights;
  Moment startedAt;
};

/// An SQLite file of trials. Processes may share one, also over a network
/// file system; threads may not.
class Database {
public:
  static constexpr int kVersion = 2;

  enum class Access { Read, ReadWrite };

  /// Opens `path`, which `ReadWrite` creates if it is missing or empty. A file
  /// that is not a whole tuning database of this version, or lacks the access
  /// asked for, is refused and left as it is.
  static llvm::Expected<std::unique_ptr<Database>> open(llvm::StringRef path,
                                                        Access access);
  Database(const Database &) = delete;
  Database &operator=(const Database &) = delete;
  ~Database();

  // Readers leave out the rows that are malformed.

  /// Every key that has a trial.
  llvm::Expected<std::vector<TrialKey>> getKeys();
  /// Oldest first.
  llvm::Expected<std::vector<StoredTrial>> getTrials(const TrialKey &key);
  llvm::Expected<TrialSummary> summarize(const TrialKey &key);
  /// What the task was called at its newest trial.
  llvm::Expected<std::string> getTaskName(const TrialKey &key);
  /// All tasks, or those that have a trial on `device`.
  llvm::Expected<std::vector<StoredTask>>
  getTasks(std::optional<llvm::StringRef> device = std::nullopt);
  /// Oldest first.
  llvm::Expected<std::vector<StoredRun>> getRuns();

  // Writers are for use in a transaction, and skip what is there already.

  /// Returns whether the trial was new.
  llvm::Expected<bool> addTrial(const StoredTrial &trial);
  llvm::Error addTask(const StoredTask &task);
  llvm::Error addRun(const StoredRun &run);

  /// Keeps all that `write` stores or, if it fails, nothing, and waits for the
  /// disk. Other writers wait meanwhile.
  llvm::Error inTransaction(llvm::function_ref<llvm::Error()> write);

private:
  Database(llvm::StringRef path, Access access);

  /// All use of `connection` goes through this.
  llvm::Error withConnection(llvm::function_ref<llvm::Error()> work);
  llvm::Error connect(bool mayWrite);
  llvm::Error checkFormat();
  llvm::Error prepareForWriting();
  /// Runs `sql` with `values` for its parameters, and visits each row.
  template <typename... Values>
  llvm::Error query(llvm::function_ref<void(Statement &)> visit,
                    const char *sql, const Values &...values);
  llvm::Error execute(const char *sql);
  llvm::Error makeError(const llvm::Twine &problem) const;
  llvm::Error makeSqliteError() const;

  /// As the user gave it, and without links.
  std::string path, realPath;
  Access access;
  bool mayCreate;
  bool isEmpty = true;
  sqlite3 *connection = nullptr;
  std::unique_ptr<LockFile> lock;
};

} // namespace autosched

#endif // AUTOSCHED_DATABASE_DATABASE_H
