//===- ProductSketch.cpp - What the sketches of tiled products share ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ProductSketch.h"

using namespace mlir;
using namespace autosched;

ProductSketch::ProductSketch(StringRef name, TaskView taskView,
                             std::array<unsigned, 2> factors,
                             const Device &device)
    : Sketch(name), view(std::move(taskView)), device(device), factors(factors),
      m(view.extents.size() - 3), n(m + 1), k(m + 2),
      batches(m == 0 ? 1 : view.extents.front()) {}

KTileCopy ProductSketch::startCopy(const Tiling &tiling, unsigned side,
                                   LdsOrder order) const {
  KTile tile{.input = view.inputs[factors[side]],
             .operand = factors[side],
             .isRight = side == 1,
             .loop = m + side,
             .lines = tiling.tile[side],
             .length = tiling.step};
  return {tile, order, countOuterDims(tiling), device};
}

KernelOutline ProductSketch::startOutline(const Tiling &tiling) const {
  KernelOutline kernel;
  kernel.grid = {tiling.splitK, batches, countTiles(tiling, 0),
                 countTiles(tiling, 1)};
  kernel.steps = double(countSteps(tiling));
  kernel.prefetchSteps = kernel.steps > 1;
  kernel.distinctBytes = view.getDistinctBytes();
  kernel.edgeWaste =
      getEdgeWaste(view, kernel, llvm::product_of(tiling.tile) * tiling.step);
  return kernel;
}
