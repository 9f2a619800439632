//===- Runner.h - Runs, checks and times the functions of a module --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TOOLS_AUTOSCHED_RUN_RUNNER_H
#define AUTOSCHED_TOOLS_AUTOSCHED_RUN_RUNNER_H

#include "autosched/Runtime/Compare.h"
#include "autosched/Runtime/Executor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace autosched {

struct RunOptions {
  runtime::DriverKind driver = runtime::DriverKind::Auto;
  /// Files for the first arguments; the others are random.
  std::vector<std::string> inputs;
  /// None, or a file for each result.
  std::vector<std::string> outputs;
  uint64_t seed = 0;
  /// The dynamic extents of the arguments: one for each, one for all, or none.
  std::vector<int64_t> sizes;
  /// If set, the module to check against.
  mlir::ModuleOp original;
  std::optional<double> tolerance;
  /// If set, the function is timed.
  std::optional<runtime::TimingOptions> timing;
  /// These two are the emulator's.
  bool checksHazards = false;
  bool countsEvents = false;
};

struct RunReport {
  std::string function;
  /// One for each result, if the function was checked.
  std::optional<std::vector<runtime::Comparison>> comparisons;
  /// The narrower type that the module computes in, if it records one.
  std::string precision;
  std::optional<runtime::Timing> timing;
  std::vector<runtime::KernelCounters> kernels;
  /// Set if the function could not be run; the reason is already printed.
  bool hasError = false;

  /// Empty if nothing was compared. One result that matches is conclusive.
  std::optional<runtime::Verdict> getVerdict() const;
};

/// Opens the device for the first function that needs it, and keeps it for the
/// others. Reports errors as MLIR diagnostics.
class Runner {
public:
  explicit Runner(RunOptions options) : options(std::move(options)) {}

  RunReport run(mlir::func::FuncOp entry);
  /// Null until a function has got as far as needing the device.
  const runtime::DeviceProperties *getDevice() const {
    return driver ? &driver->getProperties() : nullptr;
  }

private:
  using Tensors = std::vector<runtime::HostTensor>;

  mlir::LogicalResult run(mlir::func::FuncOp entry, RunReport &report);
  runtime::Status openDevice(const std::string &chip);
  runtime::Result<Tensors> runPlan(runtime::LaunchPlan plan,
                                   const Tensors &inputs);
  mlir::FailureOr<Tensors> runHostCode(mlir::func::FuncOp entry,
                                       const runtime::LaunchPlan &signature,
                                       const Tensors &inputs);

  RunOptions options;
  std::unique_ptr<runtime::Driver> driver;
  std::optional<runtime::Executor> executor;
};

} // namespace autosched

#endif // AUTOSCHED_TOOLS_AUTOSCHED_RUN_RUNNER_H
