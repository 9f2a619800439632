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

/// Returns the dynamic extents of the arguments of `entry`: those of the input
/// files, then those of the options, else those that it was tuned for.
mlir::FailureOr<llvm::SmallVector<int64_t>>
chooseExtents(mlir::func::FuncOp entry, const RunOptions &options);

/// Returns the extents that `plan` gives the dynamic dimensions of `entry`: of
/// its arguments, and then of its results.
llvm::SmallVector<int64_t> getExtents(mlir::func::FuncOp entry,
                                      const runtime::LaunchPlan &plan);

/// Reads or draws the inputs of `entry`, whose signature `plan` holds, and runs
/// the original on them.
mlir::FailureOr<TestCase> makeTestCase(mlir::func::FuncOp entry,
                                       const runtime::LaunchPlan &plan,
                                       const RunOptions &options);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_TESTCASE_H
