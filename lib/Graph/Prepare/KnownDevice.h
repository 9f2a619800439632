//===- KnownDevice.h - The device, if it is named already -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_KNOWNDEVICE_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_KNOWNDEVICE_H

#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace autosched {

/// Returns the device that the module of `function` names. Tasks run on any
/// device, but a few forms of them pay only with certain instructions.
inline std::optional<Device> findDevice(mlir::func::FuncOp function) {
  auto name =
      function->getParentOp()->getAttrOfType<DeviceAttr>(kDeviceAttrName);
  return name ? lookupDevice(name.getDeviceName()) : std::nullopt;
}

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_KNOWNDEVICE_H
