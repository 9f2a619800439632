//===- Lookup.cpp - From a name and overrides to a device -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Names.h"
#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/IR/Diagnostics.h"
#include "mlir/IR/Operation.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/TargetParser.h"

using namespace mlir;
using namespace autosched;

static const Device *findRow(StringRef name) {
  std::string folded = foldName(name);
  for (const Device &row : getDeviceTable())
    if (folded == foldName(row.chip) || folded == foldName(row.product))
      return &row;
  return nullptr;
}

static StringRef getFamilyChip(llvm::AMDGPU::IsaVersion isa) {
  switch (isa.Major) {
  case 9:
    return isa.Minor == 0 ? "gfx900" : "gfx942";
  case 10:
    return "gfx1030";
  case 11:
    return isa.Minor == 0 ? "gfx1100" : "gfx1151";
  default:
    return isa.Major < 9 ? "gfx803" : "gfx1201";
  }
}

/// From gfx1250 on, no row is near enough.
static bool isTooNew(llvm::AMDGPU::IsaVersion isa) {
  return std::pair(isa.Major, isa.Minor) > std::pair(12U, 0U);
}

/// Describes an AMD chip that has no row by its family's, corrected where that
/// would promise registers, LDS or instructions that the chip lacks.
static std::optional<Device> borrowFamilyRow(StringRef name) {
  llvm::AMDGPU::GPUKind kind = llvm::AMDGPU::parseArchAMDGCN(name.lower());
  StringRef chip = llvm::AMDGPU::getArchNameAMDGCN(kind);
  // Generic targets are not chips, and need a newer code object version.
  if (chip.empty() || chip.ends_with("generic"))
    return std::nullopt;
  // LLVM also knows code names, such as "fiji".
  if (const Device *row = findRow(chip))
    return *row;

  llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(chip);
  if (isTooNew(isa))
    return std::nullopt;
  Device device = *findRow(getFamilyChip(isa));
  device.chip = chip;
  device.product = "";
  if (isa.Major == 6)
    device.ldsBytes = 32 << 10;
  if (isa.Major == 10 && isa.Minor < 3)
    device.ldsGranuleBytes = 512;
  if (isa.Major == 11) {
    device.registersPerSimd = 1024;
    device.registerGranule = 16;
  }
  return device;
}

/// Finds the product in a name as a driver gives it, such as "AMD Instinct
/// MI300X" or "NVIDIA H100 PCIe": the longest run of its words that is one.
static const Device *findInMarketingName(StringRef name) {
  if (!name.starts_with_insensitive("AMD ") &&
      !name.starts_with_insensitive("NVIDIA ") &&
      !name.starts_with_insensitive("Radeon "))
    return nullptr;
  constexpr size_t kMaxWords = 3;
  SmallVector<StringRef> words;
  llvm::SplitString(name, words, " -/");
  for (size_t count = kMaxWords; count > 0; --count)
    for (size_t first = 0; first + count <= words.size(); ++first)
      if (const Device *row =
              findRow(llvm::join(ArrayRef(words).slice(first, count), "")))
        return row;
  return nullptr;
}

/// Drops what `rocminfo` prints around a chip.
static StringRef stripTarget(StringRef name) {
  name = name.split(':').first.trim();
  name.consume_front_insensitive("amdgcn-amd-amdhsa--");
  return name;
}

std::optional<Device> autosched::lookupDevice(StringRef name) {
  name = stripTarget(name);
  if (const Device *row = findRow(name))
    return *row;
  if (const Device *row = findInMarketingName(name))
    return *row;
  return borrowFamilyRow(name);
}

/// Two characters that have changed places are one slip.
static unsigned countSlips(StringRef given, StringRef name) {
  unsigned edits = given.edit_distance(name);
  return edits - (edits == 2 && std::is_permutation(given.begin(), given.end(),
                                                    name.begin(), name.end()));
}

/// Returns the names nearest to `name`. Products with like names often differ
/// in their chips, so each comes with its own.
static SmallVector<std::string> findNearNames(StringRef name) {
  SmallVector<std::string> nearest;
  unsigned fewest = 2;
  for (const Device &row : getDeviceTable()) {
    for (StringRef candidate : {row.chip, row.product}) {
      unsigned slips = countSlips(foldName(name), foldName(candidate));
      if (slips < fewest)
        nearest.clear();
      fewest = std::min(fewest, slips);
      std::string hint = llvm::formatv("'{0}'", candidate);
      if (candidate != row.chip)
        hint += llvm::formatv(" ({0})", row.chip);
      if (slips == fewest && !llvm::is_contained(nearest, hint))
        nearest.push_back(hint);
    }
  }
  return nearest;
}

static void reportUnknownDevice(StringRef name, Location loc) {
  StringRef target = stripTarget(name);
  if (isTooNew(llvm::AMDGPU::getIsaVersion(target.lower()))) {
    emitError(loc) << target << " is not supported: LLVM 22 lacks the "
                   << "workarounds for its errata";
    return;
  }
  InFlightDiagnostic error = emitError(loc, "unknown device '") << name << "'";
  if (auto nearest = findNearNames(target); !nearest.empty())
    error << "; did you mean " << llvm::join(nearest, " or ") << "?";
  error << " (--autosched-list-devices prints the table; for another product, "
           "name its chip)";
}

namespace {
/// A field that an option may set, and the values that make sense for it.
struct Override {
  StringRef name;
  int64_t &field;
  int64_t least, most;
};
} // namespace

static LogicalResult applyOverride(Device &device, NamedAttribute given,
                                   Location loc) {
  // No backend compiles for larger workgroups.
  constexpr int64_t kMostThreads = 1024;
  constexpr int64_t kMost = 1 << 24;
  const Override overrides[] = {
      {"compute-units", device.computeUnits, 1, 1 << 16},
      {"lds-bytes", device.ldsBytes, 0, kMost},
      {"max-threads", device.maxThreads, 1, kMostThreads},
      {"max-threads-x", device.maxThreadsPerAxis[0], 1, kMostThreads},
      {"max-threads-y", device.maxThreadsPerAxis[1], 1, kMostThreads},
      {"max-threads-z", device.maxThreadsPerAxis[2], 1, kMostThreads},
      {"max-grid-x", device.maxGrid[0], 1, INT32_MAX},
      {"max-grid-y", device.maxGrid[1], 1, INT32_MAX},
      {"max-grid-z", device.maxGrid[2], 1, INT32_MAX},
      {"max-vector-bytes", device.maxVectorBytes, 1, kMost},
      {"max-virtual-threads", device.maxVirtualThreads, 1, kMost},
      {"max-vgprs", device.maxVgprs, 1, kMost},
      {"max-agprs", device.maxAgprs, 0, kMost},
      {"max-sgprs", device.maxSgprs, 0, kMost},
      {"max-scratch-bytes", device.maxScratchBytes, 0, kMost},
      {"max-spills", device.maxSpills, 0, kMost},
      {"min-occupancy", device.minOccupancy, 1, kMost}};

  StringRef name = given.getName();
  const Override *known = llvm::find_if(
      overrides, [&](const Override &entry) { return entry.name == name; });
  if (known == std::end(overrides)) {
    InFlightDiagnostic error = emitError(loc, "unknown device override '")
                               << name << "'; expected one of ";
    llvm::interleaveComma(overrides, error,
                          [&](const Override &entry) { error << entry.name; });
    return error;
  }

  auto integer = dyn_cast<IntegerAttr>(given.getValue());
  std::optional<int64_t> value =
      integer ? integer.getValue().trySExtValue() : std::nullopt;
  if (value && *value >= known->least && *value <= known->most) {
    known->field = *value;
    return success();
  }
  InFlightDiagnostic error =
      emitError(loc) << name << " must be an integer from " << known->least
                     << " to " << known->most << ", but is ";
  return value ? error << *value : error << given.getValue();
}

FailureOr<Device> autosched::getDevice(DeviceAttr attr, Location loc) {
  std::optional<Device> device = lookupDevice(attr.getDeviceName());
  if (!device) {
    reportUnknownDevice(attr.getDeviceName(), loc);
    return failure();
  }
  int64_t unitsPerDie = device->computeUnits / device->dies;
  if (DictionaryAttr overrides = attr.getOverrides())
    for (NamedAttribute given : overrides)
      if (failed(applyOverride(*device, given, loc)))
        return failure();
  // A partition has some of the dies, and their L2.
  int64_t dies = std::min(
      device->dies, llvm::divideCeilSigned(device->computeUnits, unitsPerDie));
  device->l2Bytes = device->l2Bytes / device->dies * dies;
  device->dies = dies;
  device->ldsBytesPerUnit = std::max(
      device->ldsBytesPerUnit, device->ldsBytes + device->ldsReservedBytes);
  return *device;
}

FailureOr<Device> autosched::getDevice(Operation *op) {
  for (Operation *scope = op; scope; scope = scope->getParentOp()) {
    Attribute attr = scope->getAttr(kDeviceAttrName);
    if (auto name = dyn_cast_if_present<DeviceAttr>(attr)) {
      FailureOr<Device> device = getDevice(name, scope->getLoc());
      // A multiply-add is then two instructions.
      if (succeeded(device) && device->needsFlushForFullRate &&
          !getNumerics(op).getFlushDenormals())
        device->packedF32FlopsPerClock /= 2;
      return device;
    }
    if (attr)
      return emitError(scope->getLoc())
             << kDeviceAttrName << " must be a #autosched.device, but is "
             << attr;
  }
  return emitError(op->getLoc(),
                   "no device is set; name one, as in device=gfx942");
}
