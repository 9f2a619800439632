//===- Position.cpp - Which tile a workgroup computes ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Steps/Grid.h"
#include "Emission.h"
#include "Kernel.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace autosched;

static constexpr StringLiteral kWorkAttrName = "autosched.work";

/// Follows the order that `order_workgroups` has set for a static grid.
static Indices getTile(IndexAlgebra &algebra, KernelOp kernel, Index number) {
  auto dies = int64_t(kernel.getDies().value_or(1));
  Index longer = algebra.min(algebra.mod(number, dies),
                             llvm::product_of(kernel.getGrid()) % dies);
  return algebra.apply(getTileOrder(kernel), {number, longer}, {});
}

void autosched::emitPosition(Emission &emission) {
  auto &[kernel, function, device, builder, indices, algebra, memory, values,
         vendor, threads, thread, registers, copyCounts, waits, afterLoads] =
      emission;
  auto narrow = [](int64_t size) {
    return static_cast<int32_t>(std::min<int64_t>(size, INT32_MAX));
  };
  function.setKnownBlockSize(ArrayRef<int32_t>{narrow(threads), 1, 1});
  Indices grid = values.getSizes().get(getGrid(kernel));
  Index total = 1;
  for (const Index &size : grid)
    total = algebra.multiply(total, size);

  // A dynamic launch has one workgroup too many if it needs none. That one
  // leaves below, before anything relies on this range.
  Indices launched = {total, 1, 1};
  if (!kernel.getDynamicGrid()) {
    std::array<int64_t, 3> sizes = getLaunchGrid(kernel.getGrid(), threads);
    function.setKnownGridSize(llvm::map_to_vector(sizes, narrow));
    launched = toIndices(sizes);
  }
  Index workgroup;
  for (auto axis : {gpu::Dimension::z, gpu::Dimension::y, gpu::Dimension::x}) {
    const Index &size = launched[static_cast<unsigned>(axis)];
    workgroup =
        algebra.multiply(workgroup, size) +
        indices.addVariable(gpu::BlockIdOp::create(builder, axis), size);
  }
  thread =
      indices.addVariable(gpu::ThreadIdOp::create(builder, gpu::Dimension::x),
                          threads, /*isPerThread=*/true);
  Indices position = kernel.getDynamicGrid()
                         ? algebra.delinearize(workgroup, grid)
                         : getTile(algebra, kernel, workgroup);
  for (auto [argument, index] : llvm::zip(kernel.getPosition(), position))
    values.setIndex(argument, index);

  if (!total.isConstant() ||
      algebra.getRange(workgroup).high >= total.constant) {
    indices.advance();
    Value isNeeded = indices.emitGuard(total - 1 - workgroup);
    auto work = scf::IfOp::create(builder, isNeeded, /*withElseRegion=*/false);
    work->setAttr(kWorkAttrName, builder.getUnitAttr());
    builder.setInsertionPointToStart(work.thenBlock());
  }
}

Block *autosched::getWork(gpu::GPUFuncOp function) {
  for (scf::IfOp branch : function.getOps<scf::IfOp>())
    if (branch->hasAttr(kWorkAttrName))
      return branch.thenBlock();
  return &function.front();
}
