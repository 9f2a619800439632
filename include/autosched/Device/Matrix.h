//===- Matrix.h - Lane layouts of matrix instructions ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_DEVICE_MATRIX_H
#define AUTOSCHED_DEVICE_MATRIX_H

#include "autosched/Device/Device.h"
#include "mlir/IR/Types.h"

namespace autosched {

/// Which lane holds which element of a matrix instruction's operands.
///
/// A lane has a *line* and a *group*. Of each factor it holds its line, a row
/// of the left one and a column of the right, and its group's share of k. Of
/// the result it holds its line along one dimension, and its group's runs along
/// the other. Lines repeat until they cover the instruction.
struct MatrixLanes {
  /// A lane's line is `lane / lineStride % lines`, and its group likewise.
  int64_t lines, lineStride;
  int64_t groups, groupStride;
  /// Groups that share k. With 1, they all hold the same.
  int64_t factorGroups;
  /// Consecutive results in one lane.
  int64_t run;
  /// Whether the result's lines are its rows, so that runs lie along n, as
  /// memory usually does. AMD's instructions then get their factors swapped.
  bool linesAreRows;
};

MatrixLanes getMatrixLanes(const Device &device,
                           const MatrixInstruction &instruction);

/// Operations per clock and compute unit.
int64_t getMatrixFlopsPerClock(const Device &device,
                               const MatrixInstruction &instruction);

/// Whether the instructions for `input` take denormals for zero.
bool flushesDenormals(const Device &device, MatrixType input);

/// Unless that is allowed, so much of k is checked, scaled and added at once.
inline constexpr int64_t kGuardedDepth = 32;

/// Whether `flush-denormals` changes any code for the device.
bool canFlushDenormals(const Device &device);

/// Returns nothing for a type that no matrix instruction has.
std::optional<MatrixType> getMatrixType(mlir::Type type);

/// The name that MLIR gives the type, or the types.
llvm::StringRef stringify(MatrixType type);

int64_t getBitWidth(MatrixType type);

} // namespace autosched

#endif // AUTOSCHED_DEVICE_MATRIX_H
