//===- Passes.td - Graph passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_PASSES_TD
#define AUTOSCHED_GRAPH_PASSES_TD

include "autosched/Graph/Options.td"

class PrepareStagePass<string name>
    : Pass<"autosched-" # name, "::mlir::ModuleOp"> {
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::bufferization::BufferizationDialect",
    "::mlir::cf::ControlFlowDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::math::MathDialect",
    "::mlir::memref::MemRefDialect",
    "::mlir::scf::SCFDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

def PreparePass : PrepareStagePass<"prepare"> {
  let summary = "Turn linalg from any front end into plain, fused linalg";
  let description = [{
    Leaves all the work on tensors in structured linalg ops, with each chain of
    elementwise ops as one `linalg.generic`. It runs these passes, whose names
    start with `--autosched-`, and gives them its options:

    1. `inline-calls`, `raise-memrefs`, `fold-constants`
    2. `find-nan-positions`, `mark-loops`, `bind-sizes`
    3. `decompose`, `check-gathers`, `normalize`, `widen-sums`
    4. `arrange-factors`, `choose-layout`, `repack-weights`, `normalize`
    5. `split-invariant-work`, `fuse-elementwise`
    6. `fold-extensions`, `narrow-tensors`, `merge-products`
    7. `materialize-views`, `repeat-mask-tests`

    Those after `decompose` refuse a linalg op that it would rewrite.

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
}

def InlineCallsPass : PrepareStagePass<"inline-calls"> {
  let summary = "Inline the calls that pass tensors or lead to linalg";
  let description = [{
    Also erases the private functions that this leaves unused. Fails if `entry`
    names no function, or if the module would grow beyond the limit of ops.
  }];
  let options = [Autosched_EntryOption];
}

def RaiseMemRefsPass : PrepareStagePass<"raise-memrefs"> {
  let summary = "Rewrite linalg on memrefs as linalg on tensors";
  let description = [{
    A public function that does nothing else with its memrefs takes tensors
    from here on, until `--autosched-plan`. Fails at an op that reads what it
    writes.
  }];
}

def FoldConstantsPass : PrepareStagePass<"fold-constants"> {
  let summary = "Fold constants, true assertions and sizes that are static";
  let description = [{
    Host code of other dialects stays as it is.
  }];
}

def FindNanPositionsPass : PrepareStagePass<"find-nan-positions"> {
  let summary = "Follow an argmax that stops at a NaN with a search for it";
  let description = [{
    Threads that share the reduction cannot tell where it would stop, so a
    second op walks those rows again in order. Needs `reorder`.
  }];
}

def MarkLoopsPass : PrepareStagePass<"mark-loops"> {
  let summary = "Mark the loops that a launch plan can hold";
  let description = [{
    An `scf.for` gets `autosched.loop` if it only computes tensors, which keep
    their shapes, and its bounds follow from shapes. It then counts from 0 in
    steps of 1, and what is the same in each iteration comes before it. Any
    other loop stays on the host.
  }];
}

def BindSizesPass : PrepareStagePass<"bind-sizes"> {
  let summary = "State every dynamic extent in the symbols of its function";
  let description = [{
    Each dynamic argument, and each tensor whose shape follows from no other's,
    gets an `autosched.bind`. Symbols that an op needs to be equal become one.
    Every size then is an `autosched.size`, and later passes treat static and
    dynamic ops alike. A minimum or a maximum of sizes becomes the extent of an
    empty tensor, and so a symbol. Assertions on sizes get a form that a launch
    plan can check, and the bounds of a public function's sizes join its
    `autosched.requires`.

    ```mlir
    %rows = tensor.dim %x, %c0 : tensor<?x8xf32>
    %empty = tensor.empty(%rows) : tensor<?x8xf32>
    ```

    becomes

    ```mlir
    %0 = autosched.bind %x from 0 as affine_map<()[s0] -> (s0, 8)> : ...
    %rows = autosched.size affine_map<()[s0] -> (s0)>
    %empty = tensor.empty(%rows) : tensor<?x8xf32>
    ```

    Fails if the sizes or bounds do not fit a function, and at an operand of a
    linalg op whose size does not follow from the shapes of tensors.
  }];
  let options = Autosched_SizeOptions;
}

def DecomposePass : PrepareStagePass<"decompose"> {
  let summary = "Rewrite all work on tensors as structured ops";
  let description = [{
    Rewrites `arith` and `math` on tensors, `linalg.softmax`, `pack`, `unpack`,
    `tensor.concat`, `generate`, `insert_slice` and the like. Removes ops that
    have no elements, and passes the host's scalars as rank-0 tensors.
  }];
}

def CheckGathersPass : PrepareStagePass<"check-gathers"> {
  let summary = "Make operands of regular gathers, and check the others";
  let description = [{
    A tensor that a body reads at an affine function of its indices becomes an
    operand. Any other `tensor.extract` or `insert` gets an assertion, unless
    its indices are sure to be in range.
  }];
}

def NormalizePass : PrepareStagePass<"normalize"> {
  let summary = "Give every elementwise op one form";
  let description = [{
    That is a `linalg.generic` with loops in the order of its result. Also
    drops unused operands and results, and spells each splat as a fill.
  }];
}

def FoldPositionsPass : PrepareStagePass<"fold-positions"> {
  let summary = "Find the tensors that positions alone make constant";
  let description = [{
    A test on integers that follow from indices, such as whether a range ever
    skips a number, becomes a fill if it has one outcome at all sizes. Sums of
    such zeros, and elements that are gathered from a fill, follow.
  }];
}

def WidenSumsPass : PrepareStagePass<"widen-sums"> {
  let summary = "Accumulate sums of narrow floats in f32";
  let description = [{
    Marks the module with `autosched.wide_sums` if there is one. Needs
    `reorder`.
  }];
}

def ArrangeFactorsPass : PrepareStagePass<"arrange-factors"> {
  let summary = "Fold broadcasts and transpositions into products";
  let description = [{
    A product reads the source of a broadcast factor, and gives its result in
    the order that a softmax reads it in.
  }];
}

def ChooseLayoutPass : PrepareStagePass<"choose-layout"> {
  let summary = "Choose where the channels of images lie";
  let description = [{
    Converts each region of convolutions whole or not at all, so that
    transpositions remain only at its edges.
  }];
  let options = [Autosched_LayoutOption];
}

def RepackWeightsPass : PrepareStagePass<"repack-weights"> {
  let summary = "Transpose weights to the order that suits their product";
  let description = [{
    Weights are factors that depend only on parameters and constants, so the
    transposition runs once. A large convolution of a channels-last image has
    any other filter transposed in each call.
  }];
}

def SplitInvariantWorkPass : PrepareStagePass<"split-invariant-work"> {
  let summary = "Move work on parameters out of elementwise bodies";
  let description = [{
    The scale of a batch norm, say, gets an op of its own, which runs once.
  }];
}

def FuseElementwisePass : PrepareStagePass<"fuse-elementwise"> {
  let summary = "Fuse elementwise ops, also through reshapes and transposes";
  let description = [{
    An op moves above those that separate it from a reduction, so that it can
    be its epilogue. Nothing is computed twice.
  }];
}

def FoldExtensionsPass : PrepareStagePass<"fold-extensions"> {
  let summary = "Let products read narrow factors that were extended to f32";
  let description = [{
    If there is such a product, repacks, normalizes and fuses again.
  }];
}

def NarrowTensorsPass : PrepareStagePass<"narrow-tensors"> {
  let summary = "Store large f32 tensors in 16 bits";
  let description = [{
    Bodies still compute in f32. Records the type on the module as
    `autosched.precision`, then repacks, normalizes and fuses again. Does
    nothing for f32.
  }];
  let options = [Autosched_PrecisionOption];
}

def FuseVectorProductsPass : PrepareStagePass<"fuse-vector-products"> {
  let summary = "Make one task of the products of a vector";
  let description = [{
    They become one reduction with a sum for each column that an output needs,
    and their weights stay where they are. The elementwise ops that follow, such
    as a rotation or a gate, become its epilogue. If an RMS norm gives the
    vector, one more sum replaces that. Needs `reorder`. With factors of 16
    bits, the vector may have up to 32 rows and the weights may be packed,
    unless the device is known to have no matrix instructions. In a device
    loop, a small product may have rows of any float, and a batch of matrices.
  }];
}

def MergeProductsPass : PrepareStagePass<"merge-products"> {
  let summary = "Make one product of those that share their data";
  let description = [{
    Their weights, which must have one shape, are stacked once. If there are
    any, fuses again.
  }];
}

def KeepPackedPass : PrepareStagePass<"keep-packed"> {
  let summary = "Leave it to each product to unpack its weights";
  let description = [{
    A factor that takes much more space than the tensors it is computed from
    becomes one op, marked `autosched.unpacks`, which is never stored. The
    parts of it that read only parameters, and are no larger than what they
    read, run once. That puts codes of 4 or 8 bits side by side along the
    reduction, unless they already are. On a device with scaled matrix
    instructions, a product of two MX factors reads their codes and scales.
  }];
}

def MaterializeViewsPass : PrepareStagePass<"materialize-views"> {
  let summary = "Copy the pads and slices that are needed in memory";
  let description = [{
    Those are the ones that the host uses, and the ends of long chains. First,
    scatters take in the reshapes and transposes of their values, and a large
    convolution of few 16-bit channels gets factors with zeros for more.
  }];
}

def RepeatMaskTestsPass : PrepareStagePass<"repeat-mask-tests"> {
  let summary = "Repeat the comparisons of a mask in the logits of attention";
  let description = [{
    Its task can then skip hidden keys, though another task computes the mask.
    If the mask depends on data, a reduction counts the keys that it hides at
    either end, and the logits compare with those counts.
    Needs `reorder`.
  }];
}

def JoinTasksPass : PrepareStagePass<"join-tasks"> {
  let summary = "Give ops several results, where that saves a task";
  let description = [{
    Reductions of one input share a loop. An elementwise op that would be a task
    of its own becomes one more result of the op that it follows, of one that
    reads the same input, or of the norm or the epilogue that reads it. Gathers
    that one op reads are computed by it.
  }];
}

def PartitionPass : Pass<"autosched-partition", "::mlir::ModuleOp"> {
  let summary = "Move the linalg ops into one function per distinct task";
  let description = [{
    Expects the result of `--autosched-prepare`. Each task is one root op, the
    pads, views and cheap elementwise ops that it reads through, and at most
    one elementwise epilogue. Both may have several results. A map takes in the
    reductions of its own rows, and the last product of attention the rest of
    that. Tasks of equal structure share a function, whose `weight` counts its
    calls; one that only prepares parameters has weight 0. The functions of the
    input keep their signatures.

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

    A task of dynamic shape takes the symbols that it mentions as `index`
    arguments, and the host computes its sizes from `tensor.dim` again.

    Tasks that the input already has are checked and kept. Fails at a linalg op
    that `--autosched-prepare` would refuse or decompose.
  }];
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::affine::AffineDialect",
    "::mlir::arith::ArithDialect",
    "::mlir::func::FuncDialect",
    "::mlir::linalg::LinalgDialect",
    "::mlir::tensor::TensorDialect",
  ];
}

#endif // AUTOSCHED_GRAPH_PASSES_TD
