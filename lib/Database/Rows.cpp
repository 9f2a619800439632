//===- Rows.cpp - Reads and writes the rows of a database -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Statement.h"
#include "autosched/Database/Database.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace autosched;
using namespace llvm;

using Counts = std::map<std::string, int64_t>;

static std::string printCounts(const Counts &counts) {
  json::Object object;
  for (const auto &[name, value] : counts)
    object[name] = value;
  return formatv("{0}", json::Value(std::move(object)));
}

template <typename T>
static bool parseJson(StringRef text, T &value) {
  return !errorToBool(json::parse<T>(text).moveInto(value));
}

#define TRIAL_COLUMNS                                                          \
  "task, device, task_name, sketch, decisions, sequence, code_hash, "          \
  "numerics, runtime, limits, source, latency_us, failure, message, "          \
  "retiming, winner, ended_at"

static std::optional<StoredTrial> readTrial(Statement &row) {
  StoredTrial trial{{row.getText(0).str(), row.getText(1).str()},
                    row.getText(2).str()};
  TrialRecord &record = trial.record;
  record.sketch = row.getText(3);
  std::optional<TimeSource> source = parseTimeSource(row.getText(10));
  if (!source || !parseJson(row.getText(4), record.decisions))
    return std::nullopt;
  record.sequence = row.getText(5);
  record.codeHash = row.getText(6);
  record.numerics = row.getText(7);
  record.runtime = row.getText(8);
  record.limits = row.getText(9);
  record.source = *source;
  record.latencyUs = row.getReal(11);
  if (!row.isNull(12)) {
    std::optional<TrialFailureKind> kind = parseFailureKind(row.getText(12));
    if (!kind)
      return std::nullopt;
    record.failure = TrialFailure{*kind, row.getText(13).str()};
  } else if (!std::isfinite(record.latencyUs) || record.latencyUs <= 0) {
    return std::nullopt;
  }
  record.isRetiming = row.getInteger(14) != 0;
  record.isWinner = row.getInteger(15) != 0;
  trial.endedAt = row.getText(16);
  return trial;
}

template <typename... Values>
Error Database::query(function_ref<void(Statement &)> visit, const char *sql,
                      const Values &...values) {
  return withConnection([&] {
    Statement rows(connection, sql, values...);
    while (rows.step())
      visit(rows);
    return rows.isDone() ? Error::success() : makeSqliteError();
  });
}

static void ignoreRow(Statement &) {}

Expected<std::vector<TrialKey>> Database::getKeys() {
  std::vector<TrialKey> keys;
  auto visit = [&](Statement &row) {
    keys.push_back({row.getText(0).str(), row.getText(1).str()});
  };
  if (Error error = query(visit, "SELECT DISTINCT task, device FROM trials "
                                 "ORDER BY task, device"))
    return error;
  return keys;
}

Expected<std::vector<StoredTrial>> Database::getTrials(const TrialKey &key) {
  std::vector<StoredTrial> trials;
  auto visit = [&](Statement &row) {
    if (std::optional<StoredTrial> trial = readTrial(row))
      trials.push_back(std::move(*trial));
  };
  if (Error error = query(visit,
                          "SELECT " TRIAL_COLUMNS " FROM trials "
                          "WHERE task = ? AND device = ? ORDER BY ended_at, id",
                          key.task, key.device))
    return error;
  return trials;
}

Expected<TrialSummary> Database::summarize(const TrialKey &key) {
  Expected<std::vector<StoredTrial>> trials = getTrials(key);
  if (!trials)
    return trials.takeError();
  TrialSummary summary;
  for (StoredTrial &trial : *trials)
    summary.add(std::move(trial.record));
  return summary;
}

Expected<std::string> Database::getTaskName(const TrialKey &key) {
  std::string name;
  if (Error error =
          query([&](Statement &row) { name = row.getText(0); },
                "SELECT task_name FROM trials WHERE task = ? AND device = ? "
                "ORDER BY ended_at DESC LIMIT 1",
                key.task, key.device))
    return error;
  return name;
}

Expected<bool> Database::addTrial(const StoredTrial &trial) {
  const TrialRecord &record = trial.record;
  std::optional<double> latencyUs;
  std::optional<StringRef> failure, message;
  if (record.failure) {
    failure = stringify(record.failure->kind);
    message = record.failure->message;
  } else {
    latencyUs = record.latencyUs;
  }
  assert(connection && "trials are added in a transaction");
  if (Error error = query(
          ignoreRow,
          "INSERT INTO trials (" TRIAL_COLUMNS ") "
          "SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, "
          "?15, ?16, ?17 "
          "WHERE NOT EXISTS (SELECT 1 FROM trials WHERE task = ?1 AND device = "
          "?2 "
          "AND ended_at = ?17 AND sketch = ?4 AND decisions = ?5 "
          "AND numerics = ?8 AND source = ?11 AND retiming = ?15 AND winner = "
          "?16)",
          trial.key.task, trial.key.device, trial.taskName, record.sketch,
          printCounts(record.decisions), record.sequence, record.codeHash,
          record.numerics, record.runtime, record.limits,
          stringify(record.source), latencyUs, failure, message,
          record.isRetiming, record.isWinner, trial.endedAt))
    return error;
  return sqlite3_changes(connection) > 0;
}

Expected<std::vector<StoredTask>>
Database::getTasks(std::optional<StringRef> device) {
  std::vector<StoredTask> tasks;
  auto visit = [&](Statement &row) {
    if (StoredTask task{row.getText(0).str(), row.getText(1).str(),
                        row.getText(2).str()};
        parseJson(row.getText(3), task.extents))
      tasks.push_back(std::move(task));
  };
  if (Error error = query(visit,
                          "SELECT task, name, kind, extents FROM tasks "
                          "WHERE ?1 IS NULL OR EXISTS (SELECT 1 FROM trials "
                          "WHERE trials.task = tasks.task AND device = ?1) "
                          "ORDER BY task",
                          device))
    return error;
  return tasks;
}

Error Database::addTask(const StoredTask &task) {
  return query(ignoreRow, "INSERT OR IGNORE INTO tasks VALUES (?, ?, ?, ?)",
               task.key, task.name, task.kind,
               formatv("{0}", json::Value(task.extents)).str());
}

Expected<std::vector<StoredRun>> Database::getRuns() {
  std::vector<StoredRun> runs;
  auto visit = [&](Statement &row) {
    if (StoredRun run{row.getText(0).str(), {}, row.getText(2).str()};
        parseJson(row.getText(1), run.weights))
      runs.push_back(std::move(run));
  };
  if (Error error = query(visit, "SELECT device, weights, started_at FROM runs "
                                 "ORDER BY started_at"))
    return error;
  return runs;
}

Error Database::addRun(const StoredRun &run) {
  return query(ignoreRow, "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)",
               run.device, printCounts(run.weights), run.startedAt);
}
