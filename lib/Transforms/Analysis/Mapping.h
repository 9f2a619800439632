//===- Mapping.h - Follows single elements through views ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MAPPING_H
#define AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MAPPING_H

#include "Index.h"
#include "View.h"

namespace autosched {

/// Indices that must all be zero or more.
using Guard = llvm::SmallVector<Index, 2>;

/// An element of a tensor. Its indices are in bounds if the guard holds.
struct Element {
  Indices indices;
  Guard guard;

  bool operator<(const Element &other) const {
    return std::tie(indices, guard) < std::tie(other.indices, other.guard);
  }
};

/// The values that `argument`, a size of its task, may have.
Interval getRangeOfSize(mlir::Value argument);

/// The sizes of a task, as indices.
class Sizes {
public:
  explicit Sizes(IndexAlgebra &algebra) : algebra(algebra) {}

  void add(mlir::Value argument, Index size);
  /// Adds a new variable for each size of the task around `op`.
  void addVariables(mlir::Operation *op);

  Index get(mlir::AffineExpr size) const;
  Indices get(llvm::ArrayRef<mlir::AffineExpr> extents) const;
  Indices getShape(mlir::Value shaped) const;
  /// Returns 0 for a value that is none of the sizes.
  Index lookup(mlir::Value value) const;

private:
  IndexAlgebra &algebra;
  llvm::SmallVector<mlir::Value> arguments;
  Indices indices;
};

/// Takes elements through a map into another shape. It checks only the bounds
/// that some element of `from` really crosses.
class Mapping {
public:
  Mapping(IndexAlgebra &algebra, mlir::AffineMap map, Indices symbols,
          llvm::ArrayRef<Index> from, Indices to, bool isInBounds = false);

  /// The result's guard holds the new conditions alone.
  Element applyGuarded(llvm::ArrayRef<Index> indices) const;

  /// Replaces indices that are out of bounds by some that are not.
  Indices applyWrapped(llvm::ArrayRef<Index> indices) const;

  /// Follows an element of `view`, whose map this is, to its source.
  Element follow(const View &view, const Element &element) const;

private:
  IndexAlgebra &algebra;
  mlir::AffineMap map;
  Indices symbols;
  Indices to;
  /// For each dimension, whether an index may be below it, and beyond it.
  llvm::SmallVector<std::pair<bool, bool>> crossings;
};

/// Returns the loop indices at which `op` computes its result at `indices`.
Indices getLoopIndices(mlir::linalg::LinalgOp op,
                       llvm::ArrayRef<Index> indices);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_ANALYSIS_MAPPING_H
