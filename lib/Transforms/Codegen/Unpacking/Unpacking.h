//===- Unpacking.h - Unpacks weights in few instructions ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_UNPACKING_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_UNPACKING_H

#include "autosched/Device/Device.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/PatternMatch.h"

namespace autosched {

/// For a kernel that unpacks weights, after `simplifyKernel`: converts their
/// codes by bit operations, two at a time where the chip can.
void simplifyUnpacking(mlir::RewriterBase &rewriter,
                       mlir::gpu::GPUFuncOp function, const Device &device);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_UNPACKING_UNPACKING_H
