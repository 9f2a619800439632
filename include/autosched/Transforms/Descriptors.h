//===- Descriptors.h - What AMD's buffer descriptors reach ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_TRANSFORMS_DESCRIPTORS_H
#define AUTOSCHED_TRANSFORMS_DESCRIPTORS_H

#include "mlir/IR/Value.h"

namespace autosched {

/// Half of what 32 bits address, so that a masked lane has an offset outside
/// that no loop's steps can wrap.
inline constexpr int64_t kDescriptorBytes = int64_t(1) << 31;

/// Whether a descriptor reaches all of `tensor`, at any sizes that its task may
/// be called with.
bool fitsDescriptor(mlir::Value tensor);

} // namespace autosched

#endif // AUTOSCHED_TRANSFORMS_DESCRIPTORS_H
