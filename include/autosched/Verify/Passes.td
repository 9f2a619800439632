//===- Passes.td - Verify passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_VERIFY_PASSES_TD
#define AUTOSCHED_VERIFY_PASSES_TD

include "autosched/Device/Options.td"

def VerifyPass : Pass<"autosched-verify", "::mlir::ModuleOp"> {
  let summary = "Refuse kernels that break a limit of the device";
  let description = [{
    Checks every kernel, generated or handwritten, and changes none.

    | Of each | It checks |
    |---|---|
    | `gpu.func` kernel | LDS bytes, threads, grid, vector width, alignment, virtual threads, index range, barriers in divergent control flow, matrix instructions |
    | `gpu.launch_func` | its sizes, against the device and against those that the kernel states |
    | `gpu.binary` | its chip, LDS bytes, threads, VGPRs, AGPRs, SGPRs, scratch, spills, occupancy |

    ```mlir
    // error: kernel needs 98304 bytes of LDS, but gfx942 allows 65536 (lds-bytes)
    gpu.func @tile() workgroup(%a: memref<24576xf32, #gpu.address_space<workgroup>>) kernel
    ```

    Fails, with the value and the limit, for each limit that is broken. Also
    fails if no device is known, if the size of an LDS buffer is not constant,
    or if a code object cannot be read.
  }];
  let options = Autosched_DeviceOptions;
  let dependentDialects = ["::autosched::AutoschedDialect"];
}

#endif // AUTOSCHED_VERIFY_PASSES_TD
