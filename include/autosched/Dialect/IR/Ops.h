//===- Ops.h - Operations of the autosched dialect ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_OPS_H
#define AUTOSCHED_DIALECT_IR_OPS_H

#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#define GET_OP_CLASSES
#include "autosched/Dialect/IR/Ops.h.inc"

#endif // AUTOSCHED_DIALECT_IR_OPS_H
