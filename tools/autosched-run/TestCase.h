//===- TestCase.h - The inputs of a run, and what the CPU makes of them ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_RUN_TESTCASE_H
#define AUTOSCHED_TOOLS_AUTOSCHED_RUN_TESTCASE_H

#include "Runner.h"

namespace autosched {

struct TestCase {
  std::vector<runtime::HostTensor> inputs;
  /// Empty unless there is an original to check against.
  std::vector<runtime::HostTensor> expected;
};

/// Reads or draws the inputs of `entry`, whose signature `plan` holds, and runs
/// the original on them.
mlir::FailureOr<TestCase> makeTestCase(mlir::func::FuncOp entry,
                                       const runtime::LaunchPlan &plan,
                                       const RunOptions &options);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_TESTCASE_H
