//===- Harness.h - What each fuzzer defines -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TEST_FUZZ_HARNESS_H
#define AUTOSCHED_TEST_FUZZ_HARNESS_H

#include <cstdint>
#include <cstdlib>
#include <string_view>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

namespace autosched::fuzz {

inline std::string_view toText(const uint8_t *data, size_t size) {
  return {reinterpret_cast<const char *>(data), size};
}

/// Unlike `assert`, this holds in every build.
inline void require(bool condition) {
  if (!condition)
    std::abort();
}

} // namespace autosched::fuzz

#endif // AUTOSCHED_TEST_FUZZ_HARNESS_H
