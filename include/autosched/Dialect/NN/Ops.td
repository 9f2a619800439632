//===- Ops.td - Operations of the nn dialect ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_NN_OPS_TD
#define AUTOSCHED_DIALECT_NN_OPS_TD

include "autosched/Dialect/NN/Dialect.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def NN_SizeOp : Op<NN_Dialect, "size", [Pure]> {
  let summary = "Names a dynamic extent of an argument";
  let description = [{
    The model is meant for extents from `min` to `max` that are a multiple of
    `multiple`. Scans, sorts and scatters are cut into passes that suit the
    `usual` one.

    ```mlir
    %n = nn.size %x dim 0 {max = 512, multiple = 8} : tensor<?x4xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source, I64Attr:$dim,
                       DefaultValuedAttr<I64Attr, "0">:$min,
                       OptionalAttr<I64Attr>:$max,
                       DefaultValuedAttr<I64Attr, "1">:$multiple,
                       DefaultValuedAttr<I64Attr, "64">:$usual);
  let results = (outs Index:$result);
  let assemblyFormat = "$source `dim` $dim attr-dict `:` type($source)";
  let hasVerifier = 1;
}

def NN_ConstantOp : Op<NN_Dialect, "constant",
                       [Pure, AllTypesMatch<["value", "result"]>]> {
  let summary = "A tensor of known elements";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs AnyStaticShapeTensor:$result);
  let assemblyFormat = "attr-dict $value";
}

// All other ops have one form: tensors, then the index operands of their own,
// then the sizes of the result.
class NN_Op<string mnemonic, int fewest, int most, dag attributes,
            string head = "">
    : Op<NN_Dialect, mnemonic, [Pure, AttrSizedOperandSegments]> {
  let arguments = !con((ins Variadic<AnyRankedTensor>:$inputs,
                            Variadic<Index>:$symbols, Variadic<Index>:$sizes),
                       attributes);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = head # [{
    `(` $inputs `)` (`with` ` ` `[` $symbols^ `]`)? (`sizes` ` ` `[` $sizes^ `]`)?
    attr-dict `:` functional-type($inputs, results)
  }];
  let extraClassDeclaration = [{
    static constexpr size_t kFewestInputs = }] # fewest # [{;
    static constexpr size_t kMostInputs = }] # most # [{;
    ::mlir::RankedTensorType getInputType(unsigned position = 0) {
      return ::llvm::cast<::mlir::RankedTensorType>(
          getInputs()[position].getType());
    }
  }];
  let hasVerifier = 1;
}

defvar NN_Any = 1000000;

def NN_MapOp : NN_Op<"map", 1, 3, (ins NN_Function:$function), "$function"> {
  let summary = "Applies a function to the elements of broadcast tensors";
  let description = [{
    The operands have one element type, but for the condition of `select`.

    | Function | Meaning |
    |---|---|
    | `min`, `max` | give NaN if either operand is |
    | `div`, `rem` | round integers towards zero. An integer divisor of 0 is an error at run time |
    | `shl`, `shr` | shift all bits out if the amount is negative or too large |
    | `round` | rounds ties to even |
    | `cast` | truncates floats towards zero, wraps integers, and compares with zero for `i1` |

    ```mlir
    %y = nn.map max(%x, %zero) : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
    ```
  }];
}

def NN_IndexOp : NN_Op<"index", 0, 0, (ins AffineMapAttr:$map)> {
  let summary = "Gives each element a function of its position and of sizes";
  let description = [{
    The elements are `i64`. What `map` divides must not be negative.

    ```mlir
    %odd = nn.index() {map = affine_map<(d0) -> (d0 * 2 + 1)>} : () -> tensor<4xi64>
    ```
  }];
}

def NN_ViewOp : NN_Op<"view", 1, 1, (ins AffineMapAttr:$map)> {
  let summary = "Reads a tensor through an affine map";
  let description = [{
    Element `i` is the input's at `map(i)[symbols]`, which must exist. This
    transposes, broadcasts, flips, repeats, and takes diagonals and windows.
  }];
}

def NN_ReshapeOp : NN_Op<"reshape", 1, 1, (ins)> {
  let summary = "Gives the same elements in row-major order another shape";
}

def NN_SliceOp : NN_Op<"slice", 1, 1, (ins DenseI64ArrayAttr:$strides)> {
  let summary = "Takes a strided box out of a tensor";
  let description = [{
    The symbols are its offsets. The box must lie inside the input.
  }];
}

def NN_InsertOp : NN_Op<"insert", 2, 2, (ins DenseI64ArrayAttr:$strides)> {
  let summary = "Replaces a strided box of a tensor";
  let description = [{
    The mirror image of `nn.slice`. The second input is the box, and the symbols
    are its offsets in the first.
  }];
}

def NN_PadOp : NN_Op<"pad", 1, 1, (ins ElementsAttr:$value)> {
  let summary = "Surrounds a tensor with a constant";
  let description = [{
    The symbols are the amounts before each dimension, then those after each.
    None is negative.
  }];
}

def NN_ConcatOp : NN_Op<"concat", 1, NN_Any, (ins I64Attr:$dim)> {
  let summary = "Joins tensors along a dimension";
}

def NN_GatherOp : NN_Op<"gather", 1, NN_Any,
                        (ins UnitAttr:$wrap, UnitAttr:$clamp)> {
  let summary = "Reads a tensor at indices that are data";
  let description = [{
    The first input is followed by a tensor of indices for each of its
    dimensions, and these are broadcast to the result. With `wrap`, a negative
    index counts from the end. An index out of range is an error at run time,
    unless `clamp` moves it to the nearest element. One that `nn.index` gives
    must be in range.
  }];
}

def NN_ScatterOp : NN_Op<"scatter", 3, 3,
                         (ins OptionalAttr<NN_Function>:$function, I64Attr:$dim,
                              UnitAttr:$wrap, UnitAttr:$checked),
                         "($function^)?"> {
  let summary = "Changes a tensor at indices that are data";
  let description = [{
    Takes a tensor, indices and updates, all of one rank. The updates have the
    tensor's shape, but along `dim` the extent that is the symbol, and the
    indices are broadcast to them. Each goes to the place along `dim` that its
    index names.

    Of several updates for one place the last is kept, or all are folded into
    the element by `add`, `mul`, `min` or `max`. Narrow floats are folded in f32.
    With `wrap`, a negative index counts from the end. An index out of range is
    an error at run time if `checked`, and else its update is left out.
  }];
}

def NN_CheckOp : NN_Op<"check", 2, 2, (ins StrAttr:$message)> {
  let summary = "Passes a tensor on, and fails the call unless a condition holds";
  let description = [{
    The second input is the condition. Both are broadcast to the result.
  }];
}

def NN_RandomOp : NN_Op<"random", 1, 1, (ins I64Attr:$stream)> {
  let summary = "Gives random bits that follow from a seed";
  let description = [{
    The input is one `i64`, and the elements are `ui64`. Each is the first half
    of what Philox4x32-10 gives with the seed as its key. The counter is the
    element's row-major position, and then `stream`.
  }];
}

def NN_ScanOp : NN_Op<"scan", 1, 1, (ins NN_Function:$function, I64Attr:$dim),
                      "$function"> {
  let summary = "Folds each element with all before it along a dimension";
  let description = [{
    The function is `add`, `mul`, `min`, `max` or `logaddexp`. The work is
    linear, and the terms are grouped in a fixed tree.
  }];
}

def NN_SegmentsOp : NN_Op<"segments", 3, 3,
                          (ins NN_Function:$function, I64Attr:$dim),
                          "$function"> {
  let summary = "Folds ranges along a dimension, as `nn.reduce` does";
  let description = [{
    The first input is followed by the starts and the ends of the ranges, which
    are broadcast to the result. The symbol is its extent along `dim`, to which
    the ranges are cut. Each is folded in order.
  }];
}

def NN_SortOp : NN_Op<"sort", 1, 1, (ins I64Attr:$dim, UnitAttr:$descending)> {
  let summary = "Gives the first elements in order, and their positions";
  let description = [{
    The symbol is the input's extent along `dim`. That of the results may be
    less, which makes this a top-k. Equal elements keep their order, and NaNs
    count as the greatest.

    ```mlir
    %best, %where = nn.sort(%x) with [%n] {dim = 0, descending}
        : (tensor<1000xf32>) -> (tensor<5xf32>, tensor<5xi64>)
    ```
  }];
  let results = (outs AnyRankedTensor:$result, RankedTensorOf<[I64]>:$position);
}

def NN_SearchOp : NN_Op<"search", 2, 2, (ins UnitAttr:$right)> {
  let summary = "Finds by bisection where elements belong in sorted rows";
  let description = [{
    Takes the rows, whose length is the symbol, and the elements. Their leading
    dimensions are broadcast. Gives as an `i64` the number of those in the row
    that are less, or with `right` not greater.
  }];
}

def NN_ReduceOp : NN_Op<"reduce", 1, 1,
                        (ins NN_Function:$function, DenseI64ArrayAttr:$dims),
                        "$function"> {
  let summary = "Folds dimensions away by `add`, `mul`, `min` or `max`";
}

def NN_FindOp : NN_Op<"find", 1, 1, (ins NN_Function:$function, I64Attr:$dim),
                      "$function"> {
  let summary = "Finds the `min` or `max` along a dimension, and its position";
  let description = [{
    Of equal elements the first is found, and a NaN before any number.
  }];
  let results = (outs AnyRankedTensor:$result, RankedTensorOf<[I64]>:$position);
}

def NN_ContractOp : NN_Op<"contract", 2, 2, (ins AffineMapArrayAttr:$maps)> {
  let summary = "Sums the products of two tensors";
  let description = [{
    `maps` are projected permutations, for the inputs and then the result. The
    loops that the result lacks are summed over.
  }];
}

def NN_ConvOp : NN_Op<"conv", 2, 2,
                      (ins DenseI64ArrayAttr:$strides,
                           DenseI64ArrayAttr:$dilations,
                           DenseI64ArrayAttr:$low, DenseI64ArrayAttr:$high,
                           DefaultValuedAttr<I64Attr, "1">:$groups,
                           UnitAttr:$transposed)> {
  let summary = "Convolves images of any rank with a filter";
  let description = [{
    Images are batch x channels x positions, and get `low` and `high` zeros. The
    filter is output channels x input channels of a group x window.

    If `transposed`, the filter is input channels x output channels of a group x
    window, and `low` and `high` are cut off the result. `high` may then be
    negative.
  }];
}

def NN_PoolOp : NN_Op<"pool", 1, 1,
                      (ins NN_Function:$function, DenseI64ArrayAttr:$window,
                           DenseI64ArrayAttr:$strides,
                           DenseI64ArrayAttr:$dilations), "$function"> {
  let summary = "Folds each window of the last dimensions, as `nn.reduce` does";
}

def NN_SoftmaxOp : NN_Op<"softmax", 1, 1,
                         (ins I64Attr:$dim, UnitAttr:$log, UnitAttr:$masked)> {
  let summary = "The softmax along a dimension, or its logarithm";
  let description = [{
    A row that is all -inf gives NaNs, or zeros if `masked`.
  }];
}

def NN_NormalizeOp : NN_Op<"normalize", 1, 1,
                           (ins DenseI64ArrayAttr:$dims, F64Attr:$epsilon,
                                UnitAttr:$center)> {
  let summary = "Divides by the root mean square over some dimensions";
  let description = [{
    `epsilon` is added to the mean square. With `center`, the mean is subtracted
    first. This is the core of the layer, group, instance and RMS norms.
  }];
}

def NN_AttentionOp : NN_Op<"attention", 3, 4,
                           (ins F64Attr:$scale, UnitAttr:$causal)> {
  let summary = "Scaled dot-product attention";
  let description = [{
    Takes queries, keys and values, whose leading dimensions are broadcast, and
    perhaps a mask, which is broadcast to the scores. A float mask is added to
    them, and an `i1` mask adds -inf where it is false. If `causal`, query `i`
    sees the keys up to `i`. A query that sees no key gives zeros.

    The softmax is rounded to the type of the values.
  }];
}

#endif // AUTOSCHED_DIALECT_NN_OPS_TD
