//===- Driver.cpp - Chooses a driver --------------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Runtime/Driver.h"
#include "../Format.h"
#include "VendorDriver.h"

#include <charconv>

namespace autosched::runtime {

static constexpr std::string_view driverNames[] = {"auto", "hip", "cuda",
                                                   "emulator"};

std::string_view getName(DriverKind kind) { return driverNames[size_t(kind)]; }

std::optional<DriverKind> parseDriverKind(std::string_view name) {
  for (size_t i = 0; i < std::size(driverNames); ++i)
    if (driverNames[i] == name)
      return DriverKind(i);
  return std::nullopt;
}

/// Splits `sm_90a` into 90 and `a`. Gives 0 for another vendor's chip.
static std::pair<int, std::string_view> parseNvidiaChip(std::string_view chip) {
  if (!chip.starts_with("sm_"))
    return {};
  int capability = 0;
  const char *end = chip.data() + chip.size();
  const char *suffix = std::from_chars(chip.data() + 3, end, capability).ptr;
  return {capability, {suffix, end}};
}

bool DeviceProperties::canRun(std::string_view targetChip) const {
  auto [needed, suffix] = parseNvidiaChip(targetChip);
  if (!needed)
    return targetChip.substr(0, targetChip.find(':')) == chip;
  // A suffix asks for instructions that later chips may drop.
  int present = parseNvidiaChip(chip).first;
  return suffix.empty() ? present >= needed : present == needed;
}

Result<std::unique_ptr<Driver>> openDriver(const DriverOptions &options) {
  std::vector<DriverKind> kinds = {options.kind};
  if (options.kind == DriverKind::Auto) {
    kinds.clear();
    if (!options.chip.starts_with("sm_"))
      kinds.push_back(DriverKind::Hip);
    if (!options.chip.starts_with("gfx"))
      kinds.push_back(DriverKind::Cuda);
  }

  std::vector<std::string> reasons;
  FailureKind gravest = FailureKind::NoDevice;
  for (DriverKind kind : kinds) {
    auto driver = kind == DriverKind::Cuda ? openCudaDriver(options)
                                           : openHipDriver(options);
    if (driver)
      return driver;
    if (kind == DriverKind::Emulator)
      return fail("cannot start the emulator: ", driver.message());
    reasons.push_back(concat(getName(kind), ": ", driver.message()));
    FailureKind found = driver.failure().kind;
    if (found != FailureKind::NoDevice && gravest != FailureKind::Error)
      gravest = found == FailureKind::WrongChip ? found : FailureKind::Error;
  }
  return Failure{concat("found no GPU", options.chip.empty() ? "" : " for ",
                        options.chip, "; ", join(reasons, "; ")),
                 gravest};
}

} // namespace autosched::runtime
