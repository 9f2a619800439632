//===- Passes.h - Graph passes --------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_PASSES_H
#define AUTOSCHED_GRAPH_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Graph/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_GRAPH_PASSES_H
