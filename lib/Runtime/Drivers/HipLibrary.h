//===- HipLibrary.h - Finds HIP, and loads it -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_RUNTIME_DRIVERS_HIPLIBRARY_H
#define AUTOSCHED_LIB_RUNTIME_DRIVERS_HIPLIBRARY_H

#include "VendorDriver.h"

namespace autosched::runtime {

/// Loads the library at `path`, or if that is empty, the first HIP in the order
/// of docs/runtime.md. Only one is ever started: a second would run on the
/// first one's ROCr, and know none of its streams.
Result<VendorLibrary> openHipLibrary(const std::string &path);

} // namespace autosched::runtime

#endif // AUTOSCHED_LIB_RUNTIME_DRIVERS_HIPLIBRARY_H
