//===- TransformOps.td - The steps of a schedule --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD
#define AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD

include "mlir/Dialect/Transform/IR/TransformDialect.td"
include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

defvar Handle = TransformHandleTypeInterface;

// A tunable number is a literal, kept in `static_<name>`, or a parameter.
defvar Literal = OptionalAttr<I64Attr>;
defvar Param = Optional<TransformParamTypeInterface>;
defvar Literals = OptionalAttr<DenseI64ArrayAttr>;
defvar Params = Variadic<TransformParamTypeInterface>;

class Step<string mnemonic, bit consumesTarget, string numbers,
           list<Trait> traits = []>
    : Op<Transform_Dialect, "autosched." # mnemonic, traits # [
         DeclareOpInterfaceMethods<TransformOpInterface>,
         DeclareOpInterfaceMethods<MemoryEffectsOpInterface>]> {
  let cppNamespace = "::autosched";
  let assemblyFormat = "$target " # numbers #
                       " attr-dict `:` functional-type(operands, results)";
  let extraClassDefinition = [{
    void $cppClass::getEffects(
        ::llvm::SmallVectorImpl<::mlir::MemoryEffects::EffectInstance> &effects) {
      getStepEffects(*this, }] # !if(consumesTarget, "true", "false") # [{, effects);
    }
  }];
}

def ViewAsContractionOp : Step<"view_as_contraction", true, ""> {
  let summary = "Views an op as a matrix product";
  let description = [{
    Merges the loops of any op that reduces over two inputs into (m, n, k), or
    (batch, m, n, k), by its indexing maps. The two inputs become views of the
    shapes m x k and k x n, and a `tensor.pad` before them becomes the view's
    fill value. Nothing is copied, so a convolution becomes an implicit GEMM.
    The result's innermost dimension goes to n. Inputs keep their numbers.

    ```mlir
    %gemm = transform.autosched.view_as_contraction %conv
        : (!transform.any_op) -> !transform.any_op
    ```

    Consumes the handle. Fails, silenceably like all these ops, if the op has
    fewer than two such inputs, or scatters its results.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$viewed);
}

def ViewAsFlatOp : Step<"view_as_flat", true, ""> {
  let summary = "Merges an op's parallel loops, and its reduction loops";
  let description = [{
    Leaves one parallel loop, in the order of the result, and at most one
    reduction loop, in the op's order. Operands become views, whatever their
    indexing maps.

    ```mlir
    %flat = transform.autosched.view_as_flat %pool
        : (!transform.any_op) -> !transform.any_op
    ```

    Consumes the handle. Fails if the op scatters its results.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$viewed);
}

def WinogradOp : Step<"winograd", true, [{
    `tile` custom<Tunable>($tile, $static_tile)
  }]> {
  let summary = "Rewrites a 3x3 convolution by Winograd's algorithm";
  let description = [{
    F(2x2, 3x3) or F(4x4, 3x3), for any layout, size and padding. With `p` for
    `tile` + 2, it leaves four ops, each of which needs a kernel:

    | Result | Shape | Give each thread |
    |---|---|---|
    | `filter` | p x p x channels x features | p x p |
    | `input` | p x p x patches x channels | p x p |
    | `product` | p x p x patches x features | a tile, as a contraction |
    | `output` | images x rows x columns x features | `tile` x `tile` |

    The epilogue belongs to `output`'s kernel. `filter`'s runs only once if the
    filter is a parameter.

    ```mlir
    %filter, %input, %product, %output = transform.autosched.winograd %conv tile 2
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op,
                                  !transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails unless the op is in f32 or f64, has a stride and
    a dilation of 1 and no groups, and the numerics allow it.
  }];
  let arguments = (ins Handle:$target, Param:$tile, Literal:$static_tile);
  let results = (outs Handle:$filter, Handle:$input, Handle:$product,
                      Handle:$output);
}

def ExpandZeroPointsOp : Step<"expand_zero_points", true, ""> {
  let summary = "Takes the zero points out of a quantised product";
  let description = [{
    The sum of (a - x)(b - y) becomes the plain sum of ab over signed bytes,
    which matrix instructions can compute. The other terms go into its initial
    value. They need the sums of a's rows if there is a y, and of b's columns if
    there is an x; `sums` holds those ops, each of which needs a kernel. An
    unsigned factor is a signed one with a zero point of -128. The result is
    exact.

    ```mlir
    %product, %sums = transform.autosched.expand_zero_points %gemm
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails unless the op is viewed as a contraction, is such
    a sum, and has zero points that do not vary along k.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$product, Handle:$sums);
}

def SplitReductionOp : Step<"split_reduction", true, [{
    `ways` custom<Tunable>($ways, $static_ways)
    oilist(`granule` custom<Tunable>($granule, $static_granule))
  }], [AttrSizedOperandSegments]> {
  let summary = "Splits a reduction into parts for different workgroups";
  let description = [{
    Cuts the reduction into at most `ways` parts, each a multiple of `granule`
    long. `partial` has a new first dimension for the part. `combine` folds the
    parts into the initial value, in a fixed order, so runs repeat bit for bit.
    Each needs its own kernel, and the epilogue belongs to `combine`'s.

    ```mlir
    %partial, %combine = transform.autosched.split_reduction %gemm
        ways 9 granule 16
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails unless the op accumulates each result by one
    associative operation or is an argmax, or if the numerics forbid reordering.
  }];
  let arguments = (ins Handle:$target, Param:$ways, Literal:$static_ways,
                       Param:$granule, Literal:$static_granule);
  let results = (outs Handle:$partial, Handle:$combine);
}

def TileToWorkgroupsOp : Step<"tile_to_workgroups", true, [{
    `tile` custom<Tunables>($tile, $static_tile)
  }]> {
  let summary = "Gives each workgroup a tile of the result";
  let description = [{
    Moves the op into an `autosched.kernel`, and returns the op on one tile.
    The sizes are for the last dimensions of the result; earlier ones get 1.
    They need not divide the result: beyond its edge, threads repeat the work of
    others and their writes are masked.

    ```mlir
    %tile = transform.autosched.tile_to_workgroups %gemm tile [64, 64]
        : (!transform.any_op) -> !transform.any_op
    ```

    Consumes the handle. Fails unless each index of the op is a single loop,
    which `view_as_contraction` and `view_as_flat` bring about.
  }];
  let arguments = (ins Handle:$target, Params:$tile, Literals:$static_tile);
  let results = (outs Handle:$tiled);
}

def OrderWorkgroupsOp : Step<"order_workgroups", false, [{
    oilist(`group` custom<Tunable>($group, $static_group)
          | `dies` custom<Tunable>($dies, $static_dies))
  }], [AttrSizedOperandSegments]> {
  let summary = "Lets workgroups that share inputs run together";
  let description = [{
    The workgroups of the kernel around `target` take their tiles column by
    column within each `group` of rows, and not row by row, so that more of what
    they load is in the L2. If `group` does not divide the rows, the next
    smaller divisor is taken. A device that deals workgroups to its `dies` in
    turn, as an MI300X does to 8, gives each die consecutive tiles.

    ```mlir
    transform.autosched.order_workgroups %tile group 8 dies 8
        : (!transform.any_op) -> ()
    ```

    Fails if the op is not in a kernel, or the grid is dynamic.
  }];
  let arguments = (ins Handle:$target, Param:$group, Literal:$static_group,
                       Param:$dies, Literal:$static_dies);
}

def TileRowsToWorkgroupsOp : Step<"tile_rows_to_workgroups", true, [{
    `tile` custom<Tunables>($tile, $static_tile)
  }]> {
  let summary = "Gives each workgroup whole rows, with their reductions";
  let description = [{
    For a map whose rows read reductions of themselves, as in softmax and layer
    norm. It is viewed as rows x columns and tiled like `tile_to_workgroups`.
    The kernel first computes those reductions for its own rows, and passes
    their results through LDS. `reductions` holds them in program order, each as
    rows x iterations; `transform.split_handle` takes it apart.

    ```mlir
    %map, %reductions = transform.autosched.tile_rows_to_workgroups %softmax
        tile [4, 1024]
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails if a row reads another row's reduction.
  }];
  let arguments = (ins Handle:$target, Params:$tile, Literals:$static_tile);
  let results = (outs Handle:$map, Handle:$reductions);
}

def MatchAttentionOp : Step<"match_attention", false, ""> {
  let summary = "Finds the stages of attention, to give each its own kernels";
  let description = [{
    The root of an attention task is its last product. `scores` is the first,
    whose epilogue is the scale and the mask, and `softmax` is a map for
    `tile_rows_to_workgroups`. Schedule the three in that order.

    ```mlir
    %scores, %softmax = transform.autosched.match_attention %root
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Fails unless the op is such a product.
  }];
  let arguments = (ins Handle:$target);
  let results = (outs Handle:$scores, Handle:$softmax);
}

def TileAttentionOp : Step<"tile_attention", true, [{
    `queries` custom<Tunable>($queries, $static_queries)
    `values` custom<Tunable>($values, $static_values)
    `keys` custom<Tunable>($keys, $static_keys)
    oilist(`granule` custom<Tunable>($granule, $static_granule)
          | `lanes` custom<Tunable>($lanes, $static_lanes))
  }], [AttrSizedOperandSegments]> {
  let summary = "Makes attention one kernel, with an online softmax";
  let description = [{
    Gives each workgroup a tile of `queries` x `values` results, and a `loop`
    over blocks of `keys`, in which it carries each query's maximum and sum. No
    size need divide the problem. Queries and keys are padded with zeros to a
    multiple of `granule` elements. Each of three ops needs a binding:

    | Result | Tile | Its inputs | Bind it with |
    |---|---|---|---|
    | `scores` | queries x keys | queries and keys, to promote | `bind_threads` or `bind_matrix` |
    | `statistics` | lanes x queries | in LDS | `bind_threads`, with the lanes as a cluster |
    | `product` | queries x values | weights in LDS; values, to promote | `bind_threads` or `bind_matrix` |

    ```mlir
    %scores, %statistics, %product, %loop = transform.autosched.tile_attention
        %root queries 32 values 64 keys 64 granule 16 lanes 4
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op,
                                  !transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails like `match_attention`, if the numerics forbid
    reordering, and unless `lanes` is a power of two that divides `keys`.
  }];
  let arguments = (ins Handle:$target,
                       Param:$queries, Literal:$static_queries,
                       Param:$values, Literal:$static_values,
                       Param:$keys, Literal:$static_keys,
                       Param:$granule, Literal:$static_granule,
                       Param:$lanes, Literal:$static_lanes);
  let results = (outs Handle:$scores, Handle:$statistics, Handle:$product,
                      Handle:$loop);
}

def FuseEpilogueOp : Step<"fuse_epilogue", false, ""> {
  let summary = "Computes the op after a kernel on the tile, before it is stored";
  let description = [{
    Moves the elementwise op that uses the result of the kernel around `target`
    into that kernel.

    ```mlir
    transform.autosched.fuse_epilogue %tile : (!transform.any_op) -> ()
    ```

    Fails unless one such op is the only user of the kernel's only result.
  }];
  let arguments = (ins Handle:$target);
}

def TileReductionOp : Step<"tile_reduction", true, [{
    `by` custom<Tunable>($size, $static_size)
  }]> {
  let summary = "Loops over a reduction in steps";
  let description = [{
    Makes an `scf.for` of the outermost reduction that is longer than 1, and
    returns the op on one step, and the loop. The size need not divide the
    reduction: a sum of products reads zeros beyond its end, and any other body
    is masked. What is not made a loop is unrolled in the kernel.

    ```mlir
    %step, %loop = transform.autosched.tile_reduction %tile by 16
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails if the op is not in a kernel or has no reduction.
  }];
  let arguments = (ins Handle:$target, Param:$size, Literal:$static_size);
  let results = (outs Handle:$step, Handle:$loop);
}

def SliceReductionOp : Step<"slice_reduction", true, [{
    `ways` custom<Tunable>($ways, $static_ways)
    oilist(`granule` custom<Tunable>($granule, $static_granule)
          | `lanes` custom<Tunable>($lanes, $static_lanes))
  }], [AttrSizedOperandSegments]> {
  let summary = "Splits a reduction into slices for different threads";
  let description = [{
    `split_reduction` within a workgroup. The op's iterations are dealt to `ways`
    slices, `granule` at a time or else in equal blocks. `partial` has a new
    first dimension for the slice. After the loop around it, each `lanes`
    neighbouring slices are folded by shuffles, and the results go to LDS, from
    where `combine` folds them into the initial value. Bind each of the two to
    threads; for `lanes`, cluster the slices.

    ```mlir
    %partial, %combine = transform.autosched.slice_reduction %step
        ways 64 granule 4 lanes 32
        : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    ```

    Consumes the handle. Fails like `split_reduction`, and if the op is bound to
    threads or the numbers do not divide its reduction.
  }];
  let arguments = (ins Handle:$target, Param:$ways, Literal:$static_ways,
                       Param:$granule, Literal:$static_granule,
                       Param:$lanes, Literal:$static_lanes);
  let results = (outs Handle:$partial, Handle:$combine);
}

def PromoteToLdsOp : Step<"promote_to_lds", false, [{
    `operand` $input
    oilist(`transpose` $transpose
          | `pad` custom<Tunable>($pad, $static_pad)
          | `vector` custom<Tunable>($vector, $static_vector)
          | `along` custom<Tunable>($along, $static_along)
          | `run` custom<Tunable>($run, $static_run))
  }], [AttrSizedOperandSegments]> {
  let summary = "Has all threads copy an input's tile to LDS";
  let description = [{
    The op then reads the copy. `transpose` swaps the tile's last two dimensions
    in LDS, and `pad` adds unused elements to each row there, against bank
    conflicts. A thread copies `vector` elements at a time, and `run`
    neighbouring threads copy neighbouring vectors, both `along` a dimension of
    the tile. The defaults are 1, the whole row, and the last dimension. A
    vector is one load wherever its elements are provably contiguous and
    aligned, and several loads elsewhere.

    ```mlir
    transform.autosched.promote_to_lds %step operand 0 transpose pad 4 vector 4
        : (!transform.any_op) -> ()
    ```

    Fails if the input is already promoted, or `vector` and `run` do not divide
    the tile.
  }];
  let arguments = (ins Handle:$target, I64Attr:$input, UnitAttr:$transpose,
                       Param:$pad, Literal:$static_pad,
                       Param:$vector, Literal:$static_vector,
                       Param:$along, Literal:$static_along,
                       Param:$run, Literal:$static_run);
}

def TransposeInRegistersOp : Step<"transpose_in_registers", false, [{
    `operand` $input `rows` custom<Tunable>($rows, $static_rows)
  }]> {
  let summary = "Has a thread copy a block, so that a transposing copy is wide";
  let description = [{
    In the copy of a promoted input, each thread loads its vector from this many
    neighbouring `rows`. Where the copy transposes, it then writes that many
    elements at a time, and not one.

    ```mlir
    transform.autosched.transpose_in_registers %step operand 1 rows 4
        : (!transform.any_op) -> ()
    ```

    Fails unless the input is promoted and not yet pipelined, and `rows` divides
    its tile.
  }];
  let arguments = (ins Handle:$target, I64Attr:$input, Param:$rows,
                       Literal:$static_rows);
}

def SwizzleLdsOp : Step<"swizzle_lds", false, [{
    `operand` $input `rows` custom<Tunable>($rows, $static_rows)
  }]> {
  let summary = "Permutes an input's copy in LDS, against bank conflicts";
  let description = [{
    Each 16-byte chunk moves within its row of banks, by the exclusive or of the
    higher digits of its number. Chunks that are any power of two apart then lie
    in different banks, with no padding, as long as they are within `rows` rows
    of the tile. There the pattern repeats, so fewer rows need fewer addresses.

    ```mlir
    transform.autosched.swizzle_lds %step operand 0 rows 8
        : (!transform.any_op) -> ()
    ```

    Fails unless the input is promoted, and `rows` rows of its copy are a power
    of two of elements that divides the copy.
  }];
  let arguments = (ins Handle:$target, I64Attr:$input, Param:$rows,
                       Literal:$static_rows);
}

def UseBufferLoadsOp : Step<"use_buffer_loads", false, ""> {
  let summary = "Loads through buffer descriptors, which check bounds for free";
  let description = [{
    In the kernel around `target`, a load beyond an edge or in padding gets its
    zeros from the hardware and needs no mask, and a loop advances its addresses
    in a scalar register. This changes nothing on NVIDIA and gfx803, nor for
    tensors that are dynamic or have 2 GiB.

    ```mlir
    transform.autosched.use_buffer_loads %step : (!transform.any_op) -> ()
    ```

    Fails if the op is not in a kernel.
  }];
  let arguments = (ins Handle:$target);
}

def BindThreadsOp : Step<"bind_threads", false, [{
    `threads` custom<Tunables>($threads, $static_threads)
    oilist(`interleave` custom<Tunables>($interleave, $static_interleave)
          | `cluster` custom<Tunables>($cluster, $static_cluster))
  }], [AttrSizedOperandSegments]> {
  let summary = "Gives each thread a part of the tile, in registers";
  let description = [{
    Gives the accumulator the lane layout `#autosched.blocked`. The kernel has
    as many threads as its largest binding. With `interleave`, a thread's part is several pieces,
    one row of threads apart: virtual threads, which keep neighbours' accesses
    contiguous. `cluster` is the block of threads that get consecutive numbers.
    Each list is for the last dimensions of the tile, and implies 1 elsewhere.

    ```mlir
    transform.autosched.bind_threads %step threads [16, 16] interleave [2, 2]
        : (!transform.any_op) -> ()
    ```

    Fails unless `threads` times `interleave` divides the tile.
  }];
  let arguments = (ins Handle:$target,
                       Params:$threads, Literals:$static_threads,
                       Params:$interleave, Literals:$static_interleave,
                       Params:$cluster, Literals:$static_cluster);
}

def BindMatrixOp : Step<"bind_matrix", false, [{
    `instruction` custom<Tunables>($instruction, $static_instruction)
    `waves` custom<Tunables>($waves, $static_waves)
  }], [AttrSizedOperandSegments]> {
  let summary = "Gives each wave a part of the tile, for matrix instructions";
  let description = [{
    The counterpart of `bind_threads`: gives the accumulator the lane layout
    `#autosched.matrix`. `instruction` is the m, n and k of one of the device's,
    for the type of the op's factors. `waves` is for the last dimensions of the
    tile, and implies 1 elsewhere. The factors are best promoted to LDS with k
    contiguous, and swizzled.

    ```mlir
    transform.autosched.bind_matrix %step instruction [32, 32, 8] waves [2, 2]
        : (!transform.any_op) -> ()
    ```

    Fails unless the op is a sum of products that the numerics let the device's
    instruction compute, and `waves` times `instruction` divides the tile.
  }];
  let arguments = (ins Handle:$target,
                       Params:$instruction, Literals:$static_instruction,
                       Params:$waves, Literals:$static_waves);
}

def LagMatrixOp : Step<"lag_matrix", false, ""> {
  let summary = "Keeps the matrix cores busy across the main loop's barrier";
  let description = [{
    The last instructions of each step wait, with their factors in registers,
    until the next step has passed its barrier and started to read LDS. The
    first step multiplies zeros in their place. On NVIDIA, the loop's
    asynchronous copies start after those first reads.

    ```mlir
    transform.autosched.lag_matrix %step : (!transform.any_op) -> ()
    ```

    Fails unless the op is bound to matrix instructions and has a reduction.
  }];
  let arguments = (ins Handle:$target);
}

def KeepResidentOp : Step<"keep_resident", false, [{
    `workgroups` custom<Tunable>($workgroups, $static_workgroups)
  }]> {
  let summary = "Limits a kernel's registers, for occupancy";
  let description = [{
    Asks the backend to use so few registers that this many workgroups of the
    kernel around `target` fit on a compute unit. It spills if it must.

    ```mlir
    transform.autosched.keep_resident %step workgroups 2
        : (!transform.any_op) -> ()
    ```

    Fails if the op is not in a kernel.
  }];
  let arguments = (ins Handle:$target, Param:$workgroups,
                       Literal:$static_workgroups);
}

def PipelineOp : Step<"pipeline", false, [{
    `stages` custom<Tunable>($stages, $static_stages)
    oilist(`buffers` custom<Tunable>($buffers, $static_buffers))
  }], [AttrSizedOperandSegments]> {
  let summary = "Loads the next slab while computing on this one";
  let description = [{
    With 2 stages, each iteration starts the loads of the next one's promoted
    tiles, computes, and then stores them to LDS. With 2 `buffers`, the default,
    it stores to the other half of a doubled buffer and needs one barrier; with
    1 it needs two. With 3 stages and 2 buffers, an iteration first stores what
    the one before it loaded, and then loads two slabs ahead. 1 stage changes
    nothing.

    ```mlir
    transform.autosched.pipeline %loop stages 2 : (!transform.any_op) -> ()
    ```

    Fails if the loop has no promoted operand, or is pipelined or unrolled.
  }];
  let arguments = (ins Handle:$target, Param:$stages, Literal:$static_stages,
                       Param:$buffers, Literal:$static_buffers);
}

def PipelineAsyncOp : Step<"pipeline_async", false, [{
    `stages` custom<Tunable>($stages, $static_stages)
  }]> {
  let summary = "Copies several slabs ahead, from memory straight to LDS";
  let description = [{
    LDS holds `stages` slabs of each promoted tile, or all if there are fewer.
    Each iteration waits for its own and starts the copy of the one that is
    `stages` - 1 ahead: `cp.async` on NVIDIA, and loads to LDS on gfx942 and
    gfx950, where only 2 stages help. A copy goes through registers if it
    computes, transposes, fills with other than zero or has vectors that the
    device cannot copy, and on AMD if it is padded.

    ```mlir
    transform.autosched.pipeline_async %loop stages 4 : (!transform.any_op) -> ()
    ```

    Fails like `pipeline`, and unless there are 2 to 16 stages.
  }];
  let arguments = (ins Handle:$target, Param:$stages, Literal:$static_stages);
}

def HoistCopiesOp : Step<"hoist_copies", false, ""> {
  let summary = "Starts a loop's copies to LDS as early as they can be";
  let description = [{
    For a loop with several promoted ops, such as that of `tile_attention`. A
    copy that is the same in every iteration moves before the loop, the others'
    loads move to the start of the body, and barriers that then keep no two
    accesses apart are dropped. It comes after the loop's ops are bound.

    ```mlir
    transform.autosched.hoist_copies %loop : (!transform.any_op) -> ()
    ```

    Fails unless the loop is the outermost of a kernel, and has no asynchronous
    copies.
  }];
  let arguments = (ins Handle:$target);
}

def UnrollOp : Step<"unroll", true, [{
    `by` custom<Tunable>($factor, $static_factor)
  }]> {
  let summary = "Unrolls a loop of a kernel";
  let description = [{
    `transform.loop.unroll`, but the factor may be a parameter. A factor beyond
    the number of iterations unrolls them all. It copies the ops in the loop, so
    it comes after the steps that act on those.

    ```mlir
    transform.autosched.unroll %loop by 2 : (!transform.any_op) -> ()
    ```

    Consumes the handle. Fails if that would make more than 256 copies.
  }];
  let arguments = (ins Handle:$target, Param:$factor, Literal:$static_factor);
}

def MapToThreadsOp : Step<"map_to_threads", true, [{
    `threads` custom<Tunable>($threads, $static_threads)
  }]> {
  let summary = "The plain schedule: one thread for each result element";
  let description = [{
    Right for any linalg op on tensors. Each thread runs the reduction loops in
    their original order, in workgroups of at most `threads`. If the op scatters
    (`out[i + j]`, say), a thread owns all the elements that its loops could
    reach, and updates them in memory.

    ```mlir
    %mapped = transform.autosched.map_to_threads %op threads 64
        : (!transform.any_op) -> !transform.any_op
    ```

    Consumes the handle.
  }];
  let arguments = (ins Handle:$target, Param:$threads, Literal:$static_threads);
  let results = (outs Handle:$mapped);
}

#endif // AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_TD
