//===- View.cpp - Tensors that are read through, and never stored ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "View.h"
#include "../Tiles.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

ArrayRef<int64_t> autosched::getShape(Value value) {
  return cast<ShapedType>(value.getType()).getShape();
}

static bool hasElements(Operation *op) {
  auto test = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return !tensor || (tensor.hasRank() && getCapacity(tensor) > 0);
  };
  return llvm::all_of(op->getOperandTypes(), test) &&
         llvm::all_of(op->getResultTypes(), test);
}

static std::optional<Extents> getSizes(ArrayRef<OpFoldResult> indices,
                                       Operation *op) {
  auto sizes = llvm::map_to_vector<4>(
      indices, [&](OpFoldResult index) { return getSize(index, op); });
  if (llvm::is_contained(sizes, AffineExpr()))
    return std::nullopt;
  return sizes;
}

static std::optional<SmallVector<AffineExpr>>
getSourceIndices(Operation *op, ArrayRef<AffineExpr> dims) {
  AffineExpr zero = getAffineConstantExpr(0, op->getContext());
  SmallVector<AffineExpr> indices;
  if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    auto low = getSizes(pad.getMixedLowPad(), op);
    if (!low || !pad.getConstantPaddingValue())
      return std::nullopt;
    for (auto [dim, amount] : llvm::zip(dims, *low))
      indices.push_back(dim - amount);
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    Extents shape = getExtents(expand);
    for (const ReassociationIndices &group : expand.getReassociationIndices()) {
      indices.push_back(zero);
      for (int64_t dim : group)
        indices.back() = indices.back() * shape[dim] + dims[dim];
    }
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    Extents source = getExtents(collapse.getSrc());
    for (auto [dim, group] :
         llvm::zip(dims, collapse.getReassociationIndices()))
      indices.append(
          splitIndex(dim, ArrayRef(source).slice(group[0], group.size())));
    indices.resize(source.size(), zero);
  } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    auto offsets = getSizes(slice.getMixedOffsets(), op);
    auto strides = getSizes(slice.getMixedStrides(), op);
    if (!offsets || !strides)
      return std::nullopt;
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [i, offset, stride] : llvm::enumerate(*offsets, *strides))
      indices.push_back((dropped[i] ? zero : dims.consume_front()) * stride +
                        offset);
  } else if (isa<tensor::CastOp>(op)) {
    indices.assign(dims);
  } else {
    return std::nullopt;
  }
  return indices;
}

std::optional<View> autosched::getView(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto read = dyn_cast_if_present<ReadOp>(op))
    return View{read.getSource(), read.getMap(), read.getSymbols(),
                read.getFill(), read.getInBounds()};
  if (!op || !isa<RankedTensorType>(tensor.getType()) || !hasElements(op))
    return std::nullopt;
  unsigned rank = getShape(tensor).size();
  auto indices = getSourceIndices(op, getDims(op->getContext(), rank));
  if (!indices)
    return std::nullopt;
  View view{op->getOperand(0)};
  view.symbols = getSizeArguments(op);
  view.map =
      AffineMap::get(rank, view.symbols.size(), *indices, op->getContext());
  view.isInBounds = isDynamic(op) && !isa<tensor::PadOp>(op);
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    view.fill = pad.getConstantPaddingValue();
  return view;
}

linalg::LinalgOp autosched::getElementwiseProducer(Value tensor) {
  auto op = tensor.getDefiningOp<linalg::LinalgOp>();
  if (!op || op->getNumResults() != 1 || !isMemoryEffectFree(op) ||
      llvm::errorToBool(checkSchedulable(op)) ||
      !op.getMatchingIndexingMap(op.getDpsInitOperand(0)).isPermutation())
    return {};
  return op;
}

OpOperand *autosched::getForwardedInput(linalg::LinalgOp op) {
  auto yielded =
      dyn_cast<BlockArgument>(op.getBlock()->getTerminator()->getOperand(0));
  if (!yielded || yielded.getOwner() != op.getBlock())
    return nullptr;
  OpOperand *input = op.getMatchingOpOperand(yielded);
  return isa<RankedTensorType>(input->get().getType()) ? input : nullptr;
}

bool autosched::isZeroFill(Value fill) {
  return !fill || matchPattern(fill, m_Zero()) ||
         matchPattern(fill, m_PosZeroFloat());
}

bool autosched::isUniform(Value tensor) {
  SplatElementsAttr splat;
  return isa_and_present<tensor::EmptyOp, tensor::SplatOp>(
             tensor.getDefiningOp()) ||
         matchPattern(tensor, m_Constant(&splat));
}

std::optional<SmallVector<Value>> autosched::getLazySources(Value tensor) {
  SmallVector<Value> sources;
  if (std::optional<View> view = getView(tensor)) {
    sources.push_back(view->source);
  } else if (linalg::LinalgOp op = getElementwiseProducer(tensor)) {
    for (OpOperand *operand : op.getOpOperandsMatchingBBargs())
      if (isa<ShapedType>(operand->get().getType()) &&
          op.payloadUsesValueFromOperand(operand))
        sources.push_back(operand->get());
  } else if (!isUniform(tensor)) {
    return std::nullopt;
  }
  return sources;
}

Indices autosched::getLoopIndices(linalg::LinalgOp op,
                                  ArrayRef<Index> indices) {
  AffineMap map = op.getMatchingIndexingMap(op.getDpsInitOperand(0));
  Indices loops(map.getNumDims());
  for (auto [dim, index] : llvm::enumerate(indices))
    loops[map.getDimPosition(dim)] = index;
  return loops;
}

void Sizes::add(Value argument, Index size) {
  arguments.push_back(argument);
  indices.push_back(std::move(size));
}

void Sizes::addVariables(Operation *op) {
  for (Value argument : getSizeArguments(op))
    add(argument, algebra.createSize());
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
    crossing = {reach.low < 0, reach.high >= algebra.getRange(size).low};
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
