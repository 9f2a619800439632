//===- Files.cpp - The files that a search writes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Search/Files.h"
#include "autosched/Runtime/Files.h"
#include "llvm/ADT/SmallString.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;
namespace fs = llvm::sys::fs;

std::string autosched::makeFileName(StringRef symbol, StringRef suffix) {
  std::string name;
  for (char c : symbol)
    name += isAlnum(c) || StringRef("_-.$").contains(c)
                ? std::string(1, c)
                : "%" + toHex(StringRef(&c, 1));
  // File systems take 255 bytes.
  constexpr size_t maxBytes = 200;
  if (name.size() > maxBytes)
    name = name.substr(0, maxBytes) + "~" + utohexstr(xxh3_64bits(symbol));
  return name + suffix.str();
}

std::error_code autosched::probeFolder(StringRef folder) {
  // The pattern is kept apart from the user's text, which may hold a '%'.
  SmallString<32> name;
  fs::createUniquePath(".autosched-%%%%%%%%", name, /*MakeAbsolute=*/false);
  SmallString<128> path(folder);
  sys::path::append(path, name);
  std::error_code code;
  raw_fd_ostream probe(path, code, fs::CD_CreateNew);
  return code ? code : fs::remove(path);
}

std::error_code autosched::probeFile(StringRef path) {
  if (fs::is_directory(path))
    return std::make_error_code(std::errc::is_a_directory);
  if (fs::exists(path))
    return fs::access(path, fs::AccessMode::Write);
  StringRef folder = sys::path::parent_path(path);
  return probeFolder(folder.empty() ? "." : folder);
}

Error autosched::writeFile(StringRef path,
                           function_ref<void(raw_ostream &)> print) {
  std::string content;
  raw_string_ostream stream(content);
  print(stream);
  if (runtime::Status status = runtime::replaceFile(path.str(), {content});
      !status)
    return createStringError(Twine(status.message()));
  return Error::success();
}
