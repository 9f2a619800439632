//===- Attributes.td - Attributes that pass between stages ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_ATTRIBUTES_TD
#define AUTOSCHED_DIALECT_IR_ATTRIBUTES_TD

include "autosched/Dialect/IR/Dialect.td"
include "mlir/IR/AttrTypeBase.td"

class Autosched_Attr<string name, string attrMnemonic>
    : AttrDef<Autosched_Dialect, name> {
  let mnemonic = attrMnemonic;
}

def Autosched_DeviceAttr : Autosched_Attr<"Device", "device"> {
  let summary = "A row of the device table, and what differs from it";
  let description = [{
    Names a chip or a product. The dictionary overrides single limits, by the
    names of the pass options.

    ```mlir
    #autosched.device<"mi300x", {"lds-bytes" = 32768}>
    ```
  }];
  let parameters = (ins StringRefParameter<>:$deviceName,
                        OptionalParameter<"::mlir::DictionaryAttr">:$overrides);
  let assemblyFormat = "`<` $deviceName (`,` $overrides^)? `>`";
}

def Autosched_NumericsAttr : Autosched_Attr<"Numerics", "numerics"> {
  let summary = "The floating-point liberties that kernels may take";
  let description = [{
    - `fma`: fuse a multiply and an add.
    - `reorder`: sum a reduction in another, but fixed, order.
    - `flush_denormals`: flush f32 denormals on chips that otherwise lose half
      their rate (gfx803).
    - `winograd`: compute 3x3 convolutions by Winograd's algorithm, if `reorder`
      is allowed too.
    - `tf32`: multiply f32 factors with 10 bits of mantissa, where the chip has
      matrix instructions for that (TF32, xf32).

    A module without the attribute allows all but `tf32`.
  }];
  let parameters = (ins DefaultValuedParameter<"bool", "true">:$fma,
                        DefaultValuedParameter<"bool", "true">:$reorder,
                        DefaultValuedParameter<"bool", "false">:$flush_denormals,
                        DefaultValuedParameter<"bool", "true">:$winograd,
                        DefaultValuedParameter<"bool", "false">:$tf32);
  let builders = [
    AttrBuilder<(ins "bool":$fma, "bool":$reorder, "bool":$flush_denormals,
                     "bool":$winograd), [{
      return $_get($_ctxt, fma, reorder, flush_denormals, winograd, false);
    }]>
  ];
  let assemblyFormat = "`<` struct(params) `>`";
}

def Autosched_TaskAttr : Autosched_Attr<"Task", "task"> {
  let summary = "Marks a function as a task";
  let description = [{
    `weight` is how often the program calls the task, and `flops` the
    arithmetic operations of one call by the direct algorithm.
  }];
  let parameters = (ins "int64_t":$weight, "int64_t":$flops);
  let assemblyFormat = "`<` struct(params) `>`";
}

def Autosched_BlockedAttr : Autosched_Attr<"Blocked", "blocked"> {
  let summary = "Lane layout of a register tile";
  let description = [{
    As a tensor's encoding, it says that the tensor lives in registers, and
    which thread holds which element. Along each dimension, `threads` threads
    hold `piece` consecutive elements each, and that pattern repeats until it
    covers the tile. A repeat is a *virtual thread*.

    Threads are numbered in row-major order within a block of the shape
    `cluster`, and so are those blocks.

    ```mlir
    // Each of 256 threads holds 2x2 pieces of 4x4 elements.
    tensor<128x128xf32, #autosched.blocked<threads = [16, 16], piece = [4, 4],
                                           cluster = [1, 1]>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$threads,
                        ArrayRefParameter<"int64_t">:$piece,
                        ArrayRefParameter<"int64_t">:$cluster);
  let assemblyFormat = [{
    `<` `threads` `=` `[` $threads `]` `,` `piece` `=` `[` $piece `]` `,`
    `cluster` `=` `[` $cluster `]` `>`
  }];
  let genVerifyDecl = 1;
}

def Autosched_CyclicAttr : Autosched_Attr<"Cyclic", "cyclic"> {
  let summary = "Lane layout of a tile that all threads copy together";
  let description = [{
    The tile is cut into chunks of `vector` elements along dimension `along`,
    which are dealt to the workgroup's threads in turn: first `run` neighbours
    along that dimension, then the other dimensions, then the next run. Threads
    that are left over in the last round repeat earlier chunks. With a `depth`,
    a chunk is that many vectors, neighbours in the last other dimension.

    ```mlir
    tensor<128x16xf32, #autosched.cyclic<along = 1, vector = 4, run = 2>>
    ```
  }];
  let parameters = (ins "int64_t":$along, "int64_t":$vector, "int64_t":$run,
                        DefaultValuedParameter<"int64_t", "1">:$depth);
  let builders = [
    AttrBuilder<(ins "int64_t":$along, "int64_t":$vector, "int64_t":$run), [{
      return $_get($_ctxt, along, vector, run, int64_t(1));
    }]>];
  let assemblyFormat = "`<` struct(params) `>`";
  let extraClassDeclaration = [{
    /// The dimension of `depth`, in a tile of two or more.
    int64_t getAcross(int64_t rank) const {
      return getAlong() == rank - 1 ? rank - 2 : rank - 1;
    }
  }];
  let genVerifyDecl = 1;
}

def Autosched_MatrixAttr : Autosched_Attr<"Matrix", "matrix"> {
  let summary = "Lane layout of the results of matrix instructions";
  let description = [{
    The tile is cut into one block for each of `waves`, which are numbered in
    row-major order. A wave covers the last two dimensions of its block with the
    device's m x n x k `instruction` for the `input` type, and its lanes hold
    what that instruction gives them. A sum of products whose result has this
    layout is computed by those instructions.

    ```mlir
    tensor<128x128xf32, #autosched.matrix<instruction = [32, 32, 8] of f16,
                                          waves = [2, 2]>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"int64_t">:$instruction,
                        "::mlir::Type":$input,
                        ArrayRefParameter<"int64_t">:$waves);
  let assemblyFormat = [{
    `<` `instruction` `=` `[` $instruction `]` `of` $input `,`
    `waves` `=` `[` $waves `]` `>`
  }];
  let genVerifyDecl = 1;
}

#endif // AUTOSCHED_DIALECT_IR_ATTRIBUTES_TD
