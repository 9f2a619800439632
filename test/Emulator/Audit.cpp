//===- Audit.cpp - Sets the verifier's figures beside the compiler's ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//   autosched-test-audit PLANNED LOWERED
//
// The files hold one module before and after `--autosched-lower`. Prints a line
// for each kernel: its name, its LDS bytes by the verifier and by the code
// object, and its occupancy with and without the verifier's two roundings.
//
//===----------------------------------------------------------------------===//

#include "autosched/Pipeline/Registration.h"
#include "autosched/Verify/Verify.h"
#include "mlir/Parser/Parser.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

/// A device with no LDS makes the verifier state its figure.
static int64_t getVerifiedLds(gpu::GPUFuncOp kernel, Device device) {
  device.ldsBytes = 0;
  for (const Violation &violation :
       checkKernel(kernel, device).value_or(SmallVector<Violation>()))
    if (violation.limit == Limit::LdsBytes)
      return violation.value;
  return 0;
}

/// LLVM rounds neither LDS up to its granule nor the waves that have registers
/// down to whole workgroups.
static int64_t getUnroundedOccupancy(Device device, const Footprint &used) {
  device.ldsGranuleBytes = 1;
  return std::min(
      getOccupancy(device, {used.threads, used.ldsBytes}).wavesPerSimd,
      getOccupancy(device, {1, 0, used.registers, used.sgprs}).wavesPerSimd);
}

int main(int argc, char **argv) {
  if (argc != 3)
    return 2;
  DialectRegistry registry;
  autosched::registerAllDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  OwningOpRef<ModuleOp> planned = parseSourceFile<ModuleOp>(argv[1], &context);
  OwningOpRef<ModuleOp> lowered = parseSourceFile<ModuleOp>(argv[2], &context);
  if (!planned || !lowered)
    return 1;
  std::optional<Device> device = getDevice(*planned);
  if (!device)
    return 1;

  llvm::StringMap<int64_t> verifiedLds;
  planned->walk([&](gpu::GPUFuncOp kernel) {
    verifiedLds[kernel.getName()] = getVerifiedLds(kernel, *device);
  });
  llvm::ExitOnError orExit;
  lowered->walk([&](gpu::BinaryOp binary) {
    StringRef object =
        cast<gpu::ObjectAttr>(binary.getObjects()[0]).getObject();
    for (const auto &[name, resources] :
         orExit(readResources(object, *device))) {
      Footprint used = resources.getFootprint(*device);
      llvm::outs() << llvm::formatv("{0} {1} {2} {3} {4}\n", name,
                                    verifiedLds.lookup(name), used.ldsBytes,
                                    getOccupancy(*device, used).wavesPerSimd,
                                    getUnroundedOccupancy(*device, used));
    }
  });
  return 0;
}
