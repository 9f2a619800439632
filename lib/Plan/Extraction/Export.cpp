//===- Export.cpp - Saves a lowered function for deployment ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Plan/Export.h"
#include "autosched/Plan/Convention.h"
#include "autosched/Plan/Extraction.h"
#include "autosched/Runtime/SavedModel.h"

using namespace mlir;

FailureOr<std::string> autosched::exportModel(ModuleOp module,
                                              StringRef entry) {
  if (failed(getLoweredChip(module)))
    return failure();
  if (entry.empty()) {
    SmallVector<func::FuncOp> entries = getEntryFunctions(module);
    if (entries.size() != 1)
      return emitError(module.getLoc())
             << "the module has " << entries.size()
             << " public functions, so the entry must be named";
    entry = entries.front().getName();
  }
  FailureOr<runtime::LaunchPlan> plan = extractResizablePlan(module, entry);
  if (failed(plan))
    return failure();
  return runtime::serializeModel({std::move(*plan)});
}
