//===- Aliases.h - Finds which memrefs may share memory ---------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_ALIASES_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_ALIASES_H

#include "mlir/IR/Operation.h"

namespace autosched {

/// A memref as a part of `root`, through views that tensors have too.
struct MemRefView {
  explicit MemRefView(mlir::Value memref);

  /// Returns whether both are known to share an element. Offsets that only the
  /// run decides are trusted to keep them apart.
  bool overlaps(const MemRefView &other) const;

  mlir::Value root;
  /// From the root onwards.
  llvm::SmallVector<mlir::Operation *> steps;
};

/// Returns whether `op` is a view that `MemRefView` looks through.
bool isTracedView(mlir::Operation *op);

/// Returns whether `op` is any view of its first operand, a memref.
bool isMemRefView(mlir::Operation *op);

/// Returns whether `op` allocates a memref, on the heap or the stack.
bool isAllocation(mlir::Operation *op);

/// Returns whether `op` is a linalg op on memrefs that has a form on tensors.
bool isLinalgOnMemRefs(mlir::Operation *op);

/// Returns the contents of `memref` if it is a constant global, or null.
mlir::ElementsAttr getConstantContents(mlir::Value memref,
                                       mlir::SymbolTableCollection &symbols);

/// Returns the memrefs that `op` and the ops in it use.
llvm::SmallVector<mlir::Value> getUsedMemRefs(mlir::Operation *op);

/// Sorts memrefs by their owner: the allocation or argument that is the only
/// way to their memory. Those without one may all alias each other, and any op
/// with effects may reach them.
class Owners {
public:
  explicit Owners(bool argumentsAreDisjoint)
      : argumentsAreDisjoint(argumentsAreDisjoint) {}

  /// Returns the owner of `memref`, or null.
  mlir::Value lookup(mlir::Value memref);

private:
  bool argumentsAreDisjoint;
  llvm::DenseMap<mlir::Value, mlir::Value> known;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_MEMREFS_ALIASES_H
