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
    - `flush_denormals`: take denormals for zero where that is faster: f32 on
      gfx803, and f16 and bf16 in the matrix instructions of gfx90a.
    - `winograd`: compute 3x3 convolutions by Winograd's algorithm, if `reorder`
      is allowed too.
    - `tf32`: multiply f32 factors with 10 bits of mantissa, where the chip has
      matrix instructions for that (TF32, xf32).

    A module without the attribute allows all but `flush_denormals` and
    `tf32`.
  }];
  let parameters = (ins DefaultValuedParameter<"bool", "true">:$fma,
                        DefaultValuedParameter<"bool", "true">:$reorder,
                        DefaultValuedParameter<"bool", "false">:$flush_denormals,
                        DefaultValuedParameter<"bool", "true">:$winograd,
                        DefaultValuedParameter<"bool", "false">:$tf32);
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

def Autosched_LayoutAttr : Autosched_Attr<"Layout", "layout"> {
  let summary = "Which thread holds which element of a tile";
  let description = [{
    As a tensor's encoding, it says that the tensor lives in registers. The
    numbers of a register and of a thread are each written in digits, the most
    significant first. The digit `d1: 4 by 2` has 4 values, and each moves on by
    2 elements along dimension 1. Threads that differ only in a digit
    `replicas: 4` hold the same elements.

    If it is `cyclic`, the thread digits number chunks, which are dealt to the
    workgroup's threads in turn. Threads that are left over in the last round
    repeat earlier chunks. Such a tile is only loaded and stored.

    ```mlir
    // The result of NVIDIA's 16x8 matrix instruction.
    tensor<16x8xf32, #autosched.layout<registers [d0: 2 by 8, d1: 2 by 1],
                                       threads [d0: 8 by 1, d1: 4 by 2]>>
    ```
  }];
  let parameters = (ins ArrayRefParameter<"Digit">:$registers,
                        ArrayRefParameter<"Digit">:$threads, "bool":$cyclic);
  let builders = [
    AttrBuilder<(ins "const Layout &":$layout), [{
      return $_get($_ctxt, ArrayRef(layout.registers), ArrayRef(layout.threads),
                   layout.isCyclic);
    }]>];
  let extraClassDeclaration = [{
    Layout getValue() const {
      return {Digits(getRegisters()), Digits(getThreads()), getCyclic()};
    }
  }];
  let hasCustomAssemblyFormat = 1;
  let genVerifyDecl = 1;
}

#endif // AUTOSCHED_DIALECT_IR_ATTRIBUTES_TD
