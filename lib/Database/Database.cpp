//===- Database.cpp - Opens, checks and upgrades a database ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Database/Database.h"
#include "LockFile.h"
#include "Statement.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/Support/Chrono.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

#include <fcntl.h>
#include <sys/stat.h>

using namespace autosched;
using namespace llvm;

/// "ASch", which tells our files from other SQLite databases.
static constexpr int kApplicationId = 0x41536368;
static constexpr int kBusyTimeoutMs = 30'000;
static constexpr const char *kDamaged = "is cut short or damaged";
static constexpr const char *kGone = "has been moved or deleted";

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
    ended_at   TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ', 'now')),
    winner     INTEGER NOT NULL DEFAULT 0
  );
  CREATE INDEX trials_by_key ON trials (task, device, ended_at);
  CREATE TABLE tasks (
    task    TEXT PRIMARY KEY,
    name    TEXT NOT NULL,
    kind    TEXT NOT NULL,
    extents TEXT NOT NULL
  );
  CREATE TABLE runs (
    device     TEXT NOT NULL,
    weights    TEXT NOT NULL,
    started_at TEXT NOT NULL,
    UNIQUE (started_at, device, weights)
  );
)sql";

Moment autosched::printMoment(std::chrono::milliseconds sinceEpoch) {
  return formatv("{0:%FT%T}.{1:d3}Z", sys::toUtcTime(sinceEpoch.count() / 1000),
                 sinceEpoch.count() % 1000);
}

Moment autosched::getCurrentMoment() {
  return printMoment(std::chrono::duration_cast<std::chrono::milliseconds>(
      std::chrono::system_clock::now().time_since_epoch()));
}

Database::Database(StringRef path, Access access)
    : path(path), access(access), mayCreate(access == Access::ReadWrite) {
  // To SQLite, ":memory:" and "file:x" are not file names.
  SmallString<128> absolute;
  if (sys::fs::real_path(path, absolute))
    std::ignore = sys::fs::make_absolute(absolute = path);
  realPath = absolute.str();
}

Database::~Database() { sqlite3_close(connection); }

Expected<std::unique_ptr<Database>> Database::open(StringRef path,
                                                   Access access) {
  std::unique_ptr<Database> database(new Database(path, access));
  if (Error error = database->withConnection([&] {
        return database->mayCreate ? database->prepareForWriting()
                                   : Error::success();
      }))
    return error;
  database->mayCreate = false;
  return database;
}

Error Database::withConnection(function_ref<Error()> work) {
  if (connection)
    return work();
  if (isOnLocalDisk(realPath)) {
    Error error = connect(/*mayWrite=*/true);
    return error ? std::move(error) : work();
  }

  // Many mounts keep SQLite's locks to one host, and see what another has
  // written only when they open a file. So hosts take turns, and open it anew.
  auto acquired = LockFile::acquire(realPath + "-lock",
                                    std::chrono::milliseconds(kBusyTimeoutMs));
  if (acquired)
    lock = std::move(*acquired);
  else if (acquired.getError() == std::errc::timed_out)
    return makeError("cannot be used: database is locked");
  else if (access == Access::ReadWrite)
    return makeError("cannot be opened: " + acquired.getError().message());
  struct statx refreshed;
  statx(AT_FDCWD, realPath.c_str(), AT_STATX_FORCE_SYNC, STATX_SIZE,
        &refreshed);
  Error error = connect(/*mayWrite=*/lock != nullptr);
  if (!error)
    error = work();
  sqlite3_close(std::exchange(connection, nullptr));
  lock.reset();
  return error;
}

Error Database::connect(bool mayWrite) {
  if (sys::fs::file_status status; !sys::fs::status(realPath, status)) {
    if (!sys::fs::is_regular_file(status))
      return makeError("is not a regular file");
    // The mode counts even for a user who could ignore it.
    mayWrite &= (status.permissions() & sys::fs::all_write) &&
                sys::fs::can_write(realPath);
    if (access == Access::ReadWrite && !mayWrite)
      return makeError("is read-only; only trials=0 can use it");
    // SQLite takes a file of one byte for an empty one, and overwrites it.
    if (status.getSize() == 1)
      return makeError("is not a tuning database");
  } else if (access == Access::ReadWrite && !mayCreate) {
    return makeError(kGone);
  }

  // A reader too must be able to roll back what a killed writer has begun.
  int flags = mayWrite ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY;
  if (mayCreate)
    flags |= SQLITE_OPEN_CREATE;
  if (sqlite3_open_v2(realPath.c_str(), &connection, flags, nullptr) !=
      SQLITE_OK) {
    std::error_code code(sqlite3_system_errno(connection),
                         std::generic_category());
    return makeError("cannot be opened: " + code.message());
  }
  sqlite3_busy_timeout(connection, kBusyTimeoutMs);
  if (Error error = checkFormat())
    return error;
  if (isEmpty && !mayCreate)
    return makeError("is empty");
  if (access == Access::Read)
    return execute("PRAGMA query_only = ON");
  // A write-ahead log would keep finished trials out of the file itself, and
  // its shared memory does not span hosts. SQLite cannot end one that another
  // connection has open, and does not wait: then a checkpoint follows each
  // commit.
  if (sqlite3_exec(connection, "PRAGMA journal_mode = DELETE", nullptr, nullptr,
                   nullptr) != SQLITE_OK &&
      sqlite3_errcode(connection) != SQLITE_BUSY)
    return makeSqliteError();
  // Without spills, the file changes only while a transaction commits.
  return execute("PRAGMA wal_autocheckpoint = 1; PRAGMA synchronous = FULL; "
                 "PRAGMA cache_spill = OFF");
}

Error Database::checkFormat() {
  Statement header(
      connection,
      "SELECT application_id, user_version, page_size, "
      "(SELECT count(*) FROM sqlite_schema) "
      "FROM pragma_application_id, pragma_user_version, pragma_page_size");
  if (!header.step())
    return makeSqliteError();
  int64_t applicationId = header.getInteger(0), version = header.getInteger(1);
  isEmpty = applicationId == 0 && version == 0 && header.getInteger(3) == 0;
  if (!isEmpty && applicationId != kApplicationId)
    return makeError("is not a tuning database");
  if (!isEmpty && version != kVersion)
    return makeError(formatv(
        "has format version {0}, but this autosched reads only version {1}",
        version, kVersion));
  // SQLite misses whole pages only, and fills the rest of a cut one with zeros.
  // No one is writing, since `header` still holds its lock.
  if (uint64_t size = 0;
      !sys::fs::file_size(realPath, size) && size % header.getInteger(2) != 0)
    return makeError(kDamaged);
  return Error::success();
}

Error Database::prepareForWriting() {
  return inTransaction([&]() -> Error {
    // Another process may have made the tables in the meantime.
    if (Error error = checkFormat())
      return error;
    // Writing the header also proves that the folder can take a journal.
    std::string setup =
        formatv("{0} PRAGMA application_id = {1}; PRAGMA user_version = {2}",
                isEmpty ? kSchema : "", kApplicationId, kVersion);
    return execute(setup.c_str());
  });
}

Error Database::inTransaction(function_ref<Error()> write) {
  return withConnection([&]() -> Error {
    if (Error error = execute("BEGIN IMMEDIATE"))
      return error;
    Error error = write();
    if (!error)
      error = lock && !lock->isHeld()
                  ? makeError("was taken over while this process stood still")
                  : execute("COMMIT");
    if (error)
      consumeError(execute("ROLLBACK"));
    return error;
  });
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
  if (sqlite3_errcode(connection) == SQLITE_CORRUPT)
    return makeError(kDamaged);
  if (sqlite3_extended_errcode(connection) == SQLITE_READONLY_DBMOVED)
    return makeError(kGone);
  return makeError(Twine("cannot be used: ") + sqlite3_errmsg(connection));
}
