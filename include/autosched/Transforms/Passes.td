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
    "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::nvgpu::NVGPUDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::ub::UBDialect",
    "::mlir::vector::VectorDialect",
  ];
}

def InsertConversionsPass : Pass<"autosched-insert-conversions"> {
  let summary = "Bring a kernel's tiles to the threads that need them";
  let description = [{
    A part of `--autosched-apply`. An input in registers gets an
    `autosched.convert` if its op needs it in another layout, and so does what
    is left of an `autosched.reduce` after each wave has folded its part. A
    conversion that a few shuffles cannot do becomes a pass through LDS:

    ```mlir
    autosched.write %weights to %lds ...
    %view = autosched.read %lds ...
    %sum = linalg.generic ... ins(%view ...
    ```

    So does a view of a tile, unless each thread reads only the one element that
    it holds. A view's `autosched.lds` gives that buffer its swizzle.

    A factor of matrix instructions that is the same in all iterations of a
    loop, and is not in LDS, is loaded before the loop. With `wide_stores`, a
    tile is converted before it is stored, if shuffles give its lanes wider
    vectors.

    Fails for a kernel that cannot be emitted.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect",
                           "::mlir::memref::MemRefDialect"];
}

def InsertBarriersPass : Pass<"autosched-insert-barriers"> {
  let summary = "Put barriers between a kernel's conflicting accesses to LDS";
  let description = [{
    A part of `--autosched-apply`. Two accesses to a buffer conflict if one of
    them writes, unless they index its first dimension at different constants,
    or at different distances from a loop's counter modulo its size. An op
    reads what its views lead to. An `autosched.copy` counts where it starts
    against earlier accesses, and at each `autosched.wait` against later ones.

    ```mlir
    autosched.write %tile to %lds ...
    gpu.barrier // new
    %view = autosched.read %lds ...
    %sum = linalg.generic ... ins(%view ...
    ```

    Barriers that are already there count. An access within an
    `autosched.stagger` needs two. It cannot fail.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def ShareLdsPass : Pass<"autosched-share-lds"> {
  let summary = "Let a kernel's buffers in LDS overlap where they can";
  let description = [{
    A part of `--autosched-apply`, after `--autosched-insert-barriers`. Two
    buffers may overlap if a barrier follows the last access to one and
    precedes the first to the other, so an epilogue reuses the main loop's
    buffers. If that saves at least 1 KiB, each buffer gets its place in bytes:

    ```mlir
    %lds = memref.alloc() {autosched.lds = #autosched.lds<offset = 4096>} : memref<...>
    ```

    If the module has a device, a kernel whose workgroups all fit in its LDS
    anyway is left alone, and a barrier is added where that lets more of them
    fit on a compute unit.
  }];
  let dependentDialects = ["::mlir::gpu::GPUDialect"];
}

def ExpandProductsPass : Pass<"autosched-expand-products"> {
  let summary = "Turn a kernel's products into reads and matrix instructions";
  let description = [{
    The last part of `--autosched-apply` before the emitter. A product that
    `bind_matrix` has bound becomes reads of its factors in the instruction's
    layouts, and an `autosched.mma` for each round along k. Each round runs
    after the next one's reads have started:

    ```mlir
    %left1 = autosched.read %left ...
    %right1 = autosched.read %right ...
    %sum0 = autosched.mma [16, 8, 16] %left0[0], %right0[0], %sum ...
    autosched.boundary reads
    ```

    With `lag_matrix`, the loop carries the factors of its last round into the
    next iteration.

    Fails for a kernel that cannot be emitted.
  }];
  let dependentDialects = ["::mlir::tensor::TensorDialect"];
}

def PrintProfilesPass : Pass<"autosched-print-profiles", "::mlir::ModuleOp"> {
  let summary = "Print what the cost model counts in each kernel";
  let description = [{
    Runs after `--autosched-apply`, and changes nothing. It prints a JSON object
    for each launch: its grid, threads, LDS and live registers, the `steps` of
    its main loop, and a thread's instructions and bytes `per_step` and `once`.

    ```json
    {"name": "matmul", "steps": 32, "per_step": {"barriers": 1, ...}, ...}
    ```

    Counts are averages over the waves. A branch on data counts as not taken.
    Fails on a kernel that `--autosched-apply` has not emitted.
  }];
}

#endif // AUTOSCHED_TRANSFORMS_PASSES_TD
