//===- SizeOps.h - Ops that state dynamic sizes on the host ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_SIZEOPS_H
#define AUTOSCHED_DIALECT_IR_SIZEOPS_H

#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "autosched/Dialect/IR/SizeOps.h.inc"

namespace autosched {

/// On a host function whose dynamic tensors all follow from its
/// `autosched.bind` ops: the value of each symbol for which it is tuned.
inline constexpr llvm::StringLiteral kSymbolsAttrName = "autosched.symbols";

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_SIZEOPS_H
