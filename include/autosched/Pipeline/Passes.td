//===- Passes.td - Pipeline passes ----------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_PIPELINE_PASSES_TD
#define AUTOSCHED_PIPELINE_PASSES_TD

include "autosched/Graph/Options.td"
include "autosched/Search/Options.td"

def AutoschedPass : Pass<"autosched", "::mlir::ModuleOp"> {
  let summary = "Turn linalg into tuned, verified GPU kernels";
  let description = [{
    Runs the stages `prepare`, `partition`, `search`, `apply`, `plan`, `verify`
    and `lower`, each of which is also a pass, `--autosched-<stage>`. The result
    holds `gpu.binary` ops and the host code that launches them.

    ```
    autosched-opt model.mlir --autosched="device=gfx942 trials=2000 db=tuning.db"
    ```

    Fails at once if an option has a bad value, a path cannot be used, or a GPU
    is needed and none is attached; and otherwise where a stage fails.
  }];
  let options = !listconcat(Autosched_SearchOptions, Autosched_PrepareOptions);
}

def DumpKernelsPass : Pass<"autosched-dump-kernels", "::mlir::ModuleOp"> {
  let summary = "Write each kernel's code object and assembly to a folder";
  let description = [{
    Compiles each `gpu.func` kernel for the module's device, as
    `--autosched-lower` would, and leaves the IR unchanged. `--autosched` runs it
    when given `dump`. For a kernel `@matmul`, `dump=out` writes

    ```
    out/matmul.hsaco  out/matmul.s    on AMD
    out/matmul.ptx                    on NVIDIA
    ```

    Fails if the module names no device, a kernel does not compile, or a file
    cannot be written.
  }];
  let options = [
    Option<"dump", "dump", "std::string", [{"."}], "The folder to write to">,
  ];
}

#endif // AUTOSCHED_PIPELINE_PASSES_TD
