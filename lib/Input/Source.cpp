//===- Source.cpp - Reads MLIR files as people bring them -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Input/Source.h"

#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

using namespace llvm;

std::unique_ptr<MemoryBuffer>
autosched::decodeSource(std::unique_ptr<MemoryBuffer> source) {
  StringRef text = source->getBuffer();
  // Windows PowerShell redirects output as UTF-16.
  ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (hasUTF16ByteOrderMark(bytes) &&
      convertUTF16ToUTF8String(bytes, converted))
    text = converted;
  else if (!text.consume_front("\xEF\xBB\xBF"))
    return source;
  return MemoryBuffer::getMemBufferCopy(text, source->getBufferIdentifier());
}

Expected<std::unique_ptr<MemoryBuffer>> autosched::readSource(StringRef path) {
  auto fail = [&](const Twine &reason) {
    return createStringError("cannot open input file '" + path +
                             "': " + reason);
  };
  if (uint64_t size = 0;
      !sys::fs::file_size(path, size) && size > kMaxSourceBytes)
    return fail("it has " + Twine(size) + " bytes, but the limit is " +
                Twine(kMaxSourceBytes));
  ErrorOr<std::unique_ptr<MemoryBuffer>> source =
      MemoryBuffer::getFileOrSTDIN(path);
  if (!source)
    return fail(source.getError().message());
  return decodeSource(std::move(*source));
}
