//===- FullDisk.cpp - Preloaded, it makes a disk fill up ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Once a process has written FULL_DISK_BYTES to files under the folder
// FULL_DISK, its further writes there fail.
//
//===----------------------------------------------------------------------===//

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <filesystem>
#include <unistd.h>

/// Shortens `size` to what fits, and returns whether anything does.
static bool makeRoom(int descriptor, size_t &size) {
  static std::atomic<size_t> written = 0;
  const char *folder = std::getenv("FULL_DISK");
  const char *bytes = std::getenv("FULL_DISK_BYTES");
  std::error_code ignored;
  if (!folder || !bytes ||
      !std::filesystem::read_symlink(
           "/proc/self/fd/" + std::to_string(descriptor), ignored)
           .string()
           .starts_with(folder))
    return true;
  size_t room = std::stoul(bytes), used = written.fetch_add(size);
  if (used >= room) {
    errno = ENOSPC;
    return false;
  }
  size = std::min(size, room - used);
  return true;
}

#define NEXT(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

extern "C" {
ssize_t write(int descriptor, const void *data, size_t size) {
  return makeRoom(descriptor, size) ? NEXT(write)(descriptor, data, size) : -1;
}

/// The C library does not write through the function above.
size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
  size_t bytes = size * count;
  if (bytes == 0 || !makeRoom(fileno(file), bytes))
    return 0;
  size_t written = NEXT(fwrite)(data, 1, bytes, file);
  if (written < size * count)
    errno = ENOSPC;
  return written / size;
}

ssize_t pwrite64(int descriptor, const void *data, size_t size,
                 off64_t offset) {
  return makeRoom(descriptor, size)
             ? NEXT(pwrite64)(descriptor, data, size, offset)
             : -1;
}
}
