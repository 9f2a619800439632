//===- Passes.h - Device passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_PASSES_H
#define AUTOSCHED_DEVICE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Device/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_DEVICE_PASSES_H
