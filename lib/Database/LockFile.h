//===- LockFile.h - A lock that spans hosts -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_DATABASE_LOCKFILE_H
#define AUTOSCHED_LIB_DATABASE_LOCKFILE_H

#include "llvm/Support/ErrorOr.h"

#include <chrono>
#include <future>
#include <memory>
#include <string>
#include <thread>

namespace autosched {

/// Whether only this kernel uses the file system of `path`, so that its `fcntl`
/// locks and its cache can be trusted.
bool isOnLocalDisk(const std::string &path);

/// A lock that needs no more of a file system than that one process alone can
/// create a file. The holder keeps changing the file, and one that has stopped
/// is taken to be dead.
class LockFile {
public:
  /// Fails with `timed_out` if others hold it for all of `patience`.
  static llvm::ErrorOr<std::unique_ptr<LockFile>>
  acquire(const std::string &path, std::chrono::milliseconds patience);
  ~LockFile();

  /// False if this process stood still for so long that it was taken for dead.
  bool isHeld() const;

private:
  LockFile(std::string path, int descriptor, std::string token);

  std::string path;
  int descriptor;
  std::string token;
  std::promise<void> release;
  std::thread heart;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_DATABASE_LOCKFILE_H
