//===- Passes.td - Transforms passes --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_PASSES_TD
#define AUTOSCHED_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def ApplyPass : Pass<"autosched-apply", "::mlir::ModuleOp"> {
  let summary = "Run each task's schedule, and emit its kernels";
  let description = [{
    Runs `transform.named_sequence @<task>_schedule` on each task, and erases
    it. Whatever the schedule leaves to compute gets the plain schedule, so an
    empty one is valid. Each `autosched.kernel` then becomes a `gpu.func` in a
    `gpu.module` of its own, and the task is left with launches:

    ```mlir
    func.func private @relu(%x: tensor<100xf32>) -> tensor<100xf32> {
      %y = autosched.launch @relu_module::@relu(%x)
          : (tensor<100xf32>) -> tensor<100xf32>
      return %y : tensor<100xf32>
    }
    ```

    Fails if a task has no schedule, if a step of it fails, or if it tiles an op
    to workgroups without binding it to threads. Device limits are left to
    `--autosched-verify`.
  }];
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::LLVM::LLVMDialect",
    "::mlir::NVVM::NVVMDialect",
    "::mlir::amdgpu::AMDGPUDialect",
    "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect",
  ];
}

#endif // AUTOSCHED_TRANSFORMS_PASSES_TD
