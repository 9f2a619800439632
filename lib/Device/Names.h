//===- Names.h - How device names are compared ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_DEVICE_NAMES_H
#define AUTOSCHED_LIB_DEVICE_NAMES_H

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

#include <string>

namespace autosched {

/// Keeps the letters and digits, in lower case: "RX 7900 XTX" and
/// "rx-7900-xtx" are the same name.
inline std::string foldName(llvm::StringRef name) {
  std::string folded = name.lower();
  llvm::erase_if(folded, [](char c) { return !llvm::isAlnum(c); });
  return folded;
}

} // namespace autosched

#endif // AUTOSCHED_LIB_DEVICE_NAMES_H
