//===- Passes.td - Search passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_PASSES_TD
#define AUTOSCHED_SEARCH_PASSES_TD

include "mlir/Pass/PassBase.td"

#endif // AUTOSCHED_SEARCH_PASSES_TD
