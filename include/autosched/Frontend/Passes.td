//===- Passes.td - Frontend passes ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_FRONTEND_PASSES_TD
#define AUTOSCHED_FRONTEND_PASSES_TD

include "mlir/Pass/PassBase.td"

def LowerNNPass : Pass<"autosched-lower-nn", "::mlir::ModuleOp"> {
  let summary = "Lower the nn dialect of the importers to linalg";
  let description = [{
    Turns each op of the [`nn` dialect](nn.md) into `linalg.generic` and
    `tensor` ops, in the forms that `--autosched-prepare` knows best. Unsigned
    types become signless, also in signatures.

    What costs less to repeat than to load is computed in each body that reads
    it: constants, broadcasts, casts that widen, and integers that follow from
    positions and sizes. So a 16-bit tensor stays 16-bit in memory, and a causal
    mask is a comparison of indices.

    ```mlir
    %wide = nn.map cast(%x) : (tensor<8xui8>) -> tensor<8xi64>
    %sum = nn.reduce add(%wide) {dims = array<i64: 0>} : (tensor<8xi64>) -> tensor<i64>
    ```

    becomes

    ```mlir
    %sum = linalg.generic {...} ins(%x : tensor<8xi8>) outs(%zero : tensor<i64>) {
    ^bb0(%in: i8, %out: i64):
      %0 = arith.extui %in : i8 to i64
      %1 = arith.addi %out, %0 : i64
      linalg.yield %1 : i64
    } -> tensor<i64>
    ```

    A scan, a sort or a scatter becomes [a few such ops](../pytorch.md#scans-sorts-and-scatters), each of
    which is tuned as a task.

    Fails at a function that does not apply to its element type.
  }];
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::complex::ComplexDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

#endif // AUTOSCHED_FRONTEND_PASSES_TD
