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

IndexBuilder::IndexBuilder(OpBuilder &builder, Location loc)
    : builder(builder), loc(loc),
      symbols(getSizeArguments(builder.getBlock()->getParentOp())) {}

AffineExpr IndexBuilder::addSymbol(Value index) {
  symbols.push_back(index);
  return builder.getAffineSymbolExpr(symbols.size() - 1);
}

AffineExpr IndexBuilder::add(Value index) {
  operands.push_back(index);
  return builder.getAffineDimExpr(operands.size() - 1);
}

Value IndexBuilder::createMin(ArrayRef<AffineExpr> bounds) {
  auto map = AffineMap::get(operands.size(), symbols.size(), bounds,
                            builder.getContext());
  SmallVector<Value> used = operands;
  used.append(symbols);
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

Extents autosched::getGrid(KernelOp kernel) {
  return kernel.getDynamicGrid()
             ? Extents(kernel.getDynamicGrid()->getResults())
             : toExtents(kernel.getGrid(), kernel.getContext());
}

void autosched::setGrid(KernelOp kernel, const Extents &grid) {
  kernel.setGrid(toShape(grid));
  kernel.removeDynamicGridAttr();
  if (ShapedType::isDynamicShape(kernel.getGrid()))
    kernel.setDynamicGrid(getSizeMap(kernel, grid));
}

AffineExpr autosched::countTiles(KernelOp kernel) {
  return multiply(getGrid(kernel), kernel.getContext());
}

llvm::Error autosched::orderWorkgroups(RewriterBase &rewriter, Operation *op,
                                       int64_t group, int64_t dies) {
  KernelOp kernel;
  if (llvm::Error error = findKernel(op).moveInto(kernel))
    return error;
  if (llvm::Error error = checkSizes("the group and the dies", {group, dies}))
    return error;
  rewriter.modifyOpInPlace(kernel, [&] {
    kernel.setGroup(group);
    kernel.setDies(dies);
  });
  return llvm::Error::success();
}

/// Returns the number of the tile of the workgroup that starts as `number`.
static AffineExpr dealToDies(KernelOp kernel, AffineExpr number,
                             AffineExpr longer) {
  auto dies = int64_t(kernel.getDies().value_or(1));
  return dies == 1 ? number
                   : number % dies * countTiles(kernel).floorDiv(dies) +
                         longer + number.floorDiv(dies);
}

/// Returns the position of tile `number`, if its rows are static or not
/// grouped.
static Extents orderInEqualGroups(KernelOp kernel, AffineExpr number) {
  Extents grid = getGrid(kernel);
  int64_t rows = grid.size() < 2 ? 1 : kernel.getGrid().end()[-2];
  int64_t group = std::clamp<int64_t>(rows, 1, kernel.getGroup().value_or(1));
  while (rows % group != 0)
    --group;
  AffineExpr row = number % group;
  number = number.floorDiv(group);
  if (group > 1)
    grid.end()[-2] = grid.end()[-2].floorDiv(group);
  Extents position(grid.size());
  for (auto [index, size] : llvm::reverse(llvm::zip_equal(position, grid))) {
    bool isOpen = &index == position.begin() && !isa<AffineConstantExpr>(size);
    index = isOpen ? number : number % size;
    number = number.floorDiv(size);
  }
  if (group > 1)
    position.end()[-2] = position.end()[-2] * group + row;
  return position;
}

/// The same for dynamic rows, whose last group has those that are left.
static Extents orderInGroups(IndexBuilder &indices, KernelOp kernel,
                             AffineExpr number) {
  Extents grid = getGrid(kernel);
  AffineExpr columns = grid.pop_back_val(), rows = grid.pop_back_val();
  Extents position;
  for (AffineExpr index : splitIndex(number.floorDiv(rows * columns), grid))
    position.push_back(index);
  if (multiply(grid, kernel.getContext()) != 1)
    number = number % (rows * columns);
  auto group = int64_t(*kernel.getGroup());
  AffineExpr first = number.floorDiv(columns * group) * group;
  AffineExpr height =
      indices.addSymbol(indices.createMin({rows - first, indices.get(group)}));
  number = number % (columns * group);
  AffineExpr column = number.floorDiv(height);
  // It is less anyway, but only this shows that.
  if (isa<AffineConstantExpr>(columns))
    column = indices.add(indices.createMin({column, columns - 1}));
  position.append({first + number % height, column});
  return position;
}

AffineMap autosched::getTileOrder(KernelOp kernel) {
  AffineExpr number, longer;
  bindDims(kernel.getContext(), number, longer);
  return AffineMap::get(
      2, 0, orderInEqualGroups(kernel, dealToDies(kernel, number, longer)),
      kernel.getContext());
}

Value autosched::flattenGrid(RewriterBase &rewriter, KernelOp kernel) {
  Block &body = *kernel.getBody();
  unsigned rank = kernel.getGrid().size();
  AffineExpr total = countTiles(kernel);
  Value number =
      body.insertArgument(rank, rewriter.getIndexType(), kernel.getLoc());

  rewriter.setInsertionPointToStart(&body);
  IndexBuilder indices(rewriter, kernel.getLoc());
  AffineExpr started = indices.add(number);
  auto dies = int64_t(kernel.getDies().value_or(1));
  AffineExpr tile = dealToDies(
      kernel, started,
      indices.add(indices.createMin({started % dies, total % dies})));
  bool hasLastGroup = kernel.getGroup().value_or(1) > 1 && rank > 1 &&
                      ShapedType::isDynamic(kernel.getGrid()[rank - 2]);
  for (auto [position, index] :
       llvm::zip(kernel.getPosition(),
                 hasLastGroup ? orderInGroups(indices, kernel, tile)
                              : orderInEqualGroups(kernel, tile)))
    rewriter.replaceAllUsesWith(position, indices.createMin(index));

  rewriter.modifyOpInPlace(kernel, [&] {
    body.eraseArguments(0, rank);
    setGrid(kernel, {total});
    kernel.removeGroupAttr();
    kernel.removeDiesAttr();
  });
  return number;
}
