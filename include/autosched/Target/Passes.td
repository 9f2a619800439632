//===- Passes.td - Target passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TARGET_PASSES_TD
#define AUTOSCHED_TARGET_PASSES_TD

include "autosched/Device/Options.td"

def LowerPass : Pass<"autosched-lower", "::mlir::ModuleOp"> {
  let summary = "Compile the kernels and lower the host code";
  let description = [{
    Verifies the kernels, compiles each `gpu.module` to a linked code object
    (version 5) or to PTX, verifies what that uses, and lowers the host code.
    The result has upstream ops only. No vendor compiler or library is needed.

    ```mlir
    gpu.module @scale_module { gpu.func @scale(%x: memref<64xf32>) kernel ... }
    ```

    becomes

    ```mlir
    gpu.binary @scale_module [#gpu.object<#rocdl.target<O = 3, chip = "gfx942", abi = "500">, bin = "...">]
    ```

    A kernel takes each memref as one pointer, which must be a multiple of 16
    and must not overlap another if either is written. Its workgroup size is its
    `known_block_size`, or else the constant one that all its launches have.

    Fails where `--autosched-verify` does, before or after compiling, and at
    any op, type or call that the device has no code for.
  }];
  let options = Autosched_DeviceOptions;
}

def ExpandMathPass : Pass<"autosched-expand-math"> {
  let summary = "Write math functions in terms of basic arithmetic";
  let description = [{
    Replaces what a GPU has no instruction for: transcendental functions,
    powers, `arith.remf`, rounded integer divisions, complex arithmetic, and
    casts of and arithmetic on 8-bit floats. Types narrower than f32 are
    computed in f32. NaN, infinities and signed zeros behave as in C.
    `--autosched-lower` does this by itself; the pass exists to inspect the
    result and to run it on a CPU.

    ```mlir
    %y = math.powf %x, %three : f32
    ```

    becomes

    ```mlir
    %square = arith.mulf %x, %x : f32
    %y = arith.mulf %square, %x : f32
    ```

    It cannot fail: ops on tensors and on floats wider than f64 are left alone.
  }];
  let dependentDialects = [
    "::mlir::arith::ArithDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::vector::VectorDialect",
  ];
}

#endif // AUTOSCHED_TARGET_PASSES_TD
