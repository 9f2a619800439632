//===- Plugin.cpp - The plugin for stock mlir-opt -------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Pipeline/Registration.h"
#include "autosched/Search/Files.h"
#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

static constexpr const char *kPluginName = "Autosched";

// The passes come with the dialect too, so that one flag is enough. Registering
// them twice does no harm.
extern "C" mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  autosched::guardToolOutput();
  return {MLIR_PLUGIN_API_VERSION, kPluginName, AUTOSCHED_VERSION,
          [](mlir::DialectRegistry *registry) {
            autosched::registerDialects(*registry);
            autosched::registerPasses();
          }};
}

extern "C" mlir::PassPluginLibraryInfo mlirGetPassPluginInfo() {
  autosched::guardToolOutput();
  return {MLIR_PLUGIN_API_VERSION, kPluginName, AUTOSCHED_VERSION,
          autosched::registerPasses};
}
