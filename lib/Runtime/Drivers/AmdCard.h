//===- AmdCard.h - Looks for an AMD GPU without HIP -----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_AMDCARD_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_AMDCARD_H

#include <filesystem>
#include <optional>
#include <string>

namespace autosched::runtime {

/// For when HIP has found none: says that the machine has an AMD GPU, if it
/// does, and what may keep HIP from it. `root` holds `sys` and `dev`.
std::optional<std::string>
describeAmdCard(const std::filesystem::path &root = "/");

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_AMDCARD_H
