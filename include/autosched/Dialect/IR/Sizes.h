//===- Sizes.h - Extents that are known only at run time --------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A size is an affine expression, perhaps with products, in the symbols of its
// function. A task's symbols are its `index` arguments, and `autosched.shape`
// gives the extents of its tensors in terms of them. Any other function's are
// the dynamic extents of its arguments, in order, and then those of any tensors
// that cannot be traced to these.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DIALECT_IR_SIZES_H
#define AUTOSCHED_DIALECT_IR_SIZES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/LinalgInterfaces.h"
#include "mlir/IR/AffineMap.h"

namespace autosched {

/// On a task's dynamic arguments and results: a map from its symbols.
inline constexpr llvm::StringLiteral kShapeAttrName = "autosched.shape";
/// On a task: a map from its symbols to values that must not be negative.
inline constexpr llvm::StringLiteral kRequiresAttrName = "autosched.requires";
/// On a function: the value of each symbol for which it is tuned.
inline constexpr llvm::StringLiteral kSizesAttrName = "autosched.sizes";

/// The most elements of a tensor of dynamic shape. Kernels index it in 32 bits,
/// with room for the lanes beyond its edge.
inline constexpr int64_t kMaxDynamicElements = 1 << 30;

using Extents = llvm::SmallVector<mlir::AffineExpr, 4>;

bool isDynamic(mlir::Type type);
/// Whether an operand or a result is.
bool isDynamic(mlir::Operation *op);

/// The elements of the flat buffer in which a kernel takes `type`.
int64_t getCapacity(mlir::ShapedType type);

/// Finds the sizes of one function's values.
class SizeAnalysis {
public:
  explicit SizeAnalysis(mlir::func::FuncOp function);

  /// Returns null if `index` is no size.
  mlir::AffineExpr getSize(mlir::OpFoldResult index);
  Extents getExtents(mlir::Value shaped);

  /// The tensor and the dimension that each symbol stands for, except in a
  /// task.
  llvm::ArrayRef<std::pair<mlir::Value, int64_t>> getSymbols() const {
    return symbols;
  }

private:
  /// Leaves null the extents that the producer does not tell.
  Extents trace(mlir::OpResult result);
  Extents getSizes(llvm::ArrayRef<mlir::OpFoldResult> indices);

  mlir::func::FuncOp function;
  llvm::SmallVector<std::pair<mlir::Value, int64_t>> symbols;
  llvm::DenseMap<mlir::Value, Extents> extents;
};

/// These are for a value in a task.
Extents getExtents(mlir::Value shaped);
Extents getLoopExtents(mlir::linalg::LinalgOp op);
mlir::AffineExpr getSize(mlir::OpFoldResult index, mlir::Operation *user);

/// The `index` arguments of the task that is or holds `op`.
llvm::SmallVector<mlir::Value> getSizeArguments(mlir::Operation *op);

/// Returns `extents` as a map from the symbols of the task around `op`.
mlir::AffineMap getSizeMap(mlir::Operation *op,
                           llvm::ArrayRef<mlir::AffineExpr> extents);

/// Creates the value of `size` in a task.
mlir::Value createSize(mlir::OpBuilder &builder, mlir::Location loc,
                       mlir::AffineExpr size);

Extents toExtents(llvm::ArrayRef<int64_t> shape, mlir::MLIRContext *context);
/// The shape of a type with these extents.
llvm::SmallVector<int64_t> toShape(llvm::ArrayRef<mlir::AffineExpr> extents);
mlir::AffineExpr multiply(llvm::ArrayRef<mlir::AffineExpr> extents,
                          mlir::MLIRContext *context);

/// Whether `size` plainly cannot be negative, since no symbol can.
bool isNeverNegative(mlir::AffineExpr size);

/// Returns the extents at the sizes for which the task around `op` is tuned.
llvm::SmallVector<int64_t>
getTunedShape(mlir::Operation *op, llvm::ArrayRef<mlir::AffineExpr> extents);

} // namespace autosched

#endif // AUTOSCHED_DIALECT_IR_SIZES_H
