//===- Passes.h - Frontend passes -----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The step from an importer's nn dialect to linalg. In lib/Frontend, start at
// Patterns.h. Each pattern builds its ops with GenericBuilder.h, and their
// bodies with Scalars.h.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_FRONTEND_PASSES_H
#define AUTOSCHED_FRONTEND_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace autosched {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "autosched/Frontend/Passes.h.inc"

} // namespace autosched

#endif // AUTOSCHED_FRONTEND_PASSES_H
