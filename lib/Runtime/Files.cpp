//===- Files.cpp - Reads and replaces whole files -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Files.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>
#include <unistd.h>

namespace autosched::runtime {

namespace fs = std::filesystem;

Result<std::string> readWholeFile(const std::string &path) {
  std::unique_ptr<std::FILE, int (*)(std::FILE *)> file(
      std::fopen(path.c_str(), "rbe"), std::fclose);
  std::string bytes;
  char block[1 << 14];
  while (file && !std::feof(file.get()) && !std::ferror(file.get()))
    bytes.append(block, std::fread(block, 1, sizeof(block), file.get()));
  if (!file || std::ferror(file.get()))
    return fail("cannot read '", path, "': ", std::strerror(errno));
  return bytes;
}

/// Closes `file`. Returns 0, or the first `errno`.
static int writeAndClose(std::FILE *file,
                         std::initializer_list<std::string_view> pieces) {
  if (!file)
    return errno;
  int error = 0;
  for (std::string_view piece : pieces)
    if (!error && !piece.empty() &&
        !std::fwrite(piece.data(), piece.size(), 1, file))
      error = errno;
  if (std::fclose(file) != 0 && !error)
    error = errno;
  return error;
}

static int replaceRegularFile(fs::path path, fs::file_status old,
                              std::initializer_list<std::string_view> pieces) {
  std::error_code ignored;
  // `status` has shown that the links end.
  while (fs::is_symlink(path, ignored))
    path = path.parent_path() / fs::read_symlink(path, ignored);
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0)
    return errno;

  static std::atomic<uint64_t> count;
  fs::path temporary;
  std::FILE *file = nullptr;
  do {
    temporary =
        path.parent_path() / concat(".autosched-", getpid(), "-", count++);
    file = std::fopen(temporary.c_str(), "wbxe");
  } while (!file && errno == EEXIST);
  if (!file)
    return errno;
  if (fs::exists(old))
    fs::permissions(temporary, old.permissions(), ignored);
  int error = writeAndClose(file, pieces);
  if (!error && std::rename(temporary.c_str(), path.c_str()) != 0)
    error = errno;
  if (error)
    fs::remove(temporary, ignored);
  return error;
}

Status replaceFile(const std::string &path,
                   std::initializer_list<std::string_view> pieces) {
  std::error_code ignored;
  fs::file_status old = fs::status(path, ignored);
  // /dev/stdout may lead to a regular file, which the shell keeps open.
  bool isReplaced =
      (fs::is_regular_file(old) || old.type() == fs::file_type::not_found) &&
      !path.starts_with("/dev/std") && !path.starts_with("/dev/fd/");
  int error = isReplaced ? replaceRegularFile(path, old, pieces) : 0;
  // A file in a read-only folder, or one that is mounted, cannot be renamed to.
  if (!isReplaced || error == EACCES || error == EBUSY)
    error = writeAndClose(std::fopen(path.c_str(), "wbe"), pieces);
  if (error)
    return fail("cannot write '", path, "': ", std::strerror(error));
  return {};
}

} // namespace autosched::runtime
