//===- Decompose.cpp - Rewrites ops on whole tensors as structured ops ----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "MapBuilder.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

static Value decomposeArithmetic(OpBuilder &builder, OpResult result) {
  Operation *op = result.getOwner();
  MapBuilder map(op->getLoc(), getSizes(result));
  IRMapping elements;
  for (Value operand : op->getOperands())
    elements.map(operand, map.read(operand, map.getIdentity()));
  Operation *scalar = map.getBody().clone(*op, elements);
  for (Value value : scalar->getResults())
    value.setType(getElementTypeOrSelf(value));
  return map.finish(builder, scalar->getResult(result.getResultNumber()));
}

static Value decompose(OpBuilder &builder, tensor::GenerateOp op) {
  MapBuilder map(op.getLoc(), getSizes(op));
  return map.finish(builder, map.computeAtIndices(op.getBody().front()));
}

static Value decompose(OpBuilder &builder, tensor::SplatOp op) {
  MapBuilder map(op.getLoc(), getSizes(op));
  return map.finish(builder, op.getInput());
}

static Value decompose(OpBuilder &builder, tensor::ReshapeOp op) {
  if (isDynamic(op))
    return nullptr;
  return reshapeTo(builder, op.getLoc(), op.getSource(), getSizes(op));
}

/// Returns the dimension of the plain tensor that each outer dimension of the
/// packed one belongs to.
static SmallVector<int64_t> getOuterOrder(ArrayRef<int64_t> permutation,
                                          int64_t rank) {
  return permutation.empty() ? llvm::to_vector(llvm::seq(rank))
                             : llvm::to_vector(permutation);
}

static Value decompose(OpBuilder &builder, linalg::PackOp op) {
  ArrayRef<int64_t> packed = op.getDestType().getShape();
  int64_t rank = op.getSourceRank();
  SmallVector<AffineExpr> indices(rank);
  SmallVector<int64_t> padded(rank);
  for (auto [outer, dim] :
       llvm::enumerate(getOuterOrder(op.getOuterDimsPerm(), rank))) {
    indices[dim] = builder.getAffineDimExpr(outer);
    padded[dim] = packed[outer];
  }
  for (auto [inner, dim] : llvm::enumerate(op.getInnerDimsPos())) {
    int64_t tile = packed[rank + inner];
    indices[dim] = indices[dim] * tile + builder.getAffineDimExpr(rank + inner);
    padded[dim] *= tile;
  }

  Value source = op.getSource();
  if (op.getPaddingValue() && ArrayRef(padded) != op.getSourceType().getShape())
    source = tensor::createPadHighOp(
        cast<RankedTensorType>(source.getType()).clone(padded), source,
        op.getPaddingValue(), /*nofold=*/false, op.getLoc(), builder);
  MapBuilder map(op.getLoc(), getSizes(op.getDest()));
  return map.finish(builder,
                    map.read(source, AffineMap::get(packed.size(), 0, indices,
                                                    op.getContext())));
}

static Value decompose(OpBuilder &builder, linalg::UnPackOp op) {
  ArrayRef<int64_t> packed = op.getSourceType().getShape();
  int64_t rank = op.getDestRank();
  MapBuilder map(op.getLoc(), getSizes(op.getDest()));
  SmallVector<AffineExpr> outers(map.getIdentity().getResults());
  SmallVector<AffineExpr> inners;
  for (auto [inner, dim] : llvm::enumerate(op.getInnerDimsPos())) {
    inners.push_back(outers[dim] % packed[rank + inner]);
    outers[dim] = outers[dim].floorDiv(packed[rank + inner]);
  }
  SmallVector<AffineExpr> indices =
      applyPermutation(outers, getOuterOrder(op.getOuterDimsPerm(), rank));
  indices.append(inners);
  return map.finish(
      builder, map.read(op.getSource(),
                        AffineMap::get(rank, 0, indices, op.getContext())));
}

static Value decompose(OpBuilder &builder, linalg::SoftmaxOp op) {
  Operation *before = op->getPrevNode();
  Value result = cast<linalg::AggregatedOpInterface>(*op)
                     .decomposeOperation(builder)
                     ->front();
  // Upstream asks the input for its dynamic extents.
  for (Operation *built = op->getPrevNode(); built != before;) {
    auto dim =
        dyn_cast<tensor::DimOp>(std::exchange(built, built->getPrevNode()));
    if (!dim)
      continue;
    OpBuilder here(dim);
    Size size = getSizes(dim.getSource())[*dim.getConstantIndex()];
    dim.replaceAllUsesWith(cast<Value>(createIndex(here, dim.getLoc(), size)));
    dim.erase();
  }
  return result;
}

void autosched::decomposeOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    if (!worksOnPlainTensors(op))
      return;
    rewriter.setInsertionPoint(op);
    if (isTensorArithmetic(op))
      return rewriter.replaceOp(
          op, llvm::map_to_vector(op->getResults(), [&](OpResult result) {
            return decomposeArithmetic(rewriter, result);
          }));
    llvm::TypeSwitch<Operation *>(op)
        .Case<linalg::PackOp, linalg::SoftmaxOp, linalg::UnPackOp,
              tensor::GenerateOp, tensor::ReshapeOp, tensor::SplatOp>(
            [&](auto typed) {
              if (Value replacement = decompose(rewriter, typed))
                rewriter.replaceOp(op, replacement);
            });
  });
}
