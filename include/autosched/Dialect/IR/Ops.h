//===- Ops.h - Operations of the autosched dialect ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_OPS_H
#define AUTOSCHED_DIALECT_IR_OPS_H

#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/IR/SymbolTable.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "autosched/Dialect/IR/Enums.h.inc"

#define GET_ATTRDEF_CLASSES
#include "autosched/Dialect/IR/KernelAttributes.h.inc"

#define GET_OP_CLASSES
#include "autosched/Dialect/IR/Ops.h.inc"

namespace autosched {

/// Returns the lane layout of `type`, or null if it has none.
LayoutAttr getLaneLayout(mlir::Type type);

/// `tile` must have a lane layout.
inline Layout getLayout(mlir::Value tile) {
  return getLaneLayout(tile.getType()).getValue();
}

/// Returns the type of a tensor like `tile` that has `layout`.
mlir::RankedTensorType withLayout(mlir::Type tile, const Layout &layout);

inline constexpr llvm::StringLiteral kLdsAttrName = "autosched.lds";

/// Returns how `buffer` lies in memory: plainly, unless its allocation says
/// otherwise.
LdsAttr getLdsLayout(mlir::Value buffer);

/// Whether `map` multiplies and divides by symbols and constants only, and no
/// constant divisor is zero or negative.
bool isComputable(mlir::AffineMap map);

/// Returns the workgroups along x, y and z with which a kernel's `grid` is
/// launched. They may be a few more than it has.
std::array<int64_t, 3> getLaunchGrid(llvm::ArrayRef<int64_t> grid,
                                     int64_t threads);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_OPS_H
