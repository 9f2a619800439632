//===- Dialect.td - The nn dialect ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_NN_DIALECT_TD
#define AUTOSCHED_DIALECT_NN_DIALECT_TD

include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"

def NN_Dialect : Dialect {
  let name = "nn";
  let cppNamespace = "::autosched::nn";
  let summary = "What importers bring a model down to";
  let description = [{
    The few ops that an importer names, and that `--autosched-lower-nn` turns
    into linalg. Nothing is implicit but broadcasting, which repeats static
    extents of 1 and adds leading dimensions.

    - Integers are signed unless their type is `ui8` to `ui64`, or `i1`.
    - An op with dynamic results takes their extents as `sizes`, in order. These
      are `arith` expressions in the results of `nn.size`.
    - An op that sums or compares many elements first converts them to the
      element type of its result, and computes in that.
  }];
}

class NN_Enum<string name, string summary, list<string> keywords>
    : I32EnumAttr<name, summary,
                  !foreach(index, !range(keywords),
                           I32EnumAttrCase<
                               !toupper(!substr(keywords[index], 0, 1)) #
                                   !substr(keywords[index], 1),
                               index, keywords[index]>)> {
  let cppNamespace = "::autosched::nn";
}

// In the order of the number of their operands, on which `getArity` relies.
def NN_Function : NN_Enum<"Function", "an elementwise function", [
  "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh", "bitcast", "cast",
  "ceil", "conj", "cos", "cosh", "erf", "erfc", "exp", "exp2", "expm1", "floor",
  "imag", "log", "log10", "log1p", "log2", "neg", "real", "round", "rsqrt",
  "sin", "sinh", "sqrt", "tan", "tanh", "trunc",
  "add", "and", "atan2", "complex", "copysign", "div", "eq", "le", "logaddexp",
  "lt", "max", "min", "mul", "ne", "or", "pow", "rem", "shl", "shr", "sub",
  "xor",
  "select",
]>;

#endif // AUTOSCHED_DIALECT_NN_DIALECT_TD
