//===- Builder.h - What the parts of fuse_attention share -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_TRANSFORMS_STEPS_ATTENTION_BUILDER_H
#define AUTOSCHED_LIB_TRANSFORMS_STEPS_ATTENTION_BUILDER_H

#include "../Builders.h"
#include "autosched/Graph/Attention.h"
#include "autosched/Graph/Mask.h"

#include <numbers>

namespace autosched {

class AttentionBuilder {
public:
  AttentionBuilder(mlir::RewriterBase &rewriter, const Attention &attention,
                   const AttentionTiling &tiling)
      : rewriter(rewriter), loc(attention.product.op->getLoc()),
        attention(attention), tiling(tiling), f32(rewriter.getF32Type()) {
    bindDims(rewriter.getContext(), d0, d1, d2);
    bindSymbols(rewriter.getContext(), s0, s1, s2);
  }

  TiledAttention build();

private:
  using Body = llvm::function_ref<mlir::Value(mlir::ImplicitLocOpBuilder &,
                                              mlir::ValueRange)>;
  using Operand = std::pair<mlir::Value, llvm::SmallVector<mlir::AffineExpr>>;
  using Groups = std::array<llvm::ArrayRef<unsigned>, 2>;
  /// One tile of a dimension.
  struct Slice {
    int64_t size = 1;
    /// Null for the first.
    mlir::Value number;
    bool isReduction = false;
  };

  /// A margin of the mask is `rest` + `perKey` * the key, where `rest` is of
  /// the batch s0, the tile of queries s1 and its row d0, and lies within
  /// bounds that leave d0 out.
  struct Margin {
    int64_t perKey = 0;
    mlir::AffineExpr rest, least, greatest;
  };

  // Tiles.cpp
  static mlir::Value toF32(mlir::ImplicitLocOpBuilder &b, mlir::Value value);
  static mlir::Value createFloat(mlir::ImplicitLocOpBuilder &b, double value);
  static mlir::AffineMap getMap(mlir::OpOperand &operand);
  mlir::linalg::GenericOp createOp(llvm::ArrayRef<Operand> inputs,
                                   mlir::Value init, bool reduces, Body body);
  mlir::Value createMap(mlir::ValueRange tiles, mlir::Value init, Body body);
  mlir::Value createTile(llvm::ArrayRef<int64_t> shape, mlir::Type type,
                         double value = 0);
  mlir::linalg::GenericOp createProduct(mlir::Value lhs, mlir::Value rhs,
                                        mlir::Value init);
  mlir::Value createIndex(llvm::ArrayRef<mlir::AffineExpr> bounds,
                          mlir::ValueRange symbols);
  mlir::Value viewAsMatrices(const AttentionProduct &product,
                             mlir::Value tensor, mlir::AffineMap map,
                             Groups loops);
  mlir::Value readTile(mlir::Value matrices, std::array<Slice, 2> slices);
  mlir::Value readTile(const AttentionProduct &product,
                       mlir::OpOperand &operand, Groups loops,
                       std::array<Slice, 2> slices);

  // Masks.cpp
  void addMargin(const LinearForm &form);
  void simplifyLogits();
  std::pair<mlir::Value, mlir::Value> findBlocks(int64_t blocksPerWay);
  mlir::Value applyMask(mlir::Value logits, mlir::Value block);

  // FuseAttention.cpp
  template <typename FoldOp>
  mlir::Value foldRows(mlir::Value tile);
  double getScaleOfExp2() const { return scale * std::numbers::log2e; }
  mlir::Value createExp(mlir::ImplicitLocOpBuilder &b, mlir::Value value,
                        mlir::Value maximum) const;
  template <typename UpdateOp>
  mlir::Value updateRows(mlir::Value tile, mlir::Value operands, float neutral);
  mlir::Value computeLogits(mlir::Value query, mlir::Value block);
  mlir::Value computeWeights(mlir::Value logits, mlir::Value maximum,
                             unsigned halvings);
  llvm::SmallVector<mlir::Value>
  computeStep(mlir::Value query, mlir::Value block, mlir::ValueRange carried);

  // Results.cpp
  void storeResult();
  void storeParts();
  mlir::Value mergeParts(int64_t ways);
  mlir::Value viewAsOriginal(mlir::Value result);

  mlir::RewriterBase &rewriter;
  mlir::Location loc;
  Attention attention;
  AttentionTiling tiling;
  mlir::Type f32;
  mlir::AffineExpr d0, d1, d2, s0, s1, s2;
  /// If the weights are rounded to 16 bits, so may their factors be.
  bool approximates = !!attention.findNarrowType();
  /// What the logits have yet to be multiplied by.
  double scale = 1;
  llvm::SmallVector<Margin> margins;
  KernelOp kernel;
  mlir::Value batch, way;
  Slice queries, values;
  TiledAttention tiled;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_TRANSFORMS_STEPS_ATTENTION_BUILDER_H
