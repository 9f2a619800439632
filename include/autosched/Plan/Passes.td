//===- Passes.td - Plan passes --------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_PASSES_TD
#define AUTOSCHED_PLAN_PASSES_TD

include "mlir/Pass/PassBase.td"

def PlanPass : Pass<"autosched-plan", "::mlir::ModuleOp"> {
  let summary = "Place buffers and put the launches in order";
  let description = [{
    Inlines the tasks, whose schedules must have been applied, and turns each
    function `@f` that only launches kernels into three:

    | Function | Memory | Work |
    |---|---|---|
    | `@f_once` | device | uploads constants; runs the launches that depend only on them and on parameters |
    | `@f_run` | device | runs the other launches |
    | `@f` | host | allocates, uploads, calls those two and downloads |

    Intermediates share one workspace, at multiples of 256 bytes, and their
    space is reused after their last reader. Reshapes cost nothing. Kernels
    write straight into the results; a result that is an argument, a constant
    or another result is copied.

    ```mlir
    %t = autosched.launch @a_module::@a(%x) : (tensor<8xf32>) -> tensor<8xf32>
    %y = autosched.launch @b_module::@b(%t) : (tensor<8xf32>) -> tensor<8xf32>
    ```

    becomes, in `@f_run`,

    ```mlir
    %t = memref.view %workspace[%c0][] : memref<256xi8> to memref<8xf32>
    gpu.launch_func @a_module::@a ... args(%x : memref<8xf32>, %t : memref<8xf32>)
    gpu.launch_func @b_module::@b ... args(%t : memref<8xf32>, %y : memref<8xf32>)
    ```

    A `cf.assert` in a kernel is erased if it always holds. Otherwise it stores
    its number in a status word that `@f` checks, and the kernel's loads are
    kept inside their buffers.

    In a function with other host code, each run of launches is outlined and
    planned in the same way, and the rest is bufferized to run on the CPU.

    A function that took memrefs before `--autosched-prepare` takes them again,
    and copies its results into those that it writes.

    Fails if a task has no kernels yet, if the module is already planned, if a
    buffer's size overflows, or if host code cannot be bufferized.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::func::FuncDialect",
    "::mlir::gpu::GPUDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
  ];
}

#endif // AUTOSCHED_PLAN_PASSES_TD
