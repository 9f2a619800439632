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

SlabCopy ProductSketch::startCopy(const Tiling &tiling, unsigned side,
                                  LdsOrder order) const {
  Slab slab{.input = view.inputs[factors[side]],
            .operand = factors[side],
            .isRight = side == 1,
            .loop = m + side,
            .lines = tiling.tile[side],
            .length = tiling.step};
  return {slab, order, countOuterDims(tiling), device};
}

KernelProfile ProductSketch::startProfile(const Tiling &tiling) const {
  KernelProfile kernel;
  kernel.grid = {tiling.ways, batches, countTiles(tiling, 0),
                 countTiles(tiling, 1)};
  kernel.steps = countSteps(tiling);
  kernel.prefetches = kernel.steps > 1;
  kernel.distinctBytes = view.getDistinctBytes();
  kernel.edgeWaste =
      getEdgeWaste(view, kernel, llvm::product_of(tiling.tile) * tiling.step);
  return kernel;
}
