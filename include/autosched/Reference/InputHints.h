//===- InputHints.h - Suits random inputs to how a function uses them -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_REFERENCE_INPUTHINTS_H
#define AUTOSCHED_REFERENCE_INPUTHINTS_H

#include "autosched/Runtime/LaunchPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Sets the hints of `arguments`, one for each argument of `function`, so that
/// random values give a check that can fail: weights are scaled by their
/// fan-in, variances are positive, divisors are not zero, and indices span the
/// smallest table that they reach. Whatever should be drawn as a parameter is
/// marked as one, so these arguments are fit only for `makeRandomInputs`.
void inferInputHints(mlir::func::FuncOp function,
                     llvm::MutableArrayRef<runtime::PlanArgument> arguments);

} // namespace autosched

#endif // AUTOSCHED_REFERENCE_INPUTHINTS_H
