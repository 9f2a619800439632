//===- Options.cpp - From options and an attached GPU to attributes -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Device/Options.h"
#include "Names.h"
#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/IR/Builders.h"

using namespace mlir;
using namespace autosched;

/// Whether a marketing name holds `product`. An L40's does not hold L4.
static bool namesProduct(StringRef name, StringRef product) {
  return llvm::any_of(llvm::seq(name.size() + 1), [&](size_t end) {
    return (end == name.size() || !llvm::isDigit(name[end])) &&
           foldName(name.take_front(end)).ends_with(foldName(product));
  });
}

/// The longest product name of the GPU's chip that its marketing name holds,
/// else the chip.
static StringRef guessProduct(const AttachedGpu &gpu) {
  std::optional<Device> device = lookupDevice(gpu.chip);
  StringRef best;
  for (const Device &row : getDeviceTable())
    if (device && row.chip == device->chip &&
        row.product.size() > best.size() && namesProduct(gpu.name, row.product))
      best = row.product;
  return best.empty() ? StringRef(gpu.chip) : best;
}

/// Adds what `gpu` plausibly reports, where that differs from `row` and is not
/// overridden already.
static void addReportedLimits(const AttachedGpu &gpu, const Device &row,
                              Location loc, NamedAttrList &overrides) {
  auto add = [&](StringRef name, int64_t reported, int64_t listed,
                 int64_t least, int64_t most) {
    if (reported == listed || overrides.get(name))
      return;
    if (reported >= least && reported <= most)
      overrides.set(name,
                    Builder(loc.getContext()).getI64IntegerAttr(reported));
    else
      emitRemark(loc) << "the attached " << row.chip << " reports " << name
                      << "=" << reported << "; using the table's " << listed;
  };

  add("compute-units", gpu.computeUnits, row.computeUnits, 1, 4096);
  add("max-threads", gpu.maxThreads, row.maxThreads, row.waveSize,
      row.maxThreads);
  add("lds-bytes", gpu.ldsBytes, row.ldsBytes, 16 << 10, row.ldsBytes);
}

/// The spelling under which `name`, which means `row`, is recorded: the chip,
/// unless `name` is a product or the chip would mean another one.
static StringRef getCanonicalName(StringRef name, const Device &row) {
  bool needsProduct = foldName(name) == foldName(row.product) ||
                      lookupDevice(row.chip)->product != row.product;
  return needsProduct ? row.getName() : row.chip;
}

LogicalResult DeviceOptions::applyTo(ModuleOp module,
                                     const AttachedGpu *attached) const {
  MLIRContext *context = module.getContext();
  Location loc = module.getLoc();
  auto previous = module->getAttrOfType<DeviceAttr>(kDeviceAttrName);

  StringRef name = device;
  if (name.empty() && previous)
    name = previous.getDeviceName();
  if (name.empty() && attached)
    name = guessProduct(*attached);
  FailureOr<Device> row =
      name.empty() ? getDevice(module)
                   : getDevice(DeviceAttr::get(context, name, {}), loc);
  if (failed(row))
    return failure();

  NamedAttrList merged;
  if (previous && previous.getOverrides()) {
    std::optional<Device> before = lookupDevice(previous.getDeviceName());
    if (before && before->getName() == row->getName())
      merged.append(previous.getOverrides().getValue());
  }
  for (auto [option, value] : overrides)
    if (value != kUnset)
      merged.set(option, Builder(context).getI64IntegerAttr(value));
  if (attached) {
    std::optional<Device> present = lookupDevice(attached->chip);
    if (present && present->chip == row->chip)
      addReportedLimits(*attached, *row, loc, merged);
  }

  auto attr =
      DeviceAttr::get(context, getCanonicalName(name, *row),
                      merged.empty() ? nullptr : merged.getDictionary(context));
  if (failed(getDevice(attr, loc)))
    return failure();
  module->setAttr(kDeviceAttrName, attr);

  NumericsAttr before = getNumerics(module);
  auto numerics = NumericsAttr::get(
      context, fma && before.getFma(), reorder && before.getReorder(),
      flushDenormals || before.getFlushDenormals(),
      winograd && before.getWinograd(), tf32 || before.getTf32());
  if (numerics != before)
    module->setAttr(kNumericsAttrName, numerics);
  // Unlike the numerics, this stays on a lowered module.
  if (numerics.getTf32() && !module->hasAttr(kPrecisionAttrName))
    module->setAttr(kPrecisionAttrName,
                    TypeAttr::get(FloatTF32Type::get(context)));
  return success();
}
