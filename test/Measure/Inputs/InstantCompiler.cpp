//===- InstantCompiler.cpp - A compiler that takes no time ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Stands in for autosched-compiler where the rest is to be the bottleneck. Each
// schedule gets a hash of its own, and a plan that only fills its result.
//
//===----------------------------------------------------------------------===//

#include "autosched/Measure/Candidate.h"
#include "autosched/Runtime/ChildProcess.h"
#include "llvm/Support/xxhash.h"

using namespace autosched;

int main() {
  constexpr uint32_t one = 0x3F800000;
  CompileResult result;
  result.plan = {.name = "main",
                 .results = {{runtime::ElementType::F32, {1}}},
                 .callSteps = {runtime::FillStep{
                     {runtime::Storage::Result, 0, 0, 4}, {one, 4}}}};
  return runtime::serveRequests([&](std::string_view message) {
    result.codeHash =
        std::to_string(llvm::xxh3_64bits(llvm::StringRef(message)));
    return encode(result);
  });
}
