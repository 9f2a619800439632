//===- Files.cpp - The files that a search writes -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Search/Files.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace llvm;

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
  return probeFile((folder + "/.autosched").str());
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
