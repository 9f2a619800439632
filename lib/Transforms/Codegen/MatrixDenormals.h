//===- MatrixDenormals.h - Products that keep their denormals -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MATRIXDENORMALS_H
#define AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MATRIXDENORMALS_H

#include "Emission.h"

namespace autosched {

/// A lane's fragments for one instruction along k: one for each row of results,
/// then one for each column.
using RoundOperands = llvm::SmallVector<mlir::Value>;

/// Adds the products of `rounds` to `sums`, which are `rows` rows of results,
/// as if `instruction` did not flush denormals.
void emitRoundsWithDenormals(Emission &emission,
                             const MatrixInstruction &instruction,
                             llvm::SmallVector<RoundOperands> rounds,
                             size_t rows,
                             llvm::MutableArrayRef<mlir::Value> sums);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_CODEGEN_MATRIXDENORMALS_H
