//===- Files.h - Reads and replaces whole files ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_FILES_H
#define AUTOSCHED_RUNTIME_FILES_H

#include "autosched/Runtime/Result.h"

#include <initializer_list>

namespace autosched::runtime {

Result<std::string> readWholeFile(const std::string &path);

/// Writes `pieces` beside `path` and renames them to it, so that a failure or a
/// crash leaves what was there. A link is followed, and permissions are kept. A
/// pipe or a device, such as /dev/stdout, is written directly, and so is a file
/// that cannot be renamed to.
Status replaceFile(const std::string &path,
                   std::initializer_list<std::string_view> pieces);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_FILES_H
