//===- Moves.cpp - Lowers maps and views ----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

Value nn::lower(Lowering &b, SizeOp op) {
  return tensor::DimOp::create(b, b.get(op.getSource()).value,
                               int64_t(op.getDim()));
}

Value nn::lower(Lowering &b, ConstantOp op) {
  ElementsAttr value = op.getValue();
  if (auto dense = dyn_cast<DenseIntElementsAttr>(value))
    value = dense.bitcast(getSignless(dense.getElementType()));
  return arith::ConstantOp::create(b, value);
}

template <typename Op>
static Value lowerElements(Lowering &b, Op op) {
  int64_t rank = op.getType().getRank();
  GenericBuilder generic(b, rank);
  Value element = generic.compute(op, b.getLoops(rank));
  return element ? generic.finishMap(b.getResultSizes(op), element) : nullptr;
}

Value nn::lower(Lowering &b, MapOp op) {
  Value result = lowerElements(b, op);
  return result
             ? result
             : refuse(b, op.getFunction(), op.getInputType().getElementType());
}

Value nn::lower(Lowering &b, IndexOp op) { return lowerElements(b, op); }

/// One group for each dimension that `isKept`. The others join a neighbour.
static SmallVector<ReassociationIndices>
groupAround(int64_t rank, function_ref<bool(int64_t)> isKept) {
  SmallVector<ReassociationIndices> groups(
      llvm::count_if(llvm::seq(rank), isKept));
  for (int64_t dim = 0, kept = 0; dim < rank && !groups.empty(); ++dim) {
    kept += isKept(dim);
    groups[std::max<int64_t>(kept - 1, 0)].push_back(dim);
  }
  return groups;
}

static Value regroup(Lowering &b, Value value,
                     ArrayRef<ReassociationIndices> merged,
                     ArrayRef<ReassociationIndices> split, const Sizes &sizes) {
  auto type = cast<RankedTensorType>(value.getType());
  if (std::ssize(merged) != type.getRank())
    value = tensor::CollapseShapeOp::create(b, value, merged);
  RankedTensorType result = type.clone(decomposeMixedValues(sizes).first);
  // The front end may know the product of dynamic extents.
  value = b.createOrFold<tensor::CastOp>(
      tensor::CollapseShapeOp::inferCollapsedType(result, split), value);
  if (split.size() == sizes.size())
    return value;
  return tensor::ExpandShapeOp::create(b, result, value, split, sizes);
}

Value nn::lower(Lowering &b, ViewOp op) {
  AffineMap map = op.getMap();
  ArrayRef<int64_t> shape = op.getType().getShape();
  auto isRead = [&](int64_t dim) { return map.isFunctionOfDim(dim); };
  if (!isBroadcast(op) ||
      llvm::any_of(llvm::seq(std::ssize(shape)), [&](int64_t dim) {
        return !isRead(dim) && shape[dim] != 1;
      }))
    return lowerElements(b, op);
  // It only adds and drops extents of 1, which moves no data.
  auto isLoop = [&](int64_t dim) {
    return isa<AffineDimExpr>(map.getResult(dim));
  };
  return regroup(b, b.get(op.getInputs()[0]).value,
                 groupAround(map.getNumResults(), isLoop),
                 groupAround(std::ssize(shape), isRead), b.getResultSizes(op));
}

/// Returns the extents that the producer of `tensor` states, or those that
/// `nn.size` names. Equal ones are the same value, and unknown ones are null.
static Sizes getStatedSizes(Lowering &b, Value tensor) {
  auto type = cast<RankedTensorType>(tensor.getType());
  if (Operation *op = tensor.getDefiningOp();
      op && isa<NNDialect>(op->getDialect()))
    return getMixedValues(type.getShape(),
                          op->getOperands().take_back(type.getNumDynamicDims()),
                          b.getContext());
  Sizes sizes = llvm::map_to_vector(type.getShape(), [&](int64_t extent) {
    return ShapedType::isStatic(extent) ? b.getIndexAttr(extent)
                                        : OpFoldResult();
  });
  for (Operation *user : tensor.getUsers())
    if (auto size = dyn_cast<SizeOp>(user))
      sizes[size.getDim()] = size.getResult();
  return sizes;
}

/// Only the dimensions that change are merged and split again, so that the
/// others keep their extents in plain sight.
Value nn::lower(Lowering &b, ReshapeOp op) {
  Sizes from = getStatedSizes(b, op.getInputs()[0]), to = b.getResultSizes(op);
  int64_t rank = std::min(std::ssize(from), std::ssize(to));
  int64_t before = 0, after = 0;
  while (before + 1 < rank && from[before] == to[before])
    ++before;
  while (before + after + 1 < rank &&
         from.rbegin()[after] == to.rbegin()[after])
    ++after;
  auto group = [&](int64_t all) {
    return groupAround(all, [&](int64_t dim) {
      return rank > 0 && (dim <= before || dim >= all - after);
    });
  };
  return regroup(b, b.get(op.getInputs()[0]).value, group(std::ssize(from)),
                 group(std::ssize(to)), to);
}

Value nn::lower(Lowering &b, SliceOp op) {
  return tensor::ExtractSliceOp::create(
      b, b.get(op.getInputs()[0]).value, getAsOpFoldResult(op.getSymbols()),
      b.getResultSizes(op),
      getAsIndexOpFoldResult(b.getContext(), op.getStrides()));
}

Value nn::lower(Lowering &b, InsertOp op) {
  Tensor box = b.get(op.getInputs()[1]);
  return tensor::InsertSliceOp::create(
      b, box.value, b.get(op.getInputs()[0]).value,
      getAsOpFoldResult(op.getSymbols()), b.getSizes(box),
      getAsIndexOpFoldResult(b.getContext(), op.getStrides()));
}

Value nn::lower(Lowering &b, PadOp op) {
  Sizes amounts = getAsOpFoldResult(op.getSymbols());
  int64_t rank = op.getType().getRank();
  return tensor::PadOp::create(
      b, getSignless(op.getType()), b.get(op.getInputs()[0]).value,
      ArrayRef(amounts).take_front(rank), ArrayRef(amounts).take_back(rank),
      createSplatElement(b, cast<SplatElementsAttr>(op.getValue())));
}

Value nn::lower(Lowering &b, ConcatOp op) {
  auto inputs = llvm::map_to_vector(
      op.getInputs(), [&](Value input) { return b.get(input).value; });
  return tensor::ConcatOp::create(b, getSignless(op.getType()), op.getDim(),
                                  inputs);
}

Value nn::lower(Lowering &b, CheckOp op) {
  RankedTensorType type = op.getType();
  GenericBuilder generic(b, type.getRank());
  auto read = [&](unsigned input) {
    return generic
        .read(op.getInputs()[input],
              broadcast(op.getInputType(input), type.getShape(),
                        b.getLoops(type.getRank())))
        .value;
  };
  cf::AssertOp::create(generic.body, read(1), op.getMessage());
  return generic.finishMap(b.getResultSizes(op), read(0));
}
