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

static bool hasStaticTensors(Operation *op) {
  auto isStatic = [](Type type) {
    auto tensor = dyn_cast<TensorType>(type);
    return !tensor || (tensor.hasStaticShape() && tensor.getNumElements() > 0);
  };
  return llvm::all_of(op->getOperandTypes(), isStatic) &&
         llvm::all_of(op->getResultTypes(), isStatic);
}

static std::optional<SmallVector<AffineExpr>>
getSourceIndices(Operation *op, ArrayRef<AffineExpr> dims) {
  ArrayRef<int64_t> shape = getShape(op->getResult(0));
  AffineExpr zero = getAffineConstantExpr(0, op->getContext());
  SmallVector<AffineExpr> indices;
  if (auto pad = dyn_cast<tensor::PadOp>(op)) {
    auto low = getConstantIntValues(pad.getMixedLowPad());
    if (!low || !pad.getConstantPaddingValue())
      return std::nullopt;
    for (auto [dim, amount] : llvm::zip(dims, *low))
      indices.push_back(dim - amount);
  } else if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op)) {
    for (const ReassociationIndices &group : expand.getReassociationIndices()) {
      indices.push_back(zero);
      for (int64_t dim : group)
        indices.back() = indices.back() * shape[dim] + dims[dim];
    }
  } else if (auto collapse = dyn_cast<tensor::CollapseShapeOp>(op)) {
    ArrayRef<int64_t> source = getShape(collapse.getSrc());
    for (auto [dim, group] :
         llvm::zip(dims, collapse.getReassociationIndices()))
      indices.append(splitIndex(dim, source.slice(group[0], group.size())));
    indices.resize(source.size(), zero);
  } else if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    auto offsets = getConstantIntValues(slice.getMixedOffsets());
    auto strides = getConstantIntValues(slice.getMixedStrides());
    if (!offsets || !strides)
      return std::nullopt;
    llvm::SmallBitVector dropped = slice.getDroppedDims();
    for (auto [i, offset, stride] : llvm::enumerate(*offsets, *strides))
      indices.push_back((dropped[i] ? zero : dims.consume_front()) * stride +
                        offset);
  } else {
    return std::nullopt;
  }
  return indices;
}

std::optional<View> autosched::getView(Value tensor) {
  Operation *op = tensor.getDefiningOp();
  if (auto read = dyn_cast_if_present<ReadOp>(op))
    return View{read.getSource(), read.getMap(), read.getSymbols(),
                read.getFill()};
  if (!op || !isa<RankedTensorType>(tensor.getType()) || !hasStaticTensors(op))
    return std::nullopt;
  unsigned rank = getShape(tensor).size();
  auto indices = getSourceIndices(op, getDims(op->getContext(), rank));
  if (!indices)
    return std::nullopt;
  View view{op->getOperand(0),
            AffineMap::get(rank, 0, *indices, op->getContext())};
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

Mapping::Mapping(IndexAlgebra &algebra, AffineMap map, Indices mapSymbols,
                 ArrayRef<int64_t> from, ArrayRef<int64_t> to)
    : algebra(algebra), map(map), symbols(std::move(mapSymbols)), to(to) {
  Indices anywhere = llvm::map_to_vector<4>(
      from, [&](int64_t size) { return algebra.createVariable(size); });
  for (const Index &index : algebra.apply(map, anywhere, symbols))
    reach.push_back(algebra.getRange(index));
}

Element Mapping::applyGuarded(ArrayRef<Index> indices) const {
  Element element{algebra.apply(map, indices, symbols), {}};
  auto require = [&](const Index &margin) {
    Index condition = algebra.simplifySign(margin);
    if (condition != 0)
      element.guard.push_back(condition);
  };
  for (auto [index, size, range] : llvm::zip(element.indices, to, reach)) {
    if (range.low < 0)
      require(index);
    if (range.high >= size)
      require(Index(size - 1) - index);
  }
  return element;
}

Indices Mapping::applyWrapped(ArrayRef<Index> indices) const {
  Indices result = algebra.apply(map, indices, symbols);
  for (auto [index, size, range] : llvm::zip(result, to, reach))
    if (range.low < 0 || range.high >= size)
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
