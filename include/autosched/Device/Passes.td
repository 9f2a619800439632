//===- Passes.td - Device passes ------------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_PASSES_TD
#define AUTOSCHED_DEVICE_PASSES_TD

include "autosched/Device/Options.td"

def SetDevicePass : Pass<"autosched-set-device", "::mlir::ModuleOp"> {
  let summary = "Record the device and the numerics on the module";
  let description = [{
    Later passes read both from the module, so their own device options can be
    left out. `device=MI210 lds-bytes=32768 fma=false` gives

    ```mlir
    module attributes {
      autosched.device = #autosched.device<"mi210", {"lds-bytes" = 32768}>,
      autosched.numerics = #autosched.numerics<fma = false>} {}
    ```

    Overrides that the module already has stay unless its device changes, and
    a numerics switch that is not at its default stays so.

    Fails if neither the options nor the module name a device, if the name is
    unknown, or if an override is out of range.
  }];
  let options = Autosched_DeviceOptions;
  let dependentDialects = ["::autosched::AutoschedDialect"];
}

def ListDevicesPass : Pass<"autosched-list-devices", "::mlir::ModuleOp"> {
  let summary = "Print the device table";
  let description = [{
    Prints one line per product to standard output and leaves the IR unchanged.
    It cannot fail.

    ```
    chip     product      CUs   MHz  f32 TFLOPS   GB/s  wave  LDS KiB
    gfx803   r9-nano       64  1000         8.2    512    64       64
    ```
  }];
}

#endif // AUTOSCHED_DEVICE_PASSES_TD
