//===- NetworkDisk.cpp - Preloaded, it mounts all with `nolock` -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include <dlfcn.h>
#include <linux/fcntl.h>
#include <linux/magic.h>
#include <sys/statfs.h>
#include <unistd.h>

#define NEXT(name) reinterpret_cast<decltype(&name)>(dlsym(RTLD_NEXT, #name))

extern "C" {
int statfs(const char *path, struct statfs *system) noexcept {
  system->f_type = NFS_SUPER_MAGIC;
  return 0;
}

/// Each process is a host, which sees no lock of another.
int fcntl64(int descriptor, int command, void *argument) {
  if (command == F_GETLK)
    static_cast<flock *>(argument)->l_type = F_UNLCK;
  if (command == F_GETLK || command == F_SETLK)
    return 0;
  return NEXT(fcntl64)(descriptor, command, argument);
}

/// Long enough for writers that take no turns to meet.
int fdatasync(int) { return usleep(20'000); }
}
