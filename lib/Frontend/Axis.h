//===- Axis.h - Builds ops that work along one dimension ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_FRONTEND_AXIS_H
#define AUTOSCHED_LIB_FRONTEND_AXIS_H

#include "GenericBuilder.h"

namespace autosched::nn {

/// The work that takes a GPU about as long as a launch, in terms of a fold.
inline constexpr double kTermsOfALaunch = 1 << 24;

/// An extent, with its usual value and the most that it may be.
struct Extent {
  /// `size` is a number, or follows from the results of `nn.size`.
  static Extent get(mlir::OpFoldResult size);

  bool isStatic() const { return llvm::isa<mlir::Attribute>(size); }
  Extent ceilDiv(Lowering &b, int64_t divisor) const;
  Extent times(Lowering &b, int64_t factor) const;

  mlir::OpFoldResult size;
  int64_t usual, most;
};

/// Builds ops on tensors that have the same *lines*: their shapes differ only
/// along one dimension, or by broadcasting. The loops are those of the result,
/// and in a fold then one for the terms.
class Axis {
public:
  Axis(Lowering &b, Sizes sizes, int64_t dim)
      : b(b), sizes(std::move(sizes)), dim(dim), loops(b.getLoops(getRank())) {}

  unsigned getRank() const { return sizes.size(); }
  Sizes getSizes(Extent along) const;
  /// At the usual sizes.
  double countLines() const;

  /// The loop along the axis, and that of a fold's terms.
  mlir::AffineExpr getLoop() const { return loops[dim]; }
  mlir::AffineExpr getTermLoop() const { return b.getAffineDimExpr(getRank()); }
  /// The element at `index` of the loops' line, in a tensor of `type`.
  Position locate(mlir::RankedTensorType type, mlir::AffineExpr index) const;

  /// Loads the element at `index` of the loops' line, or else the loops' own.
  Element load(GenericBuilder &generic, Tensor tensor,
               mlir::AffineExpr index = {}) const;
  /// Gives the loop of the terms its extent, which no map may show.
  void addTerms(GenericBuilder &generic, Extent count) const;
  /// Adds a result that starts as `start`, and returns its element so far.
  mlir::Value addResult(GenericBuilder &generic, Extent along,
                        mlir::Value start) const;

  /// Pads the lines, which have `count` elements, to a multiple.
  Tensor pad(Tensor tensor, Extent count, int64_t multiple,
             mlir::Value fill) const;

  Lowering &b;
  Sizes sizes;
  int64_t dim;
  /// The loop of each dimension, for what is loaded. An op may have more.
  Position loops;
};

/// The line of a tensor that an iteration is at. It must be made at the top
/// level of the body, and may then be read inside loops.
class Line {
public:
  Line(const Axis &axis, GenericBuilder &generic, Tensor tensor, Extent count);

  /// Returns the indices of the element at `index`, or of the nearest.
  llvm::SmallVector<mlir::Value> locate(mlir::Value index) const;
  Element operator[](mlir::Value index) const;

  /// The number of its elements.
  mlir::Value size;

private:
  mlir::ImplicitLocOpBuilder &body;
  Tensor tensor;
  int64_t dim;
  llvm::SmallVector<mlir::Value> indices;
};

/// Returns the first index from `low` up to `high` that is not `isBefore`, by
/// bisection. They are at most `longest` apart.
mlir::Value bisect(mlir::ImplicitLocOpBuilder &body, mlir::Value low,
                   mlir::Value high, Extent longest,
                   llvm::function_ref<mlir::Value(mlir::Value)> isBefore);

/// Returns what `nn.search` does, as an index.
mlir::Value search(mlir::ImplicitLocOpBuilder &body, const Line &line,
                   Extent count, Element element, bool right);

struct Sorted {
  Tensor values, positions;
};

/// Returns the first `kept` of each line's `count` elements, as `nn.sort` does.
Sorted sort(const Axis &axis, Tensor input, Extent count, Extent kept,
            bool descending);

} // namespace autosched::nn

#endif // AUTOSCHED_LIB_FRONTEND_AXIS_H
