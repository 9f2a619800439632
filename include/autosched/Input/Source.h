//===- Source.h - Reads MLIR files as people bring them -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_INPUT_SOURCE_H
#define AUTOSCHED_INPUT_SOURCE_H

#include "llvm/Support/Error.h"
#include "llvm/Support/MemoryBuffer.h"

namespace autosched {

/// Reads text or bytecode from a file, or for `-` from standard input, and
/// passes it through `decodeSource`.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
readSource(llvm::StringRef path);

/// Returns text that starts with a byte order mark as plain UTF-8, and anything
/// else as it is.
llvm::Expected<std::unique_ptr<llvm::MemoryBuffer>>
decodeSource(std::unique_ptr<llvm::MemoryBuffer> source);

/// For text that did not parse: prints a located note on what to write for each
/// kind of older spelling in it.
void explainOldSpellings(llvm::MemoryBufferRef source, llvm::raw_ostream &os);

} // namespace autosched

#endif // AUTOSCHED_INPUT_SOURCE_H
