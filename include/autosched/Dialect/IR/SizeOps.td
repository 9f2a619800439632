//===- SizeOps.td - Ops that state dynamic sizes on the host --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_SIZEOPS_TD
#define AUTOSCHED_DIALECT_IR_SIZEOPS_TD

include "autosched/Dialect/IR/Dialect.td"
include "mlir/IR/BuiltinAttributeInterfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Autosched_BindOp
    : Op<Autosched_Dialect, "bind", [AllTypesMatch<["source", "result"]>]> {
  let summary = "Names the dynamic extents of a tensor";
  let description = [{
    Gives `source` unchanged, and makes its dynamic extents the symbols of the
    function from number `first` on. `shape` has the result's extents, in which
    a symbol that must equal others is replaced by those.

    It stands in host functions from `--autosched-bind-sizes` to
    `--autosched-partition`, after each tensor whose shape follows from no
    other's. It is never erased as unused, since its symbols may be in use.

    ```mlir
    %y = autosched.bind %x from 1 as affine_map<()[s0, s1] -> (s0, 768)>
        : tensor<?x768xf32>
    ```
  }];
  let arguments = (ins AnyRankedTensor:$source,
                       ConfinedAttr<I32Attr, [IntNonNegative]>:$first,
                       AffineMapAttr:$shape);
  let results = (outs AnyRankedTensor:$result);
  let assemblyFormat = [{
    $source `from` $first `as` $shape attr-dict `:` type($result)
  }];
  let hasVerifier = 1;
}

def Autosched_SizeOp : Op<Autosched_Dialect, "size", [Pure]> {
  let summary = "A number that follows from dynamic extents";
  let description = [{
    An expression in the symbols that `autosched.bind` introduces. Unlike
    `tensor.dim` it is no use of a tensor, so it does not stand in the way of
    fusion.

    ```mlir
    %rows = autosched.size affine_map<()[s0, s1] -> (s0 * s1)>
    ```
  }];
  let arguments = (ins AffineMapAttr:$value);
  let results = (outs Index:$result);
  let assemblyFormat = "$value attr-dict";
  let hasVerifier = 1;
}

#endif // AUTOSCHED_DIALECT_IR_SIZEOPS_TD
