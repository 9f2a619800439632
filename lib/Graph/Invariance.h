//===- Invariance.h - Finds what depends only on parameters and constants -===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_INVARIANCE_H
#define AUTOSCHED_LIB_GRAPH_INVARIANCE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/IR/PatternMatch.h"
#include "llvm/ADT/SmallBitVector.h"

namespace autosched {

/// Knows which tensors of a function are the same in every call. It stays valid
/// while the function changes if it listens to the rewriter.
class Invariance : public mlir::RewriterBase::Listener {
public:
  explicit Invariance(mlir::func::FuncOp function);

  bool isInvariant(mlir::Value value);
  bool isInvariant(mlir::Operation *op);

  /// Returns whether both ops run once, or both in every call.
  bool runTogether(mlir::Operation *first, mlir::Operation *second) {
    return first->getBlock() == second->getBlock() &&
           isInvariant(first) == isInvariant(second);
  }

  void notifyOperationErased(mlir::Operation *op) override { known.erase(op); }

private:
  mlir::func::FuncOp function;
  llvm::DenseMap<mlir::Operation *, bool> known;
};

/// The values of a body that come from tensors and are the same in every call,
/// each with the loops that it varies along.
using InvariantValues = llvm::MapVector<mlir::Value, llvm::SmallBitVector>;

InvariantValues findInvariantValues(mlir::linalg::GenericOp op,
                                    Invariance &invariance);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_INVARIANCE_H
