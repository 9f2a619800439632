//===- Ops.td - Operations of the autosched dialect -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_OPS_TD
#define AUTOSCHED_DIALECT_IR_OPS_TD

include "autosched/Dialect/IR/Attributes.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

class Autosched_Op<string mnemonic, list<Trait> traits = []>
    : Op<Autosched_Dialect, mnemonic, traits>;

def Autosched_LaunchOp : Autosched_Op<"launch", [
    Pure, DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "Runs a kernel on tensors";
  let description = [{
    What a schedule leaves of a task: launches of `gpu.func` kernels, before
    any buffer is placed. The kernel takes one flat, row-major memref for each
    operand and then for each result. It only reads the former, and writes
    every element of the latter. Buffers are aligned to 16 bytes, and results
    alias nothing. The kernel's `known_grid_size` and `known_block_size` give
    the shape of the launch.

    ```mlir
    %c = autosched.launch @kernels::@matmul(%a, %b)
        : (tensor<8x4xf32>, tensor<4x2xf32>) -> tensor<8x2xf32>
    ```
  }];
  let arguments = (ins SymbolRefAttr:$kernel,
                       Variadic<AnyStaticShapeTensor>:$inputs);
  let results = (outs Variadic<AnyStaticShapeTensor>:$results);
  let assemblyFormat = [{
    $kernel `(` $inputs `)` attr-dict `:` functional-type($inputs, $results)
  }];
}

#endif // AUTOSCHED_DIALECT_IR_OPS_TD
