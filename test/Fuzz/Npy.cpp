//===- Npy.cpp - Fuzzes the reader of .npy files --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Npy.h"
#include "Harness.h"

#include <sys/mman.h>
#include <unistd.h>

using namespace autosched::fuzz;
using namespace autosched::runtime;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static int file = memfd_create("npy", 0);
  static std::string path = concat("/proc/self/fd/", file);
  require(ftruncate(file, 0) == 0 &&
          pwrite(file, data, size, 0) == ssize_t(size));
  // As for an argument of dynamic shape, the file chooses the extents.
  Result<std::vector<int64_t>> shape = readNpyShape(path);
  for (int type = 0; shape && type <= int(ElementType::ComplexF64); ++type)
    if (Result<HostTensor> tensor = readNpy(path, {ElementType(type), *shape}))
      require(tensor->bytes.size() == tensor->spec.getSizeBytes() &&
              tensor->bytes.size() < size);
  return 0;
}
