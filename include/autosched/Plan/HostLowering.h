//===- HostLowering.h - Turns planned host code into upstream ops ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_HOSTLOWERING_H
#define AUTOSCHED_PLAN_HOSTLOWERING_H

#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Finishes a module that `--autosched-plan` has planned and whose every
/// `gpu.module` has become a `gpu.binary` of the same name for `chip`.
///
/// Launches then pass one `!llvm.ptr` per buffer, GPU ops are chained by async
/// tokens, transform sequences and attribute values of the autosched dialect
/// are gone, and the module states its chip and format version. Stock
/// `gpu-to-llvm` accepts the result.
mlir::LogicalResult lowerHost(mlir::ModuleOp module, llvm::StringRef chip);

/// Adds the dialects that `lowerHost` creates ops of. A pass that calls it must
/// depend on them.
void registerHostLoweringDialects(mlir::DialectRegistry &registry);

} // namespace autosched

#endif // AUTOSCHED_PLAN_HOSTLOWERING_H
