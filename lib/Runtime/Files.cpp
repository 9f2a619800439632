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
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <memory>
#include <unistd.h>

namespace autosched::runtime {

namespace fs = std::filesystem;
using Pieces = std::initializer_list<std::string_view>;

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

Status checkSourceSize(const std::string &name, uint64_t sizeBytes) {
  constexpr uint64_t maxBytes = uint64_t(64) << 30;
  if (sizeBytes <= maxBytes)
    return {};
  return fail("cannot open input file '", name, "': it has ", sizeBytes,
              " bytes, but the limit is ", maxBytes);
}

Status checkSourceFile(const std::string &path) {
  std::error_code hasNoSize;
  uint64_t sizeBytes = fs::file_size(path, hasNoSize);
  return hasNoSize ? Status() : checkSourceSize(path, sizeBytes);
}

static std::error_code getLastError() {
  return {errno, std::generic_category()};
}

/// Where writing to `path` leads, even through a link to a file yet to be made.
static fs::path resolve(fs::path path) {
  constexpr int maxLinks = 40;
  std::error_code ignored;
  for (int links = 0; links < maxLinks && fs::is_symlink(path, ignored);
       ++links)
    path = path.parent_path() / fs::read_symlink(path, ignored);
  path = fs::absolute(path, ignored);
  fs::path folder = fs::canonical(path.parent_path(), ignored);
  return folder.empty() ? path : folder / path.filename();
}

static bool isMissing(const fs::path &path) {
  std::error_code ignored;
  return fs::status(path, ignored).type() == fs::file_type::not_found;
}

bool isSameFile(const std::string &first, const std::string &second) {
  if (first.empty() || second.empty())
    return false;
  std::error_code ignored;
  if (isMissing(first) && isMissing(second))
    return resolve(first) == resolve(second);
  return fs::is_regular_file(first, ignored) &&
         fs::equivalent(first, second, ignored);
}

bool isDatabase(const std::string &path) {
  constexpr char magic[] = "SQLite format 3";
  char start[sizeof(magic)] = {};
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) &&
         std::ifstream(path).read(start, sizeof(start)) &&
         std::memcmp(start, magic, sizeof(magic)) == 0;
}

/// Makes a new file in `folder`. Returns its descriptor, or -1.
static int createDraft(const fs::path &folder, fs::path &draft) {
  static std::atomic<uint64_t> count;
  int file = -1;
  do {
    draft = folder / concat(".autosched-", getpid(), "-", count++);
    file = open(draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (file < 0 && errno == EEXIST);
  return file;
}

static std::error_code writeAll(int file, Pieces pieces) {
  for (std::string_view piece : pieces)
    while (!piece.empty()) {
      ssize_t written = write(file, piece.data(), piece.size());
      if (written >= 0)
        piece.remove_prefix(written);
      else if (errno != EINTR)
        return getLastError();
    }
  return {};
}

/// A network file system may report a full disk only now.
static std::error_code syncAndClose(int file, std::error_code earlier) {
  // EINVAL is for what has no disk behind it.
  if (!earlier && fsync(file) != 0 && errno != EINVAL)
    earlier = getLastError();
  return close(file) != 0 && !earlier ? getLastError() : earlier;
}

static std::error_code replaceByRenaming(const fs::path &path, Pieces pieces) {
  std::error_code ignored;
  fs::file_status old = fs::status(path, ignored);
  if (fs::exists(old) && access(path.c_str(), W_OK) != 0)
    return getLastError();
  fs::path draft;
  int file = createDraft(path.parent_path(), draft);
  if (file < 0)
    return getLastError();
  if (fs::exists(old))
    fs::permissions(draft, old.permissions(), ignored);
  std::error_code code = syncAndClose(file, writeAll(file, pieces));
  if (!code)
    fs::rename(draft, path, code);
  if (code) {
    fs::remove(draft, ignored);
    return code;
  }
  // The new name lasts once its folder is on the disk.
  int folder = open(path.parent_path().c_str(), O_RDONLY | O_CLOEXEC);
  return folder < 0 ? code : syncAndClose(folder, code);
}

/// Takes the room first, so that a full disk still leaves what was there.
static std::error_code writeInPlace(const std::string &path, Pieces pieces) {
  int file = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0)
    return getLastError();
  off_t size = 0;
  for (std::string_view piece : pieces)
    size += off_t(piece.size());
  bool isFull = fallocate(file, FALLOC_FL_KEEP_SIZE, 0, size) != 0 &&
                (errno == ENOSPC || errno == EDQUOT);
  std::error_code code = isFull ? getLastError() : writeAll(file, pieces);
  if (!code && ftruncate(file, size) != 0 && errno != EINVAL)
    code = getLastError();
  return syncAndClose(file, code);
}

template <typename... Parts>
static Failure refuse(const std::string &path, const Parts &...reason) {
  return fail("cannot write '", path, "': ", reason...);
}

Status replaceFile(const std::string &path, Pieces pieces) {
  if (isDatabase(path))
    return refuse(path, "it would overwrite a database");
  std::error_code code;
  // /dev/stdout may lead to a regular file, which the shell keeps open.
  bool isRenamed = (fs::is_regular_file(path, code) || isMissing(path)) &&
                   !path.starts_with("/dev/std") &&
                   !path.starts_with("/dev/fd/");
  if (isRenamed)
    code = replaceByRenaming(resolve(path), pieces);
  // A file in a read-only folder, or one that is mounted, cannot be renamed to.
  if (!isRenamed || code == std::errc::permission_denied ||
      code == std::errc::device_or_resource_busy)
    code = writeInPlace(path, pieces);
  return code ? refuse(path, code.message()) : Status();
}

std::error_code probeFile(std::string_view name) {
  fs::path path = name;
  std::error_code code;
  if (fs::is_directory(path, code))
    return std::make_error_code(std::errc::is_a_directory);
  if (!isMissing(path))
    return access(path.c_str(), W_OK) == 0 ? std::error_code() : getLastError();
  fs::path draft;
  int file = createDraft(resolve(path).parent_path(), draft);
  if (file < 0)
    return getLastError();
  close(file);
  fs::remove(draft, code);
  return code;
}

Status checkOutputs(const std::vector<std::string> &outputs,
                    const std::vector<std::string> &inputs) {
  for (const std::string &output : outputs) {
    if (output.empty())
      continue;
    if (isDatabase(output))
      return refuse(output, "it would overwrite a database");
    for (const std::string &input : inputs)
      if (isSameFile(output, input))
        return refuse(output, "it would overwrite the input '", input, "'");
    for (const std::string *other = outputs.data(); other != &output; ++other)
      if (isSameFile(output, *other))
        return refuse(output, "it would overwrite the output '", *other, "'");
    if (std::error_code code = probeFile(output))
      return refuse(output, code.message());
  }
  return {};
}

} // namespace autosched::runtime
