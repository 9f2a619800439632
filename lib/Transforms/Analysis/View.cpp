//===- View.cpp - Tensors that are read through, and never stored ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "View.h"
#include "Preconditions.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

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
