//===- Passes.td - Transforms passes --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_PASSES_TD
#define AUTOSCHED_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_TRANSFORMS_PASSES_TD
