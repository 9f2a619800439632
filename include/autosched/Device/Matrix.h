//===- Matrix.h - Lane layouts of matrix instructions ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_MATRIX_H
#define AUTOSCHED_DEVICE_MATRIX_H

#include "autosched/Device/Device.h"
#include "autosched/Dialect/IR/Layout.h"
#include "mlir/IR/Types.h"

namespace autosched {

/// Which lane of a wave holds which element of a matrix instruction's operands.
/// The dimensions of all three are those of the product: m, n and k.
struct MatrixLayouts {
  enum Dimension : int64_t { M, N, K };

  /// The lanes that hold different rows of the left factor.
  int64_t countLines() const { return factors[0].countThreadsAlong(M); }
  /// The lanes that share one such row.
  int64_t countGroups() const { return factors[0].countThreadsAlong(K); }

  /// The left one, then the right.
  std::array<Layout, 2> factors;
  Layout result;
};

/// Whether a lane's results are best taken from one row, as memory usually has
/// them. AMD's instructions give columns, unless their factors are swapped.
bool prefersRows(const Device &device, const MatrixInstruction &instruction);

MatrixLayouts getMatrixLayouts(const Device &device,
                               const MatrixInstruction &instruction,
                               bool holdsRows);

inline MatrixLayouts getMatrixLayouts(const Device &device,
                                      const MatrixInstruction &instruction) {
  return getMatrixLayouts(device, instruction,
                          prefersRows(device, instruction));
}

/// Operations per clock and compute unit.
int64_t getMatrixFlopsPerClock(const Device &device,
                               const MatrixInstruction &instruction);

/// Whether the instructions for `input` take denormals for zero.
bool flushesDenormals(const Device &device, MatrixType input);

/// Unless that is allowed, so much of k is checked, scaled and added at once.
inline constexpr int64_t kGuardedDepth = 32;

/// Whether `flush-denormals` changes any code for the device.
bool canFlushDenormals(const Device &device);

/// Whether lanes can read elements of this size from LDS as a transposed block.
bool canTransposeFromLds(const Device &device, int64_t elementBytes);

/// Returns nothing for a type that no matrix instruction has.
std::optional<MatrixType> getMatrixType(mlir::Type type);

/// The name that MLIR gives the type, or the types.
llvm::StringRef stringify(MatrixType type);

/// The elements along k that share a scale, or 0 if the type has none.
int64_t getScaleBlock(MatrixType type);

int64_t getBitWidth(MatrixType type);

} // namespace autosched

#endif // AUTOSCHED_DEVICE_MATRIX_H
