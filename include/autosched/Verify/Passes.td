//===- Passes.td - Verify passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_VERIFY_PASSES_TD
#define AUTOSCHED_VERIFY_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_VERIFY_PASSES_TD
