//===- Json.h - Helpers for writing JSON ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SUPPORT_JSON_H
#define AUTOSCHED_SUPPORT_JSON_H

#include "llvm/Support/JSON.h"

#include <map>

namespace autosched {

/// JSON holds only UTF-8, and names may be any bytes.
inline std::string makeUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

inline void writeCounts(llvm::json::OStream &out, llvm::StringRef key,
                        const std::map<std::string, int64_t> &counts) {
  out.attributeObject(key, [&] {
    for (const auto &[name, count] : counts)
      out.attribute(name, count);
  });
}

} // namespace autosched

#endif // AUTOSCHED_SUPPORT_JSON_H
