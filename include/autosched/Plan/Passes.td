//===- Passes.td - Plan passes --------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_PASSES_TD
#define AUTOSCHED_PLAN_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_PLAN_PASSES_TD
