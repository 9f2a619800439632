//===- Replay.cpp - Runs a fuzzer's harness on the files named ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Harness.h"
#include "autosched/Runtime/Files.h"

#include <cstdio>
#include <span>

int main(int argc, char **argv) {
  for (const char *path : std::span(argv + 1, argc - 1)) {
    auto bytes = autosched::runtime::readWholeFile(path);
    std::puts(bytes ? path : bytes.message().c_str());
    std::fflush(stdout);
    if (!bytes)
      return 1;
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t *>(bytes->data()),
                           bytes->size());
  }
  return argc < 2;
}
