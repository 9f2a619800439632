//===- Source.cpp - Reads MLIR files as people bring them -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Input/Source.h"
#include "autosched/Runtime/Files.h"

#include "llvm/Support/ConvertUTF.h"

using namespace llvm;

static Error refuse(StringRef path, const Twine &reason) {
  return createStringError("cannot open input file '" + path + "': " + reason);
}

Expected<std::unique_ptr<MemoryBuffer>>
autosched::decodeSource(std::unique_ptr<MemoryBuffer> source) {
  StringRef text = source->getBuffer(), name = source->getBufferIdentifier();
  // Windows PowerShell redirects output as UTF-16.
  ArrayRef<char> bytes(text.data(), text.size());
  std::string converted;
  if (hasUTF16ByteOrderMark(bytes)) {
    if (!convertUTF16ToUTF8String(bytes, converted))
      return refuse(name, "it starts as UTF-16, but is not");
    text = converted;
  } else if (!text.consume_front("\xEF\xBB\xBF")) {
    return source;
  }
  return MemoryBuffer::getMemBufferCopy(text, name);
}

Expected<std::unique_ptr<MemoryBuffer>> autosched::readSource(StringRef path) {
  if (runtime::Status fits =
          runtime::checkSourceFile(path == "-" ? "/dev/stdin" : path.str());
      !fits)
    return createStringError(Twine(fits.message()));
  ErrorOr<std::unique_ptr<MemoryBuffer>> source =
      MemoryBuffer::getFileOrSTDIN(path);
  if (!source)
    return refuse(path, source.getError().message());
  return decodeSource(std::move(*source));
}
