//===- Passes.h - Pipeline passes -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PIPELINE_PASSES_H
#define AUTOSCHED_PIPELINE_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Pipeline/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_PIPELINE_PASSES_H
