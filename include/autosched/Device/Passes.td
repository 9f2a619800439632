//===- Passes.td - Device passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_PASSES_TD
#define AUTOSCHED_DEVICE_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_DEVICE_PASSES_TD
