//===- Files.h - Reads and replaces whole files ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_RUNTIME_FILES_H
#define AUTOSCHED_RUNTIME_FILES_H

#include "autosched/Runtime/Result.h"

#include <initializer_list>
#include <system_error>
#include <vector>

namespace autosched::runtime {

Result<std::string> readWholeFile(const std::string &path);

/// These refuse a program or other text that is too large to be read.
Status checkSourceSize(const std::string &name, uint64_t sizeBytes);
Status checkSourceFile(const std::string &path);

/// Writes `pieces` beside `path`, waits for the disk and renames them to it, so
/// that a failure or a power cut leaves what was there. A link is followed,
/// permissions are kept, and a database is refused. A pipe or a device, such as
/// /dev/stdout, is written directly, and so is a file that cannot be renamed
/// to.
Status replaceFile(const std::string &path,
                   std::initializer_list<std::string_view> pieces);

/// Whether writing one would change the other, however they are spelled or
/// linked. Neither need exist. Pipes and devices hold nothing, and never match.
bool isSameFile(const std::string &first, const std::string &second);

bool isDatabase(const std::string &path);

/// Finds out whether `path` can be written, and leaves it as it is.
std::error_code probeFile(std::string_view path);

/// To be called before any work. Fails if an output cannot be written, or would
/// overwrite an input, a database or another output. Skips empty paths.
Status checkOutputs(const std::vector<std::string> &outputs,
                    const std::vector<std::string> &inputs);

} // namespace autosched::runtime

#endif // AUTOSCHED_RUNTIME_FILES_H
