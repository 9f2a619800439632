//===- JobProcess.h - The child process of a job --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_CAPI_JOBPROCESS_H
#define AUTOSCHED_LIB_CAPI_JOBPROCESS_H

#include "autosched/Runtime/Result.h"

#include <vector>

namespace autosched::job {

/// Runs one program to its end. It has a process group of its own, so that only
/// `interrupt` interrupts it, and its standard input ends when this process
/// does.
class JobProcess {
public:
  JobProcess() = default;
  JobProcess(const JobProcess &) = delete;
  JobProcess &operator=(const JobProcess &) = delete;
  /// Kills the program.
  ~JobProcess();

  /// Standard error goes to `logPath` or, if that is empty, to ours.
  runtime::Status start(std::vector<std::string> command,
                        const std::string &outputPath,
                        const std::string &logPath);
  /// Returns nothing while the program runs, and else how it ended.
  std::optional<runtime::Status> wait(int milliseconds);
  void interrupt() const;

private:
  int pid = -1;
  /// A socket whose other end is the program's standard input.
  int lifeline = -1;
};

} // namespace autosched::job

#endif // AUTOSCHED_LIB_CAPI_JOBPROCESS_H
