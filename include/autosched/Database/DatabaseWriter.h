//===- DatabaseWriter.h - Stores rows in the background -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DATABASE_DATABASEWRITER_H
#define AUTOSCHED_DATABASE_DATABASEWRITER_H

#include "autosched/Database/Database.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace autosched {

/// Commits writes in batches on a thread of its own, so that a search waits
/// neither for the disk nor for a lock. A batch that fails is tried again.
class DatabaseWriter {
public:
  using Write = std::function<llvm::Error(Database &)>;
  using Reporter = std::function<void(const std::string &)>;

  /// From the first write on, nothing else may use `database`. `report` hears
  /// when writing begins to fail.
  DatabaseWriter(Database &database, Reporter report);
  ~DatabaseWriter() { llvm::consumeError(finish()); }

  /// Any thread may call it.
  void add(Write write);
  /// Waits for the writes, and fails if some could not be made.
  llvm::Error finish();

private:
  void run();

  Database &database;
  Reporter report;
  /// Why the last batch failed; empty if it did not.
  std::string problem;

  /// Guards the next two.
  std::mutex mutex;
  std::deque<Write> pending;
  bool isFinishing = false;
  std::condition_variable hasChanged;
  std::thread thread{[this] { run(); }};
};

} // namespace autosched

#endif // AUTOSCHED_DATABASE_DATABASEWRITER_H
