//===- Database.cpp - The tuning database ---------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/Database.h"
#include "Statement.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace autosched;
using namespace llvm;

/// "ASch", which tells our files from other SQLite databases.
static constexpr int kApplicationId = 0x41536368;
static constexpr int kBusyTimeoutMs = 30'000;

static constexpr const char *kSchema = R"sql(
  CREATE TABLE trials (
    id         INTEGER PRIMARY KEY,
    task       TEXT NOT NULL,
    device     TEXT NOT NULL,
    task_name  TEXT NOT NULL,
    sketch     TEXT NOT NULL,
    decisions  TEXT NOT NULL,
    sequence   TEXT NOT NULL,
    code_hash  TEXT NOT NULL,
    numerics   TEXT NOT NULL,
    runtime    TEXT NOT NULL,
    limits     TEXT NOT NULL,
    source     TEXT NOT NULL,
    latency_us REAL,
    failure    TEXT,
    message    TEXT,
    retiming   INTEGER NOT NULL,
    ended_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now'))
  );
  CREATE INDEX trials_by_key ON trials (task, device);
)sql";

Expected<std::unique_ptr<Database>> Database::open(StringRef path,
                                                   Access access) {
  std::unique_ptr<Database> database(new Database(path));
  if (Error error = database->connect(access))
    return error;
  if (Error error = database->checkFormat())
    return error;
  if (access == Access::ReadWrite)
    if (Error error = database->prepareForWriting())
      return error;
  return database;
}

Database::~Database() {
  // At rest the database is one file, which can be read where nothing can be
  // written. While another process has it open, this fails and is left to it.
  if (isWriting) {
    sqlite3_busy_timeout(connection, 0);
    consumeError(execute("PRAGMA journal_mode = DELETE"));
  }
  sqlite3_close(connection);
}

Error Database::connect(Access access) {
  sys::fs::file_status status;
  if (!sys::fs::status(path, status)) {
    if (!sys::fs::is_regular_file(status))
      return makeError("is not a regular file");
    // The mode counts even for a user who could ignore it.
    bool isWritable =
        (status.permissions() & sys::fs::all_write) && sys::fs::can_write(path);
    if (access == Access::ReadWrite && !isWritable)
      return makeError("is read-only; only trials=0 can use it");
    // SQLite takes a file of one byte for an empty one, and overwrites it.
    if (status.getSize() == 1)
      return makeError("is not a tuning database");
  }

  // To SQLite, ":memory:" and "file:x" are not file names.
  SmallString<128> absolutePath(path);
  if (std::error_code code = sys::fs::make_absolute(absolutePath))
    return makeError("cannot be opened: " + code.message());
  int flags = access == Access::Read
                  ? SQLITE_OPEN_READONLY
                  : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(absolutePath.c_str(), &connection, flags, nullptr) !=
      SQLITE_OK) {
    std::error_code code(sqlite3_system_errno(connection),
                         std::generic_category());
    return makeError("cannot be opened: " + code.message());
  }
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
  return Error::success();
}

Error Database::checkFormat() {
  Statement header(connection,
                   "SELECT application_id, user_version, "
                   "(SELECT count(*) FROM sqlite_schema) "
                   "FROM pragma_application_id, pragma_user_version");
  if (!header.step())
    return makeSqliteError();
  int64_t applicationId = header.getInteger(0);
  int64_t version = header.getInteger(1);
  hasSchema = applicationId != 0 || version != 0 || header.getInteger(2) != 0;
  if (hasSchema && applicationId != kApplicationId)
    return makeError("is not a tuning database");
  if (version > kVersion)
    return makeError(
        formatv("has format version {0}, but this autosched reads only up to "
                "version {1}",
                version, kVersion));
  return Error::success();
}

Error Database::prepareForWriting() {
  if (Error error = execute("BEGIN IMMEDIATE"))
    return error;
  // Another process may have made the tables in the meantime.
  if (Error error = checkFormat())
    return error;
  // Writing the header also proves that the folder can take a journal.
  std::string setup =
      formatv("{0} PRAGMA application_id = {1}; PRAGMA user_version = {2}; "
              "COMMIT",
              hasSchema ? "" : kSchema, kApplicationId, kVersion);
  if (Error error = execute(setup.c_str()))
    return error;
  hasSchema = isWriting = true;

  // With a write-ahead log, storing a trial does not wait for the disk. Where
  // there can be none, it is only slower.
  consumeError(
      execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"));
  return Error::success();
}

static std::optional<TrialRecord> readRecord(Statement &row) {
  TrialRecord record;
  record.sketch = row.getText(0);
  auto decisions = json::parse<std::map<std::string, int64_t>>(row.getText(1));
  if (!decisions) {
    consumeError(decisions.takeError());
    return std::nullopt;
  }
  record.decisions = std::move(*decisions);
  record.sequence = row.getText(2);
  record.codeHash = row.getText(3);
  record.numerics = row.getText(4);
  record.runtime = row.getText(5);
  std::optional<TimeSource> source = parseTimeSource(row.getText(6));
  if (!source)
    return std::nullopt;
  record.source = *source;
  record.latencyUs = row.getReal(7);
  if (!row.isNull(8)) {
    std::optional<FailureKind> kind = parseFailureKind(row.getText(8));
    if (!kind)
      return std::nullopt;
    record.failure = TrialFailure{*kind, row.getText(9).str()};
  } else if (!std::isfinite(record.latencyUs) || record.latencyUs <= 0) {
    return std::nullopt;
  }
  record.isRetiming = row.getInteger(10) != 0;
  record.limits = row.getText(11);
  return record;
}

Expected<std::vector<TrialRecord>> Database::getTrials(const TrialKey &key) {
  std::vector<TrialRecord> records;
  if (!hasSchema)
    return records;
  Statement rows(connection,
                 "SELECT sketch, decisions, sequence, code_hash, numerics, "
                 "runtime, source, latency_us, failure, message, retiming, "
                 "limits "
                 "FROM trials WHERE task = ? AND device = ? ORDER BY id",
                 key.task, key.device);
  while (rows.step())
    if (std::optional<TrialRecord> record = readRecord(rows))
      records.push_back(std::move(*record));
  if (!rows.isDone())
    return makeSqliteError();
  return records;
}

Error Database::addTrial(const TrialKey &key, StringRef taskName,
                         const TrialRecord &record) {
  json::Object knobs;
  for (const auto &[name, value] : record.decisions)
    knobs[name] = value;
  std::string decisions = formatv("{0}", json::Value(std::move(knobs)));
  std::optional<double> latencyUs;
  std::optional<StringRef> failure, message;
  if (record.failure) {
    failure = stringify(record.failure->kind);
    message = record.failure->message;
  } else {
    latencyUs = record.latencyUs;
  }
  Statement insert(
      connection,
      "INSERT INTO trials (task, device, task_name, sketch, decisions, "
      "sequence, code_hash, numerics, runtime, source, latency_us, failure, "
      "message, retiming, limits) "
      "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
      key.task, key.device, taskName, record.sketch, decisions, record.sequence,
      record.codeHash, record.numerics, record.runtime,
      stringify(record.source), latencyUs, failure, message, record.isRetiming,
      record.limits);
  insert.step();
  return insert.isDone() ? Error::success() : makeSqliteError();
}

Error Database::execute(const char *sql) {
  if (sqlite3_exec(connection, sql, nullptr, nullptr, nullptr) != SQLITE_OK)
    return makeSqliteError();
  return Error::success();
}

Error Database::makeError(const Twine &problem) const {
  return createStringError("db '" + path + "' " + problem);
}

Error Database::makeSqliteError() const {
  if (sqlite3_errcode(connection) == SQLITE_NOTADB)
    return makeError("is not a tuning database");
  return makeError(Twine("cannot be used: ") + sqlite3_errmsg(connection));
}
