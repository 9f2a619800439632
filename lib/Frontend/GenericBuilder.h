//===- GenericBuilder.h - Builds a linalg.generic from its body -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_FRONTEND_GENERICBUILDER_H
#define AUTOSCHED_LIB_FRONTEND_GENERICBUILDER_H

#include "Scalars.h"
#include "mlir/Transforms/DialectConversion.h"

namespace autosched::nn {

using Position = llvm::SmallVector<mlir::AffineExpr>;
using Sizes = llvm::SmallVector<mlir::OpFoldResult>;

/// How many ops in a row may be computed where they are read.
inline constexpr unsigned kMaxDepth = 10;

/// A lowered tensor, and the type of its elements in the nn dialect.
struct Tensor {
  mlir::RankedTensorType getType() const {
    return llvm::cast<mlir::RankedTensorType>(value.getType());
  }

  mlir::Value value;
  mlir::Type element;
};

/// Indices that have been checked, by their block and tensor, the size or the
/// tensor that gives their bound, and a number for what else was done to them.
using CheckedIndices =
    llvm::DenseMap<std::tuple<mlir::Block *, mlir::Value, void *, unsigned>,
                   Tensor>;

/// What the patterns build with. It inserts before the op that is lowered.
class Lowering : public mlir::ImplicitLocOpBuilder {
public:
  Lowering(mlir::Location loc, mlir::ConversionPatternRewriter &rewriter,
           CheckedIndices &checked)
      : ImplicitLocOpBuilder(loc, rewriter), rewriter(rewriter),
        checked(checked) {}

  Tensor get(mlir::Value original);
  /// Looks through casts that widen, for an op that converts what it reads.
  Tensor getNarrow(mlir::Value original);

  template <typename Op>
  Sizes getResultSizes(Op op) {
    return mlir::getMixedValues(op.getResult().getType().getShape(),
                                op.getSizes(), getContext());
  }
  Sizes getSizes(Tensor tensor);

  mlir::Value createEmpty(const Sizes &sizes, mlir::Type element);
  mlir::Value createFill(const Sizes &sizes, mlir::Value element);

  /// Returns the loops from `first` on.
  Position getLoops(int64_t count, int64_t first = 0);

  /// Calls `create` once for each key. No later pass would merge equal ops that
  /// check, nor so the sorts that follow from them.
  Tensor checkOnce(mlir::Value indices, mlir::OpFoldResult bound, unsigned kind,
                   llvm::function_ref<Tensor()> create);

private:
  mlir::ConversionPatternRewriter &rewriter;
  CheckedIndices &checked;
};

/// Where a broadcast to `position` reads a tensor of `type`, given the shape
/// that it is broadcast to.
Position broadcast(mlir::RankedTensorType type, llvm::ArrayRef<int64_t> shape,
                   llvm::ArrayRef<mlir::AffineExpr> position);

/// Whether `op` only permutes, repeats and drops dimensions, so that its map
/// can be one of linalg's whatever the extents are.
bool selectsDimensions(ViewOp op);

/// Counts the i64 `index` from the end if it is negative.
mlir::Value wrapIndex(mlir::ImplicitLocOpBuilder &b, mlir::Value index,
                      mlir::OpFoldResult extent);

/// Returns an index into `extent` elements, which is in range even where the
/// check fails. It stays an i64, since a kernel's `index` may have 32 bits.
mlir::Value bringInRange(mlir::ImplicitLocOpBuilder &b, Element index,
                         mlir::OpFoldResult extent, bool wraps, bool checks);

/// Whether `view`, which may be null, only adds dimensions and drops extents
/// of 1.
bool isBroadcast(ViewOp view);

/// The caller writes the body, and asks for elements as it goes. The operands
/// and their maps follow from those.
class GenericBuilder {
public:
  GenericBuilder(Lowering &outside, unsigned loops);

  /// Loads an element, and converts it to `type` if there is one.
  mlir::Value load(Tensor tensor, llvm::ArrayRef<mlir::AffineExpr> position,
                   mlir::Type type = {});

  /// Gives an element of a tensor of the nn dialect, and computes it here if
  /// that is cheaper than a load. The tensor may then become no operand, so
  /// something else has to give the loops their extents.
  Element read(mlir::Value original, llvm::ArrayRef<mlir::AffineExpr> position,
               unsigned depth = 0);

  /// Computes an element of a map, index, view or gather here. It is null if
  /// the function of the map does not apply.
  mlir::Value compute(mlir::Operation *op,
                      llvm::ArrayRef<mlir::AffineExpr> position,
                      unsigned depth = 0);

  /// Like `read`, at indices that are computed and in range. Maps and gathers
  /// that have no other reader are computed here.
  Element readAt(mlir::Value original, mlir::ValueRange indices,
                 unsigned depth = 0);

  /// Returns an expression of the loops and of `symbols` as an index.
  mlir::Value getIndex(mlir::AffineExpr expr, mlir::ValueRange symbols = {});

  /// Adds a result that starts as `init`, and returns its element so far.
  mlir::Value addResult(mlir::Value init,
                        llvm::ArrayRef<mlir::AffineExpr> position);

  /// Builds the op. It reduces the loops that its results lack.
  mlir::ValueRange finish(mlir::ValueRange elements);
  /// Likewise, with a new result that has a dimension for each loop.
  mlir::Value finishMap(const Sizes &sizes, mlir::Value element);

  mlir::ImplicitLocOpBuilder body;

private:
  mlir::Value extract(GatherOp op, llvm::ArrayRef<Element> indices);
  mlir::AffineMap getMap(llvm::ArrayRef<mlir::AffineExpr> position) const;

  Lowering &outside;
  unsigned loops;
  std::unique_ptr<mlir::Block> block = std::make_unique<mlir::Block>();
  llvm::SmallVector<mlir::Value> inputs, inits;
  /// Those of the inputs, then those of the results.
  llvm::SmallVector<mlir::AffineMap> maps;
  llvm::DenseMap<std::pair<mlir::Value, mlir::AffineMap>, mlir::Value> known;
};

} // namespace autosched::nn

#endif // AUTOSCHED_LIB_FRONTEND_GENERICBUILDER_H
