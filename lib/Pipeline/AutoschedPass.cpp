//===- AutoschedPass.cpp - All stages in one pass -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Selection.h"
#include "autosched/Graph/Passes.h"
#include "autosched/Pipeline/Passes.h"
#include "autosched/Pipeline/Stages.h"
#include "autosched/Search/Options.h"
#include "autosched/Search/Passes.h"
#include "mlir/Pass/PassManager.h"

namespace autosched {
#define GEN_PASS_DEF_AUTOSCHEDPASS
#include "autosched/Pipeline/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

namespace {
struct AutoschedPass : autosched::impl::AutoschedPassBase<AutoschedPass> {
  using Base::Base;
  friend DeviceOptions;
  friend SearchOptions;

  OpPassManager buildStages(std::unique_ptr<Pass> search) const {
    OpPassManager stages(ModuleOp::getOperationName());
    addFrontEndStages(stages, PreparePassOptions{
                                  .entry = entry,
                                  .layout = layout,
                                  .sizes = llvm::to_vector(sizes),
                                  .minSizes = llvm::to_vector(minSizes),
                                  .maxSizes = llvm::to_vector(maxSizes),
                                  .typicalSizes = llvm::to_vector(typicalSizes),
                                  .precision = precision});
    stages.addPass(std::move(search));
    addBackEndStages(stages, dump);
    return stages;
  }

  void getDependentDialects(DialectRegistry &registry) const override {
    buildStages(createSearchPass()).getDependentDialects(registry);
    Selection::getDependentDialects(registry);
  }

  void runOnOperation() override {
    std::unique_ptr<Pass> search =
        setUpSearch(getOperation(), SearchOptions::of(*this));
    if (!search)
      return signalPassFailure();
    OpPassManager stages = buildStages(std::move(search));
    Selection selection;
    if (failed(selection.setAside(getOperation(), entry)) ||
        failed(runPipeline(stages, getOperation())))
      return signalPassFailure();
    selection.restore(getOperation());
  }
};
} // namespace
