//===- Grid.cpp - Which tile a workgroup takes ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include "Builders.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

AffineExpr IndexBuilder::add(Value index) {
  operands.push_back(index);
  return builder.getAffineDimExpr(operands.size() - 1);
}

Value IndexBuilder::createMin(ArrayRef<AffineExpr> bounds) {
  auto map = AffineMap::get(operands.size(), 0, bounds, builder.getContext());
  SmallVector<Value> used = operands;
  affine::canonicalizeMapAndOperands(&map, &used);
  if (map.isConstant())
    return arith::ConstantIndexOp::create(
        builder, loc, *llvm::min_element(map.getConstantResults()));
  if (bounds.size() == 1)
    return affine::AffineApplyOp::create(builder, loc, map, used);
  return affine::AffineMinOp::create(builder, loc, map, used);
}

scf::ForOp IndexBuilder::createLoop(ArrayRef<AffineExpr> bounds,
                                    ValueRange inits) {
  Value start = createMin(get(0)), end = createMin(bounds);
  auto loop =
      scf::ForOp::create(builder, loc, start, end, createMin(get(1)), inits,
                         [](OpBuilder &, Location, Value, ValueRange) {});
  builder.setInsertionPointToStart(loop.getBody());
  return loop;
}

llvm::Expected<KernelOp> autosched::findStaticKernel(Operation *op) {
  llvm::Expected<KernelOp> kernel = findKernel(op);
  if (kernel && kernel->getDynamicGrid())
    return refuse("the kernel's grid must not be dynamic");
  return kernel;
}

llvm::Error autosched::orderWorkgroups(RewriterBase &rewriter, Operation *op,
                                       int64_t group, int64_t dies) {
  KernelOp kernel;
  if (llvm::Error error = findStaticKernel(op).moveInto(kernel))
    return error;
  if (llvm::Error error = checkSizes("the group and the dies", {group, dies}))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] {
    kernel.setGroup(group);
    kernel.setDies(dies);
  });
  return llvm::Error::success();
}

AffineMap autosched::getTileOrder(KernelOp kernel) {
  AffineExpr number, longer;
  bindDims(kernel.getContext(), number, longer);
  SmallVector<int64_t> grid(kernel.getGrid());
  if (auto dies = int64_t(kernel.getDies().value_or(1)); dies > 1)
    number = number % dies * (llvm::product_of(grid) / dies) + longer +
             number.floorDiv(dies);

  int64_t rows = grid.size() < 2 ? 1 : grid.end()[-2];
  int64_t group = std::min<int64_t>(kernel.getGroup().value_or(1), rows);
  while (rows % group != 0)
    --group;
  AffineExpr row = number % group;
  number = number.floorDiv(group);
  if (group > 1)
    grid.end()[-2] /= group;
  SmallVector<AffineExpr> position(grid.size());
  for (auto [index, size] : llvm::reverse(llvm::zip_equal(position, grid))) {
    index = number % size;
    number = number.floorDiv(size);
  }
  if (group > 1)
    position.end()[-2] = position.end()[-2] * group + row;
  return AffineMap::get(2, 0, position, kernel.getContext());
}

Value autosched::flattenGrid(RewriterBase &rewriter, KernelOp kernel) {
  Block &body = *kernel.getBody();
  unsigned rank = kernel.getGrid().size();
  int64_t total = llvm::product_of(kernel.getGrid());
  Value number =
      body.insertArgument(rank, rewriter.getIndexType(), kernel.getLoc());

  rewriter.setInsertionPointToStart(&body);
  IndexBuilder indices(rewriter, kernel.getLoc());
  AffineExpr started = indices.add(number);
  auto dies = int64_t(kernel.getDies().value_or(1));
  AffineExpr longer = indices.add(
      indices.createMin({started % dies, indices.get(total % dies)}));
  for (auto [position, index] :
       llvm::zip(kernel.getPosition(), getTileOrder(kernel).getResults()))
    rewriter.replaceAllUsesWith(
        position, indices.createMin(index.replaceDims({started, longer})));

  rewriter.modifyOpInPlace(kernel, [&] {
    body.eraseArguments(0, rank);
    kernel.setGrid(total);
    kernel.removeGroupAttr();
    kernel.removeDiesAttr();
  });
  return number;
}
