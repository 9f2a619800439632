//===- Passes.td - Target passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TARGET_PASSES_TD
#define AUTOSCHED_TARGET_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_TARGET_PASSES_TD
