find_package(SQLite3 REQUIRED)

autosched_library(AutoschedDatabase
  Database.cpp
  DatabaseWriter.cpp
  LockFile.cpp
  Record.cpp
  Rows.cpp
  TrialSummary.cpp

  LINK
  AutoschedLLVM
  SQLite::SQLite3
  Threads::Threads
)
