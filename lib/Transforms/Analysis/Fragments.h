//===- Fragments.h - Tiles in the layouts of matrix instructions ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H

#include "autosched/Device/Matrix.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Transforms/Product.h"

namespace autosched {

/// On a product or an `mma`: the `run` of `bind_matrix`.
inline constexpr llvm::StringLiteral kRunAttrName = "autosched.run";

/// Whether `bind_matrix` has given `op`, which may be null, an instruction.
inline bool isMatrixStep(mlir::Operation *op) {
  return op && op->hasAttr(kInstructionAttrName);
}

/// Whether `tile` is the result of an `mma`, or of loops that carry one.
bool isMatrixSum(mlir::Value tile);

/// Returns a use of `tile` as a factor of an `mma`, which may be in a loop's
/// next iteration, or null.
mlir::OpOperand *findFactorUse(mlir::Value tile);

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

/// What follows from a product's instruction and its result's layout.
struct Fragments {
  /// The error says why they do not suit each other, or `op`.
  static llvm::Expected<Fragments> match(mlir::linalg::GenericOp op,
                                         const Device &device);
  static llvm::Expected<Fragments> match(MmaOp op, const Device &device);

  /// The layout of a left factor (..., m, k) or a right one (..., k, n) that
  /// has `rounds`. Registers are numbered by batch, round, row or column, and
  /// then as the instruction has them.
  Layout getFactor(unsigned side, int64_t rounds) const;
  /// Likewise for the scales of an MX factor. They count blocks along k.
  Layout getScales(unsigned side, int64_t rounds) const;
  /// Of so many `rounds`, those whose elements a lane reads at once.
  int64_t getRoundsPerRead(int64_t rounds) const;
  /// The elements of a factor that make one operand of the instruction.
  int64_t getOperandLength(unsigned side) const;

  const Device *device = nullptr;
  MatrixInstruction instruction;
  /// Of the result.
  int64_t rank = 2;
  bool holdsRows = true;
  /// The neighbours along k that a lane takes, if a schedule has chosen them.
  std::optional<int64_t> run;
  /// For each side, whether an element is a byte with one number of 4 bits.
  std::array<bool, 2> isHalfUsed = {};
  /// A wave's instructions along the batch, m and n.
  int64_t batches = 1, rows = 1, columns = 1;
  /// One round of each factor, along the result's dimensions and then k.
  std::array<Layout, 2> round;
};

/// The instructions along k of `op`, which `Fragments::match` accepts.
int64_t countRounds(mlir::linalg::GenericOp op);

/// Takes the indices of a factor, as `Fragments` has them, to those of the
/// input of `op` that it is read from.
mlir::AffineMap getFactorMap(mlir::linalg::GenericOp op, const Product &product,
                             unsigned side);

/// Returns the layout of `op`'s result, along the op's loops.
Layout getLoopLayout(mlir::linalg::GenericOp op);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_FRAGMENTS_H
