//===- Report.h - What autosched-run prints and writes --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_RUN_REPORT_H
#define AUTOSCHED_TOOLS_AUTOSCHED_RUN_REPORT_H

#include "Runner.h"

namespace autosched {

/// Prints one line, and then the counters of each kernel, if any.
void printReport(const RunReport &report, llvm::raw_ostream &os);

/// Writes the format that docs/running.md describes. `device` may be null.
void writeJson(llvm::ArrayRef<RunReport> reports,
               const runtime::DeviceProperties *device, llvm::raw_ostream &os);

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_REPORT_H
