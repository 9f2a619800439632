//===- Passes.h - Plan passes ---------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PLAN_PASSES_H
#define AUTOSCHED_PLAN_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Plan/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_PLAN_PASSES_H
