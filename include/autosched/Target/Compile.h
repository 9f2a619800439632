//===- Compile.h - From a GPU module to a code object or PTX --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TARGET_COMPILE_H
#define AUTOSCHED_TARGET_COMPILE_H

#include "autosched/Verify/Verify.h"

namespace autosched {

struct CompileOptions {
  /// Also produce AMD assembly, which generates code twice. The object is the
  /// same either way.
  bool emitAssembly = false;
};

struct CompiledKernel {
  /// A linked HSACO, or PTX without a final NUL.
  std::string object;
  /// If asked for. For NVIDIA it is the PTX again.
  std::string assembly;
  KernelResources resources;
};

/// Compiles the `gpu.module` of `kernel` under the numerics of the module
/// around it, and leaves the IR unchanged. Equal input gives equal bytes.
/// Checks no limit: see `checkKernel` and `checkResources`. Reports failure as
/// a located error.
///
/// Threads may call it at once. If they share a context, or it is called from
/// a pass, the dialects of `registerCompileDialects` must be loaded already.
mlir::FailureOr<CompiledKernel> compileKernel(mlir::gpu::GPUFuncOp kernel,
                                              const Device &device,
                                              CompileOptions options = {});

/// Adds what `compileKernel` needs; for a pass's `getDependentDialects`.
void registerCompileDialects(mlir::DialectRegistry &registry);

} // namespace autosched

#endif // AUTOSCHED_TARGET_COMPILE_H
