//===- Grid.h - Which tile a workgroup takes --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_GRID_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_GRID_H

#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/PatternMatch.h"

namespace autosched {

/// Creates the arithmetic on a workgroup's number and its loops' counters.
class IndexBuilder {
public:
  /// Sizes of the task around the insertion point may be used as they are.
  IndexBuilder(mlir::OpBuilder &builder, mlir::Location loc);

  /// Returns the expression that stands for `index`.
  mlir::AffineExpr add(mlir::Value index);
  /// The same for one that may be multiplied and divided by.
  mlir::AffineExpr addSymbol(mlir::Value index);
  mlir::AffineExpr get(int64_t constant) {
    return builder.getAffineConstantExpr(constant);
  }

  mlir::Value createMin(llvm::ArrayRef<mlir::AffineExpr> bounds);

  /// Creates a loop from 0 to the least of `bounds`, and goes into its body,
  /// which has no terminator yet.
  mlir::scf::ForOp createLoop(llvm::ArrayRef<mlir::AffineExpr> bounds,
                              mlir::ValueRange inits = {});

private:
  mlir::OpBuilder &builder;
  mlir::Location loc;
  llvm::SmallVector<mlir::Value> operands, symbols;
};

Extents getGrid(KernelOp kernel);
void setGrid(KernelOp kernel, const Extents &grid);
mlir::AffineExpr countTiles(KernelOp kernel);

/// Maps a workgroup's number to its position in the static grid of `kernel`.
/// The first dies get one more tile each, until none is left over, so the map
/// also takes `min(number mod dies, tiles mod dies)`.
mlir::AffineMap getTileOrder(KernelOp kernel);

/// Gives `kernel` a grid of one dimension, in the order in which workgroups
/// start, and returns the position in it. The body computes the old position.
mlir::Value flattenGrid(mlir::RewriterBase &rewriter, KernelOp kernel);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_GRID_H
