//===- CompilerPool.h - Compiles candidates in child processes ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_MEASURE_COMPILERPOOL_H
#define AUTOSCHED_MEASURE_COMPILERPOOL_H

#include "autosched/Measure/Candidate.h"

#include <memory>
#include <mutex>
#include <vector>

namespace autosched {

/// Keeps as many `autosched-compiler` children as have been needed at once.
/// Any thread may use it.
class CompilerPool {
public:
  /// `executable` is the path of `autosched-compiler`.
  explicit CompilerPool(std::string executable);
  ~CompilerPool();

  /// Applies, plans, verifies and lowers one candidate. A child that crashes or
  /// misses its deadline fails only that candidate.
  CompileResult compile(const CompileRequest &request);

private:
  struct Child;
  std::unique_ptr<Child> takeChild();

  std::string executable;
  std::mutex mutex;
  std::vector<std::unique_ptr<Child>> idleChildren;
};

} // namespace autosched

#endif // AUTOSCHED_MEASURE_COMPILERPOOL_H
