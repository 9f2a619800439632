//===- Passes.cpp - The passes that set and list devices ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Passes.h"
#include "autosched/Device/Device.h"
#include "autosched/Device/Options.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "llvm/Support/FormatVariadic.h"

namespace autosched {
#define GEN_PASS_DEF_SETDEVICEPASS
#define GEN_PASS_DEF_LISTDEVICESPASS
#include "autosched/Device/Passes.h.inc"

namespace {
struct SetDevicePass : impl::SetDevicePassBase<SetDevicePass> {
  using Base::Base;
  friend DeviceOptions;

  void runOnOperation() override {
    if (failed(DeviceOptions::of(*this).applyTo(getOperation())))
      signalPassFailure();
  }
};

struct ListDevicesPass : impl::ListDevicesPassBase<ListDevicesPass> {
  void runOnOperation() override {
    const char *line = "{0,-8} {1,-12} {2,4} {3,5} {4,11} {5,6} {6,5} {7,8}\n";
    llvm::outs() << llvm::formatv(line, "chip", "product", "CUs", "MHz",
                                  "f32 TFLOPS", "GB/s", "wave", "LDS KiB");
    for (const Device &row : getDeviceTable()) {
      double teraflops = row.getPeakFlops(row.packedF32FlopsPerClock) / 1e12;
      llvm::outs() << llvm::formatv(
          line, row.chip, row.product, row.computeUnits, row.clockMhz,
          llvm::formatv("{0:F1}", teraflops), row.bandwidthGBPerSecond,
          row.waveSize, row.ldsBytes >> 10);
    }
    llvm::outs().flush();
    markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace autosched
