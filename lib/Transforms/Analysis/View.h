//===- View.h - Tensors that are read through, and never stored -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_VIEW_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_VIEW_H

#include "Shapes.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A tensor whose elements are another's: a read, a pad, a reshape or a slice.
struct View {
  mlir::Value source;
  mlir::AffineMap map;
  llvm::SmallVector<mlir::Value> symbols;
  /// What stands in for elements outside the source; null if anything may.
  mlir::Value fill;
  /// Whether `map` is known to stay inside, where ranges could not show it.
  bool isInBounds = false;
};

std::optional<View> getView(mlir::Value tensor);

/// Returns the op behind `tensor` if any element can be computed on its own,
/// as often as it is needed, without side effects.
mlir::linalg::LinalgOp getElementwiseProducer(mlir::Value tensor);

/// Returns the input whose elements the elementwise `op` only passes on, if
/// any.
mlir::OpOperand *getForwardedInput(mlir::linalg::LinalgOp op);

/// Whether `fill` is null, or has no bit set.
bool isZeroFill(mlir::Value fill);

/// Whether all elements of `tensor` are one value, or undefined.
bool isUniform(mlir::Value tensor);

/// Returns the tensors from which `tensor`'s elements are found on demand, or
/// nothing if it has to be in memory.
std::optional<llvm::SmallVector<mlir::Value>>
getLazySources(mlir::Value tensor);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_VIEW_H
