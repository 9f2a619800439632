//===- Evaluator.h - Follows the host's arithmetic on sizes ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_EXTRACTION_EVALUATOR_H
#define AUTOSCHED_LIB_PLAN_EXTRACTION_EVALUATOR_H

#include "SizeRecorder.h"
#include "mlir/IR/Operation.h"

namespace autosched::plan {

/// Starts the error for an op that a launch plan cannot express.
mlir::InFlightDiagnostic refuse(mlir::Operation *op);

/// Computes the numbers of straight-line host code, op by op, and records how
/// they depend on the dynamic extents. A float is held as a double's bits.
class Evaluator {
public:
  explicit Evaluator(SizeRecorder &recorder) : recorder(recorder) {}

  void set(mlir::Value value, Size size) { integers[value] = size; }
  void setShape(mlir::Value memref, llvm::ArrayRef<Size> shape) {
    shapes[memref].assign(shape);
  }

  /// Returns whether `op` is arithmetic on known numbers, and notes its
  /// result.
  bool step(mlir::Operation *op);

  std::optional<Size> get(mlir::Value value) const;

private:
  std::optional<Size> record(mlir::Operation *op,
                             llvm::ArrayRef<Size> operands);
  Size recordFloats(mlir::Operation *op, llvm::ArrayRef<Size> operands);

  SizeRecorder &recorder;
  llvm::DenseMap<mlir::Value, Size> integers;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<Size>> shapes;
};

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_EXTRACTION_EVALUATOR_H
