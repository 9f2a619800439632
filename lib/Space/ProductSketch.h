//===- ProductSketch.h - What the sketches of tiled products share --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef AUTOSCHED_LIB_SPACE_PRODUCTSKETCH_H
#define AUTOSCHED_LIB_SPACE_PRODUCTSKETCH_H

#include "KTileCopy.h"
#include "KnobSketch.h"
#include "Split.h"

namespace autosched {

struct Products;

struct Tiling {
  /// Along m, then n.
  std::array<int64_t, 2> tile;
  int64_t step, splitK;
};

/// The inputs of a task's root, as `Products` has them.
struct FactorInputs {
  FactorInputs() = default;
  FactorInputs(unsigned left, unsigned right) : ofSide{{{left}, {right}}} {}
  explicit FactorInputs(const Products &products);

  /// Whether there is just a left and a right factor.
  bool isPlain() const { return sums == 1 && scales.empty(); }

  std::array<llvm::SmallVector<unsigned>, 2> ofSide;
  /// Those of MX factors, the left one's first.
  llvm::SmallVector<unsigned, 2> scales;
  /// The results of the root.
  int64_t sums = 1;
};

/// A sketch for a task that is viewed as a contraction. A workgroup takes a
/// tile of the result through one part of the reduction, a step at a time.
class ProductSketch : public Sketch {
protected:
  /// Beyond these, registers and LDS leave too few waves on any device.
  static constexpr int64_t kMaxTile = 256, kMaxAccumulatorBytes = 512;

  ProductSketch(llvm::StringRef name, TaskView taskView, FactorInputs inputs,
                const Device &device);

  /// `side` is 0 for the left factor and m, and 1 for the right one and n.
  int64_t countTiles(const Tiling &tiling, unsigned side) const {
    return llvm::divideCeilSigned(view.extents[m + side], tiling.tile[side]);
  }
  int64_t countWorkgroups(const Tiling &tiling) const {
    return batches * tiling.splitK * countTiles(tiling, 0) *
           countTiles(tiling, 1);
  }
  int64_t countSteps(const Tiling &tiling) const {
    return Split(view.reduction, tiling.splitK, tiling.step).length /
           tiling.step;
  }
  /// Whether no part of a split-K is left without work.
  bool fillsAllParts(const Tiling &tiling) const {
    return Split(view.reduction, tiling.splitK, tiling.step).parts ==
           tiling.splitK;
  }
  /// Whether some step reaches beyond the reduction.
  bool hasTail(const Tiling &tiling) const {
    return view.reduction % (tiling.splitK * tiling.step) != 0;
  }
  /// A narrow tile reuses little, so `size` may be under `least` only if it is
  /// all there is.
  bool isWideEnough(unsigned side, int64_t size, int64_t least) const {
    return size >= std::min(least, view.extents[m + side]);
  }
  /// The dimensions of size 1 that precede a tile's: the split and the batch.
  int64_t countOuterDims(const Tiling &tiling) const {
    return m + (tiling.splitK > 1);
  }

  bool hasLines(unsigned input, unsigned side) const {
    return view.inputs[input].isIndexedBy[m + side];
  }
  /// The inputs that each have all lines of a side.
  int64_t countMatrices(unsigned side) const {
    return llvm::count_if(inputs.ofSide[side], [&](unsigned input) {
      return hasLines(input, side);
    });
  }

  KTileCopy startCopy(const Tiling &tiling, unsigned side, unsigned input,
                      LdsOrder order) const;
  KTileCopy startCopy(const Tiling &tiling, unsigned side,
                      LdsOrder order) const {
    return startCopy(tiling, side, factors[side], order);
  }
  /// Returns an outline with all that follows from `tiling` alone.
  KernelOutline startOutline(const Tiling &tiling) const;

  TaskView view;
  Device device;
  FactorInputs inputs;
  /// The first of each side.
  std::array<unsigned, 2> factors;
  /// Loops of the view.
  unsigned m, n, k;
  int64_t batches;
};

} // namespace autosched

#endif // AUTOSCHED_LIB_SPACE_PRODUCTSKETCH_H
