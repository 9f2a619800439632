//===- Options.h - From pass options to a module's device and numerics ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_OPTIONS_H
#define AUTOSCHED_DEVICE_OPTIONS_H

#include "mlir/IR/BuiltinOps.h"

#include <array>
#include <string>

namespace autosched {

/// What a runtime says of an attached GPU. Nothing but `chip` is trusted.
struct AttachedGpu {
  /// Such as `gfx90a:sramecc+:xnack-` or `sm_90`.
  std::string chip;
  /// The marketing name, which picks among the chip's products.
  std::string name;
  /// Single compute units, on RDNA too, where HIP counts pairs.
  int64_t computeUnits = 0;
  int64_t maxThreads = 0;
  int64_t ldsBytes = 0;
};

/// The values of `Autosched_DeviceOptions` (Options.td). A pass that has them
/// declares `friend DeviceOptions;` and starts with
///
///   if (failed(DeviceOptions::of(*this).applyTo(getOperation())))
///     return signalPassFailure();
struct DeviceOptions {
  /// The value of an override that was left out.
  static constexpr int64_t kUnset = -1;

  std::string device;
  /// By option name.
  llvm::SmallVector<std::pair<llvm::StringRef, int64_t>> overrides;
  bool fma = true;
  bool reorder = true;
  bool flushDenormals = false;
  bool winograd = true;
  bool tf32 = false;

  /// Reads a pass, or the struct of its options.
  template <typename Source>
  static DeviceOptions of(const Source &source) {
    return {source.device,
            {{"compute-units", source.computeUnits},
             {"lds-bytes", source.ldsBytes},
             {"max-threads", source.maxThreads},
             {"max-threads-x", source.maxThreadsX},
             {"max-threads-y", source.maxThreadsY},
             {"max-threads-z", source.maxThreadsZ},
             {"max-grid-x", source.maxGridX},
             {"max-grid-y", source.maxGridY},
             {"max-grid-z", source.maxGridZ},
             {"max-vector-bytes", source.maxVectorBytes},
             {"max-virtual-threads", source.maxVirtualThreads},
             {"max-vgprs", source.maxVgprs},
             {"max-agprs", source.maxAgprs},
             {"max-sgprs", source.maxSgprs},
             {"max-scratch-bytes", source.maxScratchBytes},
             {"max-spills", source.maxSpills},
             {"min-occupancy", source.minOccupancy}},
            source.fma,
            source.reorder,
            source.flushDenormals,
            source.winograd,
            source.tf32};
  }

  /// Sets `autosched.device` and `autosched.numerics` on `module`, or reports
  /// why not and leaves it alone.
  ///
  /// The device is the first given of `device`, the module's and `attached`.
  /// If `attached` has that chip, what it plausibly reports replaces the
  /// table's values; overrides win over both. The module's own overrides stay
  /// unless its device changes. A numerics switch that is not at its default
  /// stays so.
  mlir::LogicalResult applyTo(mlir::ModuleOp module,
                              const AttachedGpu *attached = nullptr) const;
};

} // namespace autosched

#endif // AUTOSCHED_DEVICE_OPTIONS_H
