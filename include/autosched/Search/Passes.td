//===- Passes.td - Search passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_SEARCH_PASSES_TD
#define AUTOSCHED_SEARCH_PASSES_TD

include "autosched/Search/Options.td"

def SearchPass : Pass<"autosched-search", "::mlir::ModuleOp"> {
  let summary = "Find a schedule for each task";
  let description = [{
    Records the device on the module and adds one named sequence for each task,
    which `--autosched-apply` runs. The tasks are left unchanged.

    ```mlir
    func.func private @matmul(...) attributes {autosched.task = ...}
    transform.named_sequence @matmul_schedule(
        %task: !transform.any_op {transform.readonly}) { ... }
    ```

    A sequence that the module already has is kept, and after that come the
    files in `schedules`. One with an open `transform.tune` choice is a
    template, and is replaced by its best instance. The other tasks are tuned on
    the GPU, or take the database's best schedule or the analytical model's
    choice. Every schedule has been compiled and verified by the time it is
    added. Progress and a table of results go to standard error.

    Fails, before any search, if an option has a bad value, a path cannot be
    used, or a GPU is needed and none is attached. Fails if a given schedule
    does not compile, or if no candidate of a task meets the device's limits.
  }];
  let options = Autosched_SearchOptions;
  let dependentDialects = [
    "::autosched::AutoschedDialect",
    "::mlir::transform::TransformDialect",
  ];
}

#endif // AUTOSCHED_SEARCH_PASSES_TD
