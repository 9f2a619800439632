//===- Registration.cpp - Makes autosched known to a tool -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Pipeline/Registration.h"
#include "autosched/Device/Passes.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/NN/Ops.h"
#include "autosched/Dialect/TransformOps/TransformOps.h"
#include "autosched/Frontend/Passes.h"
#include "autosched/Graph/Passes.h"
#include "autosched/Pipeline/Passes.h"
#include "autosched/Plan/Passes.h"
#include "autosched/Search/Passes.h"
#include "autosched/Target/Passes.h"
#include "autosched/Transforms/Passes.h"
#include "autosched/Verify/Passes.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"

void autosched::registerDialects(mlir::DialectRegistry &registry) {
  registry.insert<AutoschedDialect, nn::NNDialect>();
  registerTransformExtension(registry);
}

void autosched::registerAllDialects(mlir::DialectRegistry &registry) {
  mlir::registerAllDialects(registry);
  mlir::registerAllExtensions(registry);
  mlir::registerAllToLLVMIRTranslations(registry);
  registerDialects(registry);
}

void autosched::registerPasses() {
  registerDevicePasses();
  registerFrontendPasses();
  registerGraphPasses();
  registerSearchPasses();
  registerTransformsPasses();
  registerPlanPasses();
  registerVerifyPasses();
  registerTargetPasses();
  registerPipelinePasses();
}
