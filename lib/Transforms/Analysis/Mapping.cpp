//===- Mapping.cpp - Follows single elements through views ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Mapping.h"

#include "autosched/Dialect/IR/SizeRange.h"

using namespace mlir;
using namespace autosched;

Indices autosched::getLoopIndices(linalg::LinalgOp op,
                                  ArrayRef<Index> indices) {
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  Indices loops(map.getNumDims());
  for (auto [dim, index] : llvm::enumerate(indices))
    loops[map.getDimPosition(dim)] = index;
  return loops;
}

Interval autosched::getRangeOfSize(Value argument) {
  Operation *task = argument.getParentBlock()->getParentOp();
  auto [low, high] = getSizeRange(task, getSize(argument, task));
  return {low, high};
}

void Sizes::add(Value argument, Index size) {
  arguments.push_back(argument);
  indices.push_back(std::move(size));
}

void Sizes::addVariables(Operation *op) {
  for (Value argument : getSizeArguments(op))
    add(argument, algebra.createSize(getRangeOfSize(argument)));
}

Index Sizes::get(AffineExpr size) const { return get(ArrayRef(size)).front(); }

Indices Sizes::get(ArrayRef<AffineExpr> extents) const {
  if (extents.empty())
    return {};
  return algebra.apply(
      AffineMap::get(0, indices.size(), extents, extents.front().getContext()),
      {}, indices);
}

Indices Sizes::getShape(Value shaped) const {
  return isDynamic(shaped.getType()) ? get(getExtents(shaped))
                                     : toIndices(autosched::getShape(shaped));
}

Index Sizes::lookup(Value value) const {
  const Value *found = llvm::find(arguments, value);
  return found == arguments.end() ? Index()
                                  : indices[found - arguments.begin()];
}

Mapping::Mapping(IndexAlgebra &algebra, AffineMap map, Indices mapSymbols,
                 ArrayRef<Index> from, Indices shape, bool isInBounds)
    : algebra(algebra), map(map), symbols(std::move(mapSymbols)),
      to(std::move(shape)), crossings(to.size()) {
  if (isInBounds)
    return;
  Indices anywhere = llvm::map_to_vector<4>(
      from, [&](const Index &size) { return algebra.createVariable(size); });
  for (auto [expr, index, size, crossing] :
       llvm::zip(map.getResults(), algebra.apply(map, anywhere, symbols), to,
                 crossings)) {
    if (auto dim = dyn_cast<AffineDimExpr>(expr);
        dim && from[dim.getPosition()] == size)
      continue;
    Interval reach = algebra.getRange(index);
    crossing = {reach.low < 0, reach.high >= algebra.getRange(size).low &&
                                   !algebra.isAtMost(index, size - 1)};
  }
}

Element Mapping::applyGuarded(ArrayRef<Index> indices) const {
  Element element{algebra.apply(map, indices, symbols), {}};
  auto require = [&](const Index &margin) {
    Index condition = algebra.simplifySign(margin);
    if (condition != 0)
      element.guard.push_back(condition);
  };
  for (auto [index, size, crossing] :
       llvm::zip(element.indices, to, crossings)) {
    if (crossing.first)
      require(index);
    if (crossing.second)
      require(size - 1 - index);
  }
  return element;
}

Indices Mapping::applyWrapped(ArrayRef<Index> indices) const {
  Indices result = algebra.apply(map, indices, symbols);
  for (auto [index, size, crossing] : llvm::zip(result, to, crossings))
    if (crossing.first || crossing.second)
      index = algebra.wrapInto(index, size);
  return result;
}

Element Mapping::follow(const View &view, const Element &element) const {
  if (!view.fill)
    return {applyWrapped(element.indices), element.guard};
  Element next = applyGuarded(element.indices);
  next.guard.insert(next.guard.begin(), element.guard.begin(),
                    element.guard.end());
  return next;
}
