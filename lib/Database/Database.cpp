//===- Database.cpp - Opens, checks and upgrades a database ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/Database.h"
#include "Statement.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

using namespace autosched;
using namespace llvm;

/// "ASch", which tells our files from other SQLite databases.
static constexpr int kApplicationId = 0x41536368;
static constexpr int kBusyTimeoutMs = 30'000;

/// Here and below, {0} is "TEMP" or nothing.
static constexpr const char *kTrials = R"sql(
  CREATE {0} TABLE trials (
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
    ended_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    winner     INTEGER NOT NULL DEFAULT 0
  );
)sql";

/// Version 1 chose the fastest of the schedules that it had timed again.
static constexpr const char *kTrialsFromVersion1 = R"sql(
  ALTER TABLE trials ADD COLUMN winner INTEGER NOT NULL DEFAULT 0;
  UPDATE trials SET winner = 1 WHERE retiming;
  DROP INDEX IF EXISTS trials_by_key;
)sql";

static constexpr const char *kIndex =
    "CREATE INDEX trials_by_key ON trials (task, device, ended_at);";

static constexpr const char *kTasksAndRuns = R"sql(
  CREATE {0} TABLE tasks (
    task    TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    kind    TEXT NOT NULL,
    extents TEXT NOT NULL
  );
  CREATE {0} TABLE runs (
    device     TEXT NOT NULL,
    weights    TEXT NOT NULL,
    started_at TEXT NOT NULL,
    UNIQUE (started_at, device, weights)
  );
)sql";

Expected<std::unique_ptr<Database>> Database::open(StringRef path,
                                                   Access access) {
  std::unique_ptr<Database> database(new Database(path));
  if (Error error = database->connect(access))
    return error;
  if (Error error = database->checkFormat())
    return error;
  if (Error error = access == Access::ReadWrite ? database->prepareForWriting()
                                                : database->prepareForReading())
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
  version = header.getInteger(1);
  bool isEmpty =
      applicationId == 0 && version == 0 && header.getInteger(2) == 0;
  if (!isEmpty && (applicationId != kApplicationId || version < 1))
    return makeError("is not a tuning database");
  if (version > kVersion)
    return makeError(
        formatv("has format version {0}, but this autosched reads only up to "
                "version {1}",
                version, kVersion));
  return Error::success();
}

Error Database::prepareForWriting() {
  Error error = inTransaction([&]() -> Error {
    // Another process may have made the tables in the meantime.
    if (Error error = checkFormat())
      return error;
    std::string setup;
    if (version < kVersion)
      setup =
          (version == 0 ? formatv(kTrials, "").str() : kTrialsFromVersion1) +
          formatv(kTasksAndRuns, "").str() + kIndex;
    // Writing the header also proves that the folder can take a journal.
    setup += formatv("PRAGMA application_id = {0}; PRAGMA user_version = {1}",
                     kApplicationId, kVersion);
    return execute(setup.c_str());
  });
  if (error)
    return error;
  isWriting = true;

  // With a write-ahead log, storing a trial does not wait for the disk. Where
  // there can be none, it is only slower.
  consumeError(
      execute("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL"));
  return Error::success();
}

Error Database::prepareForReading() {
  if (version == kVersion)
    return Error::success();
  // Temporary tables hide the file's own, and need no permission to write.
  std::string setup = "PRAGMA temp_store = MEMORY;";
  setup += formatv(kTasksAndRuns, "TEMP");
  setup += version == 0 ? formatv(kTrials, "TEMP").str()
                        : "CREATE TEMP VIEW trials AS "
                          "SELECT *, retiming AS winner FROM main.trials";
  return execute(setup.c_str());
}

Error Database::inTransaction(function_ref<Error()> write) {
  if (Error error = execute("BEGIN IMMEDIATE"))
    return error;
  Error error = write();
  if (!error)
    error = execute("COMMIT");
  if (error)
    consumeError(execute("ROLLBACK"));
  return error;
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
