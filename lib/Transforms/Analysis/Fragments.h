//===- Fragments.h - Tiles in the layouts of matrix instructions ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H

#include "autosched/Device/Matrix.h"
#include "autosched/Transforms/Product.h"

namespace autosched {

/// Whether `bind_matrix` has given `op`, which may be null, an instruction.
inline bool isMatrixStep(mlir::Operation *op) {
  return op && op->hasAttr(kInstructionAttrName);
}

/// Whether `tile` is the result of such an op, or of loops that carry one.
bool isMatrixSum(mlir::Value tile);

/// Returns the device's instruction of the m, n and k in `shape` for `product`.
llvm::Expected<MatrixInstruction> findInstruction(mlir::linalg::LinalgOp op,
                                                  const Product &product,
                                                  llvm::ArrayRef<int64_t> shape,
                                                  const Device &device);

/// Cuts `shape` into a block for each of `waves`, and covers its last two
/// dimensions with results of `instruction`. With `likeFactor`, lanes hold the
/// elements that they would need of it as the left factor of another product.
Layout getResultLayout(const Device &device,
                       const MatrixInstruction &instruction,
                       llvm::ArrayRef<int64_t> shape,
                       llvm::ArrayRef<int64_t> waves, bool likeFactor);

/// What follows from the instruction of a matrix step and its result's layout.
struct Fragments {
  /// The error says why they do not suit each other, or `op`.
  static llvm::Expected<Fragments> match(mlir::linalg::GenericOp op,
                                         const Device &device);

  Product product;
  MatrixInstruction instruction;
  bool holdsRows = true;
  /// A wave's instructions along the batch, m, n and k.
  int64_t batches = 1, rows = 1, columns = 1, rounds = 1;
  /// Along the op's loops. Registers are numbered by batch, round, row or
  /// column, and then as the instruction has them.
  std::array<Layout, 2> factors;
};

/// Returns the layout of `op`'s result, along the op's loops.
Layout getLoopLayout(mlir::linalg::GenericOp op);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H
