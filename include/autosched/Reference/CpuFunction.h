//===- CpuFunction.h - Runs one function of a module on the CPU -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_REFERENCE_CPUFUNCTION_H
#define AUTOSCHED_REFERENCE_CPUFUNCTION_H

#include "autosched/Runtime/Tensor.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace mlir {
class ExecutionEngine;
} // namespace mlir

namespace autosched {

/// A function compiled for this machine by upstream's decompositions,
/// bufferization and loop lowering. It is the reference for generated kernels,
/// with whose lowering it shares nothing. It also runs the host code of a
/// lowered module, given a library with the `mgpu*` entry points.
class CpuFunction {
public:
  /// Compiles a copy of `function` and of what it calls. Declarations are
  /// looked up in MLIR's runner utilities and in `libraries`. The context needs
  /// every upstream dialect, extension and translation to LLVM IR. `extents`
  /// are the dynamic ones of the arguments, and then of the results as far as
  /// they are known.
  static mlir::FailureOr<CpuFunction>
  compile(mlir::func::FuncOp function,
          llvm::ArrayRef<std::string> libraries = {},
          llvm::ArrayRef<int64_t> extents = {});

  CpuFunction(CpuFunction &&);
  ~CpuFunction();

  /// A failed assertion, an element read out of bounds and a signal are all
  /// failures with a message. After one of kind `Crash`, memory may be corrupt.
  runtime::Result<std::vector<runtime::HostTensor>>
  run(llvm::ArrayRef<runtime::HostTensor> inputs) const;

private:
  CpuFunction();

  std::unique_ptr<mlir::ExecutionEngine> engine;
  void (*packedFunction)(void **) = nullptr;
  std::vector<runtime::TensorSpec> inputSpecs, resultSpecs;
  std::vector<std::string> assertions;
};

} // namespace autosched

#endif // AUTOSCHED_REFERENCE_CPUFUNCTION_H
