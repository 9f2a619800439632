//===- TileOps.h - Small ops on whole tiles -------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_TILEOPS_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_TILEOPS_H

#include "Builders.h"

namespace autosched {

/// Creates a view that is `element` throughout, and can take a lane layout.
mlir::Value createUniformTile(mlir::OpBuilder &builder, mlir::Location loc,
                              llvm::ArrayRef<int64_t> shape,
                              mlir::TypedAttr element);
/// The same with undefined elements, for an op that does not read them.
mlir::Value createUniformTile(mlir::OpBuilder &builder, mlir::Location loc,
                              llvm::ArrayRef<int64_t> shape, mlir::Type type);

/// Takes the elements of the inputs, and last that of the initial value.
using MapBody = llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &,
                                               mlir::ValueRange)>;

/// Creates an elementwise op. Inputs of a lower rank have the first dimensions.
mlir::linalg::GenericOp createTileMap(mlir::OpBuilder &builder,
                                      mlir::Location loc,
                                      mlir::ValueRange inputs, mlir::Value init,
                                      MapBody body);

/// Exchanges the first two inputs of `op`, which computes the same as before.
void swapInputs(mlir::RewriterBase &rewriter, mlir::linalg::GenericOp op);

/// Erases `view` and the views behind it, as far as nothing uses them.
void eraseUnusedViews(mlir::RewriterBase &rewriter, mlir::Value view);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_TILEOPS_H
