//===- ProductSketch.cpp - What the sketches of tiled products share ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ProductSketch.h"

#include "autosched/Transforms/Products.h"

using namespace mlir;
using namespace autosched;

FactorInputs::FactorInputs(const Products &products)
    : ofSide(products.inputs), sums(std::ssize(products.factors)) {
  for (const Factor &factor : products.model.factors)
    if (factor.scales)
      scales.push_back(*factor.scales);
}

ProductSketch::ProductSketch(StringRef name, TaskView taskView,
                             FactorInputs factorInputs, const Device &device)
    : Sketch(name), view(std::move(taskView)), device(device),
      inputs(std::move(factorInputs)),
      factors{inputs.ofSide[0].front(), inputs.ofSide[1].front()},
      m(view.extents.size() - 3), n(m + 1), k(m + 2),
      batches(m == 0 ? 1 : view.extents.front()) {}

KTileCopy ProductSketch::startCopy(const Tiling &tiling, unsigned side,
                                   unsigned input, LdsOrder order) const {
  // A vector along k is like one line of a left factor.
  bool isMatrix = hasLines(input, side);
  KTile tile{.input = view.inputs[input],
             .operand = input,
             .isRight = side == 1 && isMatrix,
             .loop = m + side,
             .lines = isMatrix ? tiling.tile[side] : 1,
             .length = tiling.step};
  bool lacksBatch = m > 0 && !tile.input.isIndexedBy.front();
  return {tile, isMatrix ? order : LdsOrder::AlongK,
          countOuterDims(tiling) - lacksBatch, device};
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
