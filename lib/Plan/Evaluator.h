//===- Evaluator.h - Follow the host's arithmetic on sizes ------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_PLAN_EVALUATOR_H
#define AUTOSCHED_LIB_PLAN_EVALUATOR_H

#include "mlir/IR/Operation.h"

namespace autosched::plan {

/// Computes the integers of straight-line host code, op by op.
class Evaluator {
public:
  void set(mlir::Value value, int64_t integer);
  void setShape(mlir::Value memref, llvm::ArrayRef<int64_t> shape) {
    shapes[memref].assign(shape);
  }

  /// Returns whether `op` is arithmetic on known integers, and notes its
  /// result.
  bool step(mlir::Operation *op);

  std::optional<int64_t> get(mlir::Value value) const;

private:
  llvm::DenseMap<mlir::Value, mlir::IntegerAttr> integers;
  llvm::DenseMap<mlir::Value, llvm::SmallVector<int64_t>> shapes;
};

} // namespace autosched::plan

#endif // AUTOSCHED_LIB_PLAN_EVALUATOR_H
