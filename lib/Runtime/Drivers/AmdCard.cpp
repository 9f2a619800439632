//===- AmdCard.cpp - Looks for an AMD GPU without HIP ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "AmdCard.h"
#include "autosched/Runtime/Result.h"

#include <fstream>
#include <unistd.h>

namespace autosched::runtime {

namespace fs = std::filesystem;

static std::string readWord(const fs::path &path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

static bool isAmdGpu(const fs::path &device) {
  // The PCI classes of displays and of accelerators, such as the MI300.
  std::string kind = readWord(device / "class");
  return (kind.starts_with("0x03") || kind.starts_with("0x12")) &&
         readWord(device / "vendor") == "0x1002";
}

static bool isOnBus(const fs::path &root) {
  std::error_code error;
  for (fs::directory_iterator device(root / "sys/bus/pci/devices", error), end;
       device != end; device.increment(error))
    if (isAmdGpu(*device))
      return true;
  return false;
}

std::optional<std::string> describeAmdCard(const fs::path &root) {
  constexpr const char *start = "this machine has an AMD GPU";
  fs::path driver = root / "dev/kfd";
  if (access(driver.c_str(), F_OK) != 0) {
    if (!isOnBus(root))
      return std::nullopt;
    return concat(start, ", but no /dev/kfd: load the amdgpu driver, or give "
                         "the container /dev/kfd and /dev/dri");
  }
  if (access(driver.c_str(), R_OK | W_OK) != 0)
    return concat(start, ", but this user may not open /dev/kfd: join its "
                         "group, which is usually render");
  for (const char *name :
       {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"})
    if (const char *value = std::getenv(name))
      return concat(start, ", which ", name, "=", value, " may hide");
  return start;
}

} // namespace autosched::runtime
