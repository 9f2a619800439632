//===- Module.cpp - The extension `autosched._core` -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Bindings.h"

NB_MODULE(_core, module) {
  module.doc() = "autosched's C API, one to one. _core.pyi has the types.";
  autosched::python::bindFiles(module);
  autosched::python::bindJobs(module);
  autosched::python::bindModels(module);
}
