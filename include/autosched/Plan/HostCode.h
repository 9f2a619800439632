//===- HostCode.h - Puts code that stays on the CPU into loops ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_HOSTCODE_H
#define AUTOSCHED_PLAN_HOSTCODE_H

#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Rewrites the tensors and linalg ops in the functions of `module` as memrefs
/// and loops, by upstream's decompositions and passes alone. Functions then
/// take row-major memrefs for tensors, and the public ones never write to them.
/// Temporaries are freed, unless the code manages memory itself. Kernels are
/// not touched.
mlir::LogicalResult bufferizeHostCode(mlir::ModuleOp module);

/// Adds the dialects that a pass which calls `bufferizeHostCode` depends on.
void registerHostCodeDialects(mlir::DialectRegistry &registry);

} // namespace autosched

#endif // AUTOSCHED_PLAN_HOSTCODE_H
