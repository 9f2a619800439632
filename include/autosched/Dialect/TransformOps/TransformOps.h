//===- TransformOps.h - The steps of a schedule ---------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_H
#define AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/Dialect/Transform/Interfaces/TransformInterfaces.h"
#include "mlir/IR/OpImplementation.h"

#define GET_OP_CLASSES
#include "autosched/Dialect/TransformOps/TransformOps.h.inc"

namespace autosched {

/// Adds the `transform.autosched.*` ops to the transform dialect.
void registerTransformExtension(mlir::DialectRegistry &registry);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_TRANSFORMOPS_TRANSFORMOPS_H
