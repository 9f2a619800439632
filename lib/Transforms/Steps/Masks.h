//===- Masks.h - Tiles of which some elements are hidden ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A mask has *margins*: expressions in the indices of a tile and in symbols. An
// element is hidden where one of them is negative.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKS_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKS_H

#include "TileSource.h"
#include "autosched/Graph/Mask.h"

namespace autosched {

/// On a mask in a loop: an iteration changes nothing if it hides its whole
/// tile.
inline constexpr llvm::StringLiteral kMaskAttrName = "autosched.mask";

/// Restates `form`, of the op that computes the tensor of `source`, for the
/// tile.
mlir::AffineExpr getMargin(const TileSource &source, const LinearForm &form);

/// Creates `tile` with `hidden` in place of the hidden elements. Each input of
/// the op is a view whose index is one of the `margins`.
mlir::linalg::GenericOp createMask(mlir::OpBuilder &builder, mlir::Location loc,
                                   mlir::Value tile,
                                   llvm::ArrayRef<mlir::AffineExpr> margins,
                                   mlir::ValueRange symbols,
                                   mlir::TypedAttr hidden);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_MASKS_H
