//===- Casts.h - Converts tensors between float types ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_CASTS_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_CASTS_H

#include "mlir/IR/Builders.h"

namespace autosched {

/// Returns `value` rounded to the nearest of `type`.
mlir::FloatAttr roundTo(mlir::FloatAttr value, mlir::Type type);

/// Returns `tensor` with its floats converted to `element`.
mlir::Value convertElements(mlir::OpBuilder &builder, mlir::Value tensor,
                            mlir::Type element);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_CASTS_H
