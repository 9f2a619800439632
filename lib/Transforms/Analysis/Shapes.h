//===- Shapes.h - Shapes, and affine expressions that index them ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SHAPES_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SHAPES_H

#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace autosched {

inline llvm::ArrayRef<int64_t> getShape(mlir::Value shaped) {
  return llvm::cast<mlir::ShapedType>(shaped.getType()).getShape();
}

/// The expressions d0, d1, ...
llvm::SmallVector<mlir::AffineExpr> getDims(mlir::MLIRContext *context,
                                            unsigned count);

/// Splits `index` into row-major coordinates. The outermost one does not wrap,
/// so an index beyond the end gives a coordinate beyond the end.
llvm::SmallVector<mlir::AffineExpr>
splitIndex(mlir::AffineExpr index, llvm::ArrayRef<mlir::AffineExpr> sizes);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_SHAPES_H
