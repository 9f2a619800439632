//===- DecomposeDynamic.cpp - Rewrites dynamic ops as structured ops ------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dynamic.h"
#include "Elementwise.h"
#include "Prepare/Rewrite.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

static OpFoldResult add(OpBuilder &builder, Location loc, OpFoldResult first,
                        OpFoldResult second, int64_t sign = 1) {
  return affine::makeComposedFoldedAffineApply(
      builder, loc,
      builder.getAffineSymbolExpr(0) + builder.getAffineSymbolExpr(1) * sign,
      {first, second});
}

/// Returns `whole` with `part` at `offsets`: a choice between it and the padded
/// part.
static Value place(OpBuilder &builder, Location loc, Value part, Value whole,
                   ArrayRef<OpFoldResult> offsets) {
  auto type = cast<RankedTensorType>(whole.getType());
  SmallVector<OpFoldResult> ends, rests;
  for (auto [offset, size, total] :
       llvm::zip(offsets, tensor::getMixedSizes(builder, loc, part),
                 tensor::getMixedSizes(builder, loc, whole))) {
    ends.push_back(add(builder, loc, offset, size));
    rests.push_back(add(builder, loc, total, ends.back(), -1));
  }
  Value zero = arith::ConstantOp::create(
      builder, loc, builder.getZeroAttr(type.getElementType()));
  Value padded =
      tensor::PadOp::create(builder, loc, type, part, offsets, rests, zero);
  auto toValue = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(builder, loc, size);
  };
  auto first = llvm::map_to_vector(offsets, toValue);
  auto last = llvm::map_to_vector(ends, toValue);
  return createMap(
      builder, loc, {padded, whole}, createEmptyLike(builder, whole),
      [&](ImplicitLocOpBuilder &b, ValueRange arguments) {
        Value chosen = arguments[0];
        for (auto [dim, begin, end] : llvm::enumerate(first, last)) {
          if (isZeroInteger(begin) && isZeroInteger(rests[dim]))
            continue;
          Value index = linalg::IndexOp::create(b, dim);
          Value isInside =
              arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                    arith::SubIOp::create(b, index, begin),
                                    arith::SubIOp::create(b, end, begin));
          chosen = arith::SelectOp::create(b, isInside, chosen, arguments[1]);
        }
        return chosen;
      });
}

static Value decompose(OpBuilder &builder, tensor::ConcatOp op) {
  Location loc = op.getLoc();
  RankedTensorType type = op.getType();
  SmallVector<OpFoldResult> zeros(type.getRank(), builder.getIndexAttr(0));
  SmallVector<SmallVector<OpFoldResult>> offsets = {zeros};
  for (Value input : op.getInputs()) {
    offsets.push_back(zeros);
    offsets.back()[op.getDim()] =
        add(builder, loc, offsets.end()[-2][op.getDim()],
            tensor::getMixedSize(builder, loc, input, op.getDim()));
  }
  SmallVector<OpFoldResult> shape =
      tensor::getMixedSizes(builder, loc, op.getInputs().front());
  shape[op.getDim()] = offsets.back()[op.getDim()];
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (type.isDynamicDim(dim))
      sizes.push_back(getValueOrCreateConstantIndexOp(builder, loc, size));
  Value whole = tensor::EmptyOp::create(builder, loc, type, sizes);
  for (auto [input, offset] : llvm::zip(op.getInputs(), offsets))
    whole = place(builder, loc, input, whole, offset);
  return whole;
}

static Value decompose(OpBuilder &builder, tensor::SplatOp op) {
  Value empty = tensor::EmptyOp::create(builder, op.getLoc(), op.getType(),
                                        op.getDynamicSizes());
  return linalg::FillOp::create(builder, op.getLoc(), op.getInput(), empty)
      .getResult(0);
}

static Value decompose(OpBuilder &builder, tensor::GenerateOp op) {
  Value empty = tensor::EmptyOp::create(builder, op.getLoc(), op.getType(),
                                        op.getDynamicExtents());
  return createMap(
      builder, op.getLoc(), {}, empty,
      [&](ImplicitLocOpBuilder &b, ValueRange) {
        Block &body = op.getBody().front();
        IRMapping mapping;
        for (BlockArgument index : body.getArguments())
          mapping.map(index, linalg::IndexOp::create(b, index.getArgNumber()));
        for (Operation &scalar : body.without_terminator())
          b.clone(scalar, mapping);
        return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
      });
}

static void decomposeDynamicOp(RewriterBase &rewriter, Operation *op) {
  bool gathersDynamic = isa<tensor::GenerateOp>(op) &&
                        llvm::any_of(getUsedValues(op), [](Value value) {
                          return isDynamic(value.getType());
                        });
  if ((!isDynamic(op) && !gathersDynamic) || op->getNumResults() == 0 ||
      !isa<RankedTensorType>(op->getResultTypes()[0]))
    return;
  rewriter.setInsertionPoint(op);
  bool hasZero = getElementTypeOrSelf(op->getResult(0)).isIntOrIndexOrFloat();
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    rewriter.replaceOp(op, *softmax.decomposeOperation(rewriter));
  } else if (auto splat = dyn_cast<tensor::SplatOp>(op)) {
    rewriter.replaceOp(op, decompose(rewriter, splat));
  } else if (auto generate = dyn_cast<tensor::GenerateOp>(op)) {
    rewriter.replaceOp(op, decompose(rewriter, generate));
  } else if (auto concat = dyn_cast<tensor::ConcatOp>(op); concat && hasZero) {
    rewriter.replaceOp(op, decompose(rewriter, concat));
  } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    if (hasZero && insert.hasUnitStride() && insert.getDroppedDims().none())
      rewriter.replaceOp(op, place(rewriter, op->getLoc(), insert.getSource(),
                                   insert.getDest(), insert.getMixedOffsets()));
  } else if (isDynamicRoot(op) &&
             cast<linalg::LinalgOp>(op).isAllParallelLoops()) {
    generalize(rewriter, cast<linalg::LinalgOp>(op));
  }
}

void autosched::decomposeDynamicOps(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet conversions(context);
  linalg::populateElementwiseToLinalgConversionPatterns(conversions);
  SmallVector<Operation *> arithmetic = findOps(function, [](Operation *op) {
    return isDynamic(op) && isTensorArithmetic(op);
  });
  applyPatterns(function, arithmetic, std::move(conversions));
  IRRewriter rewriter(context);
  function.walk([&](Operation *op) { decomposeDynamicOp(rewriter, op); });
}
