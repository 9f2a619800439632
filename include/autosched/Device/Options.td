//===- Options.td - The options of every pass that needs a device ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_OPTIONS_TD
#define AUTOSCHED_DEVICE_OPTIONS_TD

include "mlir/Pass/PassBase.td"

class Autosched_Override<string varName, string arg, string what>
    : Option<varName, arg, "int64_t", "-1", what # " (default: the device's)">;

// Use as `let options = !listconcat(Autosched_DeviceOptions, [...]);`, and read
// with `DeviceOptions::of` (Options.h).
defvar Autosched_DeviceOptions = [
  Option<"device", "device", "std::string", [{""}],
         "A chip (gfx942, sm_90) or a product (mi300x)">,
  Autosched_Override<"computeUnits", "compute-units", "Compute units">,
  Autosched_Override<"ldsBytes", "lds-bytes", "Most LDS bytes per workgroup">,
  Autosched_Override<"maxThreads", "max-threads", "Most threads per workgroup">,
  Autosched_Override<"maxThreadsX", "max-threads-x", "Most threads along x">,
  Autosched_Override<"maxThreadsY", "max-threads-y", "Most threads along y">,
  Autosched_Override<"maxThreadsZ", "max-threads-z", "Most threads along z">,
  Autosched_Override<"maxGridX", "max-grid-x", "Most workgroups along x">,
  Autosched_Override<"maxGridY", "max-grid-y", "Most workgroups along y">,
  Autosched_Override<"maxGridZ", "max-grid-z", "Most workgroups along z">,
  Autosched_Override<"maxVectorBytes", "max-vector-bytes",
                     "Most bytes in one load or store">,
  Autosched_Override<"maxVirtualThreads", "max-virtual-threads",
                     "Most register tiles per thread">,
  Autosched_Override<"maxVgprs", "max-vgprs",
                     "Most vector registers per thread">,
  Autosched_Override<"maxAgprs", "max-agprs",
                     "Most accumulator registers per thread">,
  Autosched_Override<"maxSgprs", "max-sgprs", "Most scalar registers per wave">,
  Autosched_Override<"maxScratchBytes", "max-scratch-bytes",
                     "Most bytes of scratch per thread">,
  Autosched_Override<"maxSpills", "max-spills",
                     "Most spilled vector registers">,
  Autosched_Override<"minOccupancy", "min-occupancy", "Fewest waves per SIMD">,
  Option<"fma", "fma", "bool", "true", "Allow fused multiply-adds">,
  Option<"reorder", "reorder", "bool", "true",
         "Allow a reduction to be summed in another fixed order">,
  Option<"winograd", "winograd", "bool", "true",
         "Allow Winograd's algorithm for 3x3 convolutions">,
  Option<"flushDenormals", "flush-denormals", "bool", "false",
         "Allow flushing denormals where that is faster (gfx803, gfx90a)">,
  Option<"tf32", "tf32", "bool", "false",
         "Allow matrix instructions that cut f32 factors to TF32 or xf32">,
];

#endif // AUTOSCHED_DEVICE_OPTIONS_TD
