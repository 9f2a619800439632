//===- Step.td - What all transform ops share -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_TRANSFORMOPS_STEP_TD
#define AUTOSCHED_DIALECT_TRANSFORMOPS_STEP_TD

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

#endif // AUTOSCHED_DIALECT_TRANSFORMOPS_STEP_TD
