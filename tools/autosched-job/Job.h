//===- Job.h - One job of the C API ---------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_JOB_JOB_H
#define AUTOSCHED_TOOLS_AUTOSCHED_JOB_JOB_H

#include "CAPI/JobFiles.h"
#include "autosched/Support/Json.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Diagnostics.h"
#include "llvm/Support/SourceMgr.h"

#include <map>

namespace autosched::job {

struct Job {
  std::string getPath(const llvm::Twine &file) const {
    return (folder + "/" + file).str();
  }
  /// Where the option `schedules` finds the schedule that `task` was given.
  std::string getSchedulePath(llvm::StringRef task) const;
  mlir::InFlightDiagnostic emitError() const {
    return mlir::emitError(mlir::UnknownLoc::get(context));
  }

  mlir::MLIRContext *context = nullptr;
  std::shared_ptr<llvm::SourceMgr> sources;
  std::string folder;
  std::string sourceName;
  std::map<std::string, std::string> options;
  std::vector<std::string> scheduledTasks;
};

/// Writes each diagnostic to the job's files as it comes, so that a crash loses
/// none.
class DiagnosticRecorder {
public:
  explicit DiagnosticRecorder(const Job &job);

private:
  void record(mlir::Diagnostic &diagnostic);

  const Job &job;
  std::error_code ignored;
  llvm::raw_fd_ostream all, errors;
  std::string rendered;
  llvm::raw_string_ostream renderedStream{rendered};
  struct Renderer : mlir::SourceMgrDiagnosticHandler {
    using SourceMgrDiagnosticHandler::emitDiagnostic;
    using SourceMgrDiagnosticHandler::SourceMgrDiagnosticHandler;
  } renderer;
};

mlir::LogicalResult compile(Job &job);
mlir::LogicalResult exportLowered(Job &job);
mlir::LogicalResult lowerNN(Job &job);

/// Leaves the source cut into tasks.
mlir::OwningOpRef<mlir::ModuleOp> partition(Job &job);

// These print JSON Lines on standard output.
mlir::LogicalResult listTasks(Job &job);
mlir::LogicalResult listDevices(Job &job);
mlir::LogicalResult listBest(Job &job);

} // namespace autosched::job

#endif // AUTOSCHED_TOOLS_AUTOSCHED_JOB_JOB_H
