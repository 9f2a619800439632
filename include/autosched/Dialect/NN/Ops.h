//===- Ops.h - Operations of the nn dialect -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_NN_OPS_H
#define AUTOSCHED_DIALECT_NN_OPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "autosched/Dialect/NN/Dialect.h.inc"
#include "autosched/Dialect/NN/Enums.h.inc"

#define GET_OP_CLASSES
#include "autosched/Dialect/NN/Ops.h.inc"

#endif // AUTOSCHED_DIALECT_NN_OPS_H
