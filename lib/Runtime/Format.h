//===- Format.h - Numbers and lists in messages ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_FORMAT_H
#define AUTOSCHED_LIB_RUNTIME_FORMAT_H

#include "autosched/Runtime/Result.h"

#include <cstdio>

namespace autosched::runtime {

inline std::string formatDigits(double value, int significantDigits) {
  char text[40];
  std::snprintf(text, sizeof(text), "%.*g", significantDigits, value);
  return text;
}

/// Joins strings or integers.
template <typename Range>
std::string join(const Range &items, std::string_view separator = ", ") {
  std::string text;
  std::string_view prefix;
  for (const auto &item : items)
    text += concat(std::exchange(prefix, separator), item);
  return text;
}

/// Such as `1 sample` or `3 samples`.
inline std::string countOf(uint64_t count, std::string_view noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_FORMAT_H
