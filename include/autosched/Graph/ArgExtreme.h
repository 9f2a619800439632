//===- ArgExtreme.h - Recognises argmax and argmin ------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_GRAPH_ARGEXTREME_H
#define AUTOSCHED_GRAPH_ARGEXTREME_H

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// A body that keeps the most extreme term, and where it first met it.
struct ArgExtreme {
  /// What the first NaN among the terms does.
  enum class Nan : uint8_t {
    /// Nothing.
    IsSkipped,
    /// It becomes the value, at its own position.
    Wins,
    /// It becomes the value, and the position stays that of the extreme before
    /// it. No fold of interleaved parts can find that position.
    Stops
  };

  mlir::arith::SelectOp keepPosition;
  mlir::Operation *keepValue = nullptr;
  mlir::Value term;
  /// The ops that compare or keep the term.
  llvm::SmallVector<mlir::Operation *> termUsers;
  /// The result that is the position; the other is the value.
  unsigned position = 0;
  bool seeksLargest = true, isUnsigned = false;
  Nan nan = Nan::IsSkipped;
};

/// Looks at what the body's conditions mean, however they are spelled.
std::optional<ArgExtreme> matchArgExtreme(mlir::linalg::LinalgOp op);

} // namespace autosched

#endif // AUTOSCHED_GRAPH_ARGEXTREME_H
