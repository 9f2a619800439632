//===- Passes.td - Pipeline passes ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PIPELINE_PASSES_TD
#define AUTOSCHED_PIPELINE_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_PIPELINE_PASSES_TD
