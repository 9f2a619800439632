//===- Passes.td - Graph passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_PASSES_TD
#define AUTOSCHED_GRAPH_PASSES_TD

include "autosched/Graph/Options.td"

def PreparePass : Pass<"autosched-prepare", "::mlir::ModuleOp"> {
  let summary = "Turn linalg from any front end into plain, fused linalg";
  let description = [{
    Leaves all the work on tensors in structured linalg ops, with each chain of
    elementwise ops as one `linalg.generic`:

    1. Inlines calls that pass or return tensors, and rewrites linalg on memrefs
       as linalg on tensors. A public function that does nothing else with its
       memrefs takes tensors from here on, until `--autosched-plan`.
    2. Rewrites `arith` and `math` on tensors, `linalg.softmax`, `pack`,
       `unpack`, `tensor.concat`, `generate` and `insert_slice` as structured
       ops.
    3. Folds constants, assertions that hold and ops on empty tensors, and
       drops unused operands and results.
    4. Accumulates sums of narrow floats in f32, stores images in the chosen
       `layout`, and repacks weights.
    5. Fuses elementwise ops, also through reshapes and transposes. Work on
       parameters alone is kept apart from the work of each call.
    6. With `precision`, stores large f32 tensors in 16 bits, and records the
       type on the module as `autosched.precision`. Bodies still compute in f32.

    Ops of dynamic shape are only decomposed and fused, and become tasks here,
    to be tuned for `sizes`.

    Contractions, convolutions and reductions keep their op and its name unless
    an operand changes its layout. Ops of other dialects pass through.

    ```mlir
    %sum = arith.addf %x, %y : tensor<8xf32>
    %exp = math.exp %sum : tensor<8xf32>
    ```

    becomes

    ```mlir
    %exp = linalg.generic {...} ins(%x, %y : ...) outs(%empty : ...) {
    ^bb0(%a: f32, %b: f32, %out: f32):
      %0 = arith.addf %a, %b : f32
      %1 = math.exp %0 : f32
      linalg.yield %1 : f32
    } -> tensor<8xf32>
    ```

    Fails if `entry` names no function, and at a linalg op on unranked tensors,
    with a body that no kernel can run, or that reads what it writes.
  }];
  let options = Autosched_PrepareOptions;
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def PartitionPass : Pass<"autosched-partition", "::mlir::ModuleOp"> {
  let summary = "Move the linalg ops into one function per distinct task";
  let description = [{
    Expects the result of `--autosched-prepare`. Each task is one root op, the
    pads, views and cheap elementwise ops that it reads through, and at most
    one elementwise epilogue. A map takes in the reductions of its own rows, and
    the last product of attention the rest of that. Tasks of equal structure
    share a function, whose `weight` counts its calls; one that only prepares
    parameters has weight 0. The functions of the input keep their signatures.

    ```mlir
    func.func @main(%a: tensor<64x32xf32>, %b: tensor<32x16xf32>) -> ... {
      %0 = call @matmul_64x16x32(%a, %b) : ...
      return %0 : tensor<64x16xf32>
    }
    func.func private @matmul_64x16x32(%a: ..., %b: ...) -> tensor<64x16xf32>
        attributes {autosched.task = #autosched.task<weight = 1, flops = 65536>} {
      ...
      %2 = linalg.matmul {autosched.root} ins(%a, %b : ...) outs(%zeros : ...)
      return %2 : tensor<64x16xf32>
    }
    ```

    Tasks that the input already has are checked and kept. Fails at a linalg op
    that `--autosched-prepare` would refuse or decompose.
  }];
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

#endif // AUTOSCHED_GRAPH_PASSES_TD
