//===- SeparateProducts.h - One op for each product of a step -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SEPARATEPRODUCTS_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SEPARATEPRODUCTS_H

#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Ops.h"

namespace autosched {

/// Replaces each op that has a matrix instruction and several results by a
/// product for each. A factor that is computed or shared becomes a tile.
void separateProducts(mlir::RewriterBase &rewriter, KernelOp kernel,
                      const Device &device);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_SEPARATEPRODUCTS_H
