//===- TileSource.h - Where the elements of a tile come from --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A tile is a chain of views. The steps that cut an op made the first of them,
// which move with the workgroup and the loop, and may reach beyond an edge.
// They cut the tile out of a *whole*, which the rest of the chain maps into
// some tensor. Following that tensor to its producer changes only the map, so
// the same tile can be cut out of anything that it is computed from.
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_TILESOURCE_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_TILESOURCE_H

#include "TileOps.h"

namespace autosched {

class TileSource {
public:
  explicit TileSource(mlir::Value tile);
  /// The whole is the space of the loops of `operand`'s owner.
  explicit TileSource(mlir::OpOperand &operand);

  bool operator==(const TileSource &) const = default;

  /// The first tensor on the way that is no plain view of another.
  mlir::Value getTensor() const { return tensor; }
  /// Its indices, by those of the whole and the task's sizes.
  llvm::ArrayRef<mlir::AffineExpr> getIndices() const { return indices; }
  /// The row-major offset of that element.
  mlir::AffineExpr getOffset() const;

  /// Moves on to `source` at `next`, which is in the terms of `getIndices`.
  TileSource follow(mlir::Value source,
                    llvm::ArrayRef<mlir::AffineExpr> next) const;
  /// Moves on to an operand of the op that computes the tensor. If that op
  /// reduces, the tile and the whole gain a last dimension for its iterations.
  TileSource follow(mlir::OpOperand &operand) const;
  /// Moves on to a tensor that has the same elements in another shape.
  TileSource followReshape(mlir::Value source) const;

  /// Simplifies an expression in the indices of the whole.
  mlir::AffineExpr simplify(mlir::AffineExpr expr) const;
  /// Restates one in the indices of the tile, and `getSymbols`.
  mlir::AffineExpr toTile(mlir::AffineExpr expr) const {
    return toTile(expr, cuts.size());
  }
  /// The task's sizes, and then what the tile's position depends on.
  llvm::SmallVector<mlir::Value> getSymbols() const;
  bool dependsOn(unsigned dim) const;

  /// Beyond some edges a tile is zero. Returns for each a margin, in the terms
  /// of `toTile`, that is negative there.
  llvm::SmallVector<mlir::AffineExpr> getMargins() const;

  /// Creates the tile of the tensor, with the dimensions `dims` of the original
  /// tile. Beyond an edge it repeats other elements, or with `hasZeros` is
  /// zero, which costs less to copy where a loop meets a dynamic edge.
  mlir::Value createView(mlir::OpBuilder &builder, mlir::Location loc,
                         llvm::ArrayRef<unsigned> dims,
                         bool hasZeros = false) const;
  mlir::Value createView(mlir::OpBuilder &builder, mlir::Location loc) const;

private:
  mlir::AffineExpr toTile(mlir::AffineExpr expr, size_t levels) const;
  /// The indices of a cut's source, with the dimension of a reduction.
  llvm::SmallVector<mlir::AffineExpr> getIndices(ReadOp cut) const;
  void skipViews();

  /// The tile's own first.
  llvm::SmallVector<ReadOp> cuts;
  Extents whole;
  /// The extent of the dimension that a reduction has added, if any.
  Extents depth;
  llvm::SmallVector<mlir::Value> sizes;
  mlir::Value tensor;
  llvm::SmallVector<mlir::AffineExpr> indices;
};

/// Returns the op behind `tensor` if it reduces over two inputs, and a tile of
/// it can be computed anywhere.
mlir::linalg::LinalgOp getProduct(mlir::Value tensor);

/// Returns the products whose results `source` reads element by element.
std::vector<TileSource> findProducts(const TileSource &source);

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_TILESOURCE_H
