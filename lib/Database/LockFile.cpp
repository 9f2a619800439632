//===- LockFile.cpp - A lock that spans hosts -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "LockFile.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <linux/magic.h>
#include <random>
#include <sys/statfs.h>
#include <unistd.h>

using namespace autosched;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

static constexpr auto kHeartbeat = 1s;
static constexpr auto kSilenceOfTheDead = 10s;

bool autosched::isOnLocalDisk(const std::string &path) {
  constexpr uint32_t zfsMagic = 0x2fc12fc1;
  struct statfs system = {};
  if (statfs(path.c_str(), &system) != 0)
    statfs(std::filesystem::path(path).parent_path().c_str(), &system);
  return llvm::is_contained<uint32_t>(
      {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC, BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
       zfsMagic, TMPFS_MAGIC, OVERLAYFS_SUPER_MAGIC},
      uint32_t(system.f_type));
}

/// Opens the file anew, which makes a network file system ask its server.
static std::string readLine(const std::string &path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

static bool writeLine(int descriptor, const std::string &line) {
  return pwrite(descriptor, line.data(), line.size(), 0) >= 0 &&
         fsync(descriptor) == 0;
}

llvm::ErrorOr<std::unique_ptr<LockFile>>
LockFile::acquire(const std::string &path, std::chrono::milliseconds patience) {
  // Only this host's clock is used, since those of others may differ.
  Clock::time_point start = Clock::now(), lastChange = start;
  std::string lastLine;
  std::random_device random;
  while (true) {
    int descriptor =
        open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST)
      return llvm::errnoAsErrorCode();
    if (descriptor >= 0) {
      std::string token = llvm::formatv("{0:x-8}{1:x-8} ", random(), random());
      if (writeLine(descriptor, token))
        return std::unique_ptr<LockFile>(new LockFile(path, descriptor, token));
      std::error_code code = llvm::errnoAsErrorCode();
      close(descriptor);
      unlink(path.c_str());
      return code;
    }
    Clock::time_point now = Clock::now();
    if (now - start > patience)
      return std::make_error_code(std::errc::timed_out);
    if (std::string line = readLine(path); line != lastLine) {
      lastLine = line;
      lastChange = now;
    } else if (now - lastChange > kSilenceOfTheDead) {
      unlink(path.c_str());
      lastChange = now;
    }
    std::this_thread::sleep_for(1ms * (1 + random() % 20));
  }
}

LockFile::LockFile(std::string path, int descriptor, std::string token)
    : path(std::move(path)), descriptor(descriptor), token(std::move(token)),
      heart([this, released = release.get_future()] {
        for (int beats = 0;
             released.wait_for(kHeartbeat) == std::future_status::timeout;)
          writeLine(this->descriptor, this->token + std::to_string(++beats));
      }) {}

bool LockFile::isHeld() const { return readLine(path).starts_with(token); }

LockFile::~LockFile() {
  release.set_value();
  heart.join();
  close(descriptor);
  if (isHeld())
    unlink(path.c_str());
}
