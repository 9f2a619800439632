//===- MapBuilder.h - Builds an elementwise op from its body outwards -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_GRAPH_PREPARE_MAPBUILDER_H
#define AUTOSCHED_LIB_GRAPH_PREPARE_MAPBUILDER_H

#include "Shapes.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"

namespace autosched {

/// Builds an all-parallel `linalg.generic` with an identity output map. The
/// caller writes the body and asks for elements of tensors as it goes; the
/// operands and maps follow from the reads that turn out to be used.
///
/// Maps are composed here rather than by upstream's fusion, which is right only
/// for permutations.
class MapBuilder {
public:
  /// The op will have a loop for each dimension of `shape`. Nothing is added to
  /// the IR before `finish`.
  MapBuilder(mlir::Location loc, llvm::ArrayRef<Size> shape);

  /// Returns the builder that appends to the body.
  mlir::OpBuilder &getBody() { return body; }

  llvm::ArrayRef<Size> getLoops() const { return shape; }
  mlir::AffineMap getIdentity() const;

  /// Returns the value of an expression of the loop indices.
  mlir::Value getIndex(mlir::AffineExpr expr);

  /// Returns the element of `tensor` at `map` of the loop indices.
  mlir::Value read(mlir::Value tensor, mlir::AffineMap map);

  /// Likewise, after a reshape of `tensor` to `view`.
  mlir::Value readAs(mlir::Value tensor, llvm::ArrayRef<Size> view,
                     mlir::AffineMap map);

  /// Supplies an operand's element at a map of the loop indices, or null to
  /// have it read.
  using Supplier =
      llvm::function_ref<mlir::Value(mlir::OpOperand &, mlir::AffineMap)>;

  /// Computes the body of `op` at its iteration `loops` of our loop indices,
  /// and returns the copy of `wanted`, by default what the body yields.
  mlir::Value compute(mlir::linalg::LinalgOp op, mlir::AffineMap loops,
                      Supplier supplier = nullptr, mlir::Value wanted = {});

  /// The same for all that the body yields.
  llvm::SmallVector<mlir::Value> computeAll(mlir::linalg::LinalgOp op,
                                            mlir::AffineMap loops,
                                            Supplier supplier = nullptr);

  /// Computes a block that takes the loop indices, and returns what it yields.
  mlir::Value computeAtIndices(mlir::Block &source);

  /// Returns the tensor of the values that `element` takes. It is a fill or a
  /// reshape if there is nothing to compute.
  mlir::Value finish(mlir::OpBuilder &builder, mlir::Value element);

  /// Returns the op that has a result for each of `elements`.
  mlir::linalg::GenericOp finishAll(mlir::OpBuilder &builder,
                                    mlir::ValueRange elements);

  /// Replaces `op` with `result`, which derives from what `finish` returned.
  /// Returns the generic that was built, or null if none remains.
  mlir::linalg::GenericOp replace(mlir::RewriterBase &rewriter,
                                  mlir::Operation *op, mlir::Value result);

private:
  struct Read {
    mlir::Value tensor;
    Shape view;
    mlir::AffineMap map;
  };

  mlir::IRMapping cloneBody(mlir::linalg::LinalgOp op, mlir::AffineMap loops,
                            Supplier supplier);
  void cloneAndFold(mlir::Operation &op, mlir::IRMapping &mapping);
  void eraseUnused();
  void fitToLoops(mlir::OpBuilder &builder, Read &read) const;
  mlir::linalg::GenericOp build(mlir::OpBuilder &builder);

  mlir::Location loc;
  Shape shape;
  std::unique_ptr<mlir::Block> block;
  mlir::OpBuilder body;
  /// One for each argument of `block`.
  llvm::SmallVector<Read> reads;
  /// The positions in `reads` of those of each tensor.
  llvm::DenseMap<mlir::Value, llvm::SmallVector<unsigned, 2>> readsOfTensor;
  llvm::DenseMap<mlir::AffineExpr, mlir::Value> indices;
  mlir::linalg::GenericOp built;
};

/// Rebuilds the all-parallel `op`, given the map from an element of its result
/// to its iteration. Returns the new generic, or null if none is needed.
mlir::linalg::GenericOp rewriteElementwise(mlir::RewriterBase &rewriter,
                                           mlir::linalg::LinalgOp op,
                                           mlir::AffineMap loops);

} // namespace autosched

#endif // AUTOSCHED_LIB_GRAPH_PREPARE_MAPBUILDER_H
