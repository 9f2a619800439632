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

    A module without the attribute allows all three.
  }];
  let parameters = (ins DefaultValuedParameter<"bool", "true">:$fma,
                        DefaultValuedParameter<"bool", "true">:$reorder,
                        DefaultValuedParameter<"bool", "true">:$flush_denormals);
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

#endif // AUTOSCHED_DIALECT_IR_ATTRIBUTES_TD
