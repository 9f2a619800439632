//===- Export.h - Saves a lowered function for deployment -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_EXPORT_H
#define AUTOSCHED_PLAN_EXPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace autosched {

/// Returns the bytes of a saved model, with no parameter set, for
/// `autoschedModelLoadBytes`. `entry` is a public function of the lowered
/// `module`, and may be empty if there is only one. Emits an error if the
/// function has host code, which a model cannot hold.
mlir::FailureOr<std::string> exportModel(mlir::ModuleOp module,
                                         llvm::StringRef entry = {});

} // namespace autosched

#endif // AUTOSCHED_PLAN_EXPORT_H
