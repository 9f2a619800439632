//===- TestDevice.cpp - Drives the parts of Device/ that no pass shows ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
//   autosched-test-device occupancy DEVICE THREADS LDS-BYTES REGISTERS SGPRS
//   autosched-test-device attach DEVICE CHIP NAME CUS THREADS LDS-BYTES
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Device.h"
#include "autosched/Device/Options.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/IR/OwningOpRef.h"

using namespace mlir;
using namespace autosched;

static int printOccupancy(const Device &device, const Footprint &footprint) {
  Occupancy occupancy = getOccupancy(device, footprint);
  llvm::outs() << "workgroups=" << occupancy.workgroupsPerUnit
               << " waves=" << occupancy.wavesPerSimd
               << " cap=" << device.getRegisterCap(footprint.threads) << "\n";
  return 0;
}

static int printAttached(const DeviceOptions &options, const AttachedGpu &gpu) {
  MLIRContext context;
  context.loadDialect<AutoschedDialect>();
  context.getDiagEngine().registerHandler(
      [](Diagnostic &diagnostic) { llvm::outs() << diagnostic << "\n"; });
  OwningOpRef<ModuleOp> module = ModuleOp::create(UnknownLoc::get(&context));
  if (failed(options.applyTo(*module, &gpu)))
    return 1;
  llvm::outs() << (*module)->getAttr(kDeviceAttrName) << "\n";
  return 0;
}

int main(int argc, char **argv) {
  auto number = [&](int index) { return std::atoll(argv[index]); };
  if (argc == 7 && StringRef(argv[1]) == "occupancy")
    return printOccupancy(lookupDevice(argv[2]).value(),
                          {number(3), number(4), number(5), number(6)});
  if (argc == 8 && StringRef(argv[1]) == "attach")
    return printAttached({.device = argv[2]},
                         {argv[3], argv[4], number(5), number(6), number(7)});
  return 2;
}
