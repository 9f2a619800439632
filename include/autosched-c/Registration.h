//===- Registration.h - Adds autosched to MLIR's C API --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// For programs that hold their IR in MLIR 22's C API, and run `autosched` in a
// pass manager of their own. Link the static library AutoschedCAPIRegistration.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_C_REGISTRATION_H
#define AUTOSCHED_C_REGISTRATION_H

#include "mlir-c/IR.h"

#ifdef __cplusplus
extern "C" {
#endif

/// Adds the `autosched` dialect, and all of upstream's that the passes need.
MLIR_CAPI_EXPORTED void autoschedRegisterDialects(MlirDialectRegistry registry);

/// Makes `autosched` and its stages known to `mlirParsePassPipeline`.
MLIR_CAPI_EXPORTED void autoschedRegisterPasses(void);

#ifdef __cplusplus
}
#endif

#endif // AUTOSCHED_C_REGISTRATION_H
