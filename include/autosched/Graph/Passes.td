//===- Passes.td - Graph passes -------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_PASSES_TD
#define AUTOSCHED_GRAPH_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_GRAPH_PASSES_TD
