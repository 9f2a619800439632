//===- Tsv.cpp - Reads tables of recorded times ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Tsv.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

#include <zlib.h>

using namespace autosched;
using namespace llvm;

static Expected<std::string> readText(StringRef path) {
  gzFile file = gzopen(path.str().c_str(), "rb");
  if (!file)
    return createFileError(path, errnoAsErrorCode());
  std::string text;
  std::array<char, 1 << 16> buffer;
  int count = 0;
  while ((count = gzread(file, buffer.data(), buffer.size())) > 0)
    text.append(buffer.data(), count);
  if (gzclose(file) != Z_OK || count < 0)
    return createStringError(path + ": cannot be read, or is cut short");
  return text;
}

Error autosched::readTsv(StringRef path, ArrayRef<StringRef> needed,
                         function_ref<Error(const TsvRow &)> visit) {
  Expected<std::string> text = readText(path);
  if (!text)
    return text.takeError();
  int64_t number = 1;
  auto locate = [&](const Twine &problem) {
    return createStringError(path + ":" + Twine(number) + ": " + problem);
  };
  auto [heading, body] = StringRef(*text).split('\n');
  SmallVector<StringRef> columns(split(heading.rtrim(), '\t'));
  for (StringRef column : needed)
    if (!is_contained(columns, column))
      return locate("there is no column " + column);

  TsvRow row;
  for (StringRef line : split(body, '\n')) {
    ++number;
    if (line.trim().empty())
      continue;
    // Tabs at the end count only if they stand for empty cells.
    SmallVector<StringRef, 32> cells(split(line.rtrim(" \r"), '\t'));
    while (cells.size() > columns.size() && cells.back().trim().empty())
      cells.pop_back();
    if (cells.size() != columns.size())
      return locate(formatv("has {0} cells, but the heading has {1}",
                            cells.size(), columns.size()));
    for (auto [column, cell] : zip_equal(columns, cells))
      row[column] = cell;
    if (Error error = visit(row))
      return locate(toString(std::move(error)));
  }
  return Error::success();
}
