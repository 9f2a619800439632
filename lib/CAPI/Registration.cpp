//===- Registration.cpp - Adds autosched to MLIR's C API ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched-c/Registration.h"
#include "autosched/Pipeline/Registration.h"
#include "mlir/CAPI/IR.h"

void autoschedRegisterDialects(MlirDialectRegistry registry) {
  autosched::registerAllDialects(*unwrap(registry));
}

void autoschedRegisterPasses() { autosched::registerPasses(); }
