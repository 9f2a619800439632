//===- Neighbours.h - The best schedules of similar tasks -------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SEARCH_NEIGHBOURS_H
#define AUTOSCHED_LIB_SEARCH_NEIGHBOURS_H

#include "autosched/Database/Database.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <mutex>

namespace autosched {

/// Describes `task` by its root op.
StoredTask describeTask(mlir::func::FuncOp task);

/// The best timed schedule of each task, from the database and from this run.
/// Tasks are neighbours if their root ops are of one kind and of similar
/// extents. Any thread may use it.
class Neighbours {
public:
  struct Winner {
    StoredTask task;
    TrialRecord record;
  };

  /// Reads the winners on `device` that are nearest to each of `tasks`.
  llvm::Error load(Database &database, llvm::StringRef device,
                   llvm::ArrayRef<StoredTask> tasks);

  void setWinner(const StoredTask &task, const TrialRecord &record);

  /// The winners of a few other tasks, nearest first.
  std::vector<Winner> find(const StoredTask &task);

private:
  std::mutex mutex;
  std::map<std::string, Winner> winnerOfTask;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SEARCH_NEIGHBOURS_H
