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

/// Returns the source of `op` with the rank of its destination.
static Value restoreUnitDims(OpBuilder &builder, tensor::InsertSliceOp op) {
  llvm::SmallBitVector dropped = op.getDroppedDims();
  if (dropped.none())
    return op.getSource();
  // A dropped dimension joins the last kept one before it, or else the first.
  SmallVector<ReassociationIndices> groups(op.getSourceType().getRank());
  int64_t kept = 0;
  for (unsigned dim = 0; dim < dropped.size() && !groups.empty(); ++dim) {
    kept += !dropped[dim];
    groups[std::max<int64_t>(kept - 1, 0)].push_back(dim);
  }
  SmallVector<int64_t> shape;
  for (int64_t dim = 0, source = 0; dim < std::ssize(dropped); ++dim)
    shape.push_back(dropped[dim] ? 1 : op.getSourceType().getDimSize(source++));
  return tensor::ExpandShapeOp::create(builder, op.getLoc(),
                                       op.getSourceType().clone(shape),
                                       op.getSource(), groups);
}

/// Returns `part` with `stride` - 1 of `zero` after each element along `dim`.
static Value dilate(OpBuilder &builder, Location loc, Value part, unsigned dim,
                    int64_t stride, Value zero) {
  auto type = cast<RankedTensorType>(part.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape.insert(shape.begin() + dim + 1, 1);
  SmallVector<ReassociationIndices> groups(type.getRank());
  for (unsigned inner = 0; inner < shape.size(); ++inner)
    groups[inner - (inner > dim)].push_back(inner);
  Value expanded = tensor::ExpandShapeOp::create(
      builder, loc, type.clone(shape), part, groups);
  SmallVector<OpFoldResult> low(shape.size(), builder.getIndexAttr(0)),
      high = low;
  high[dim + 1] = builder.getIndexAttr(stride - 1);
  return tensor::CollapseShapeOp::create(
      builder, loc,
      tensor::PadOp::create(builder, loc, Type(), expanded, low, high, zero),
      groups);
}

/// Returns `whole` with `part` at `offsets`: a choice between it and the padded
/// part. Strides that are left out are 1.
static Value place(OpBuilder &builder, Location loc, Value part, Value whole,
                   ArrayRef<OpFoldResult> offsets,
                   ArrayRef<int64_t> strides = {}) {
  auto type = cast<RankedTensorType>(whole.getType());
  Value zero = arith::ConstantOp::create(
      builder, loc, builder.getZeroAttr(type.getElementType()));
  // The last zeros may reach beyond `whole`, which a negative padding crops.
  for (auto [dim, stride] : llvm::enumerate(strides))
    if (stride > 1)
      part = dilate(builder, loc, part, dim, stride, zero);
  SmallVector<OpFoldResult> ends, rests;
  for (auto [offset, size, total] :
       llvm::zip(offsets, tensor::getMixedSizes(builder, loc, part),
                 tensor::getMixedSizes(builder, loc, whole))) {
    ends.push_back(add(builder, loc, offset, size));
    rests.push_back(add(builder, loc, total, ends.back(), -1));
  }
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
          int64_t stride = strides.empty() ? 1 : strides[dim];
          if (stride == 1 && isZeroInteger(begin) && isZeroInteger(rests[dim]))
            continue;
          Value index =
              arith::SubIOp::create(b, linalg::IndexOp::create(b, dim), begin);
          Value isInside =
              arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index,
                                    arith::SubIOp::create(b, end, begin));
          if (stride > 1) {
            Value gap = arith::RemUIOp::create(
                b, index, arith::ConstantIndexOp::create(b, stride));
            isInside = arith::AndIOp::create(
                b, isInside,
                arith::CmpIOp::create(b, arith::CmpIPredicate::eq, gap,
                                      arith::ConstantIndexOp::create(b, 0)));
          }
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
    auto strides = getConstantIntValues(insert.getMixedStrides());
    if (hasZero && strides &&
        llvm::all_of(*strides, [](int64_t stride) { return stride > 0; }))
      rewriter.replaceOp(
          op, place(rewriter, op->getLoc(), restoreUnitDims(rewriter, insert),
                    insert.getDest(), insert.getMixedOffsets(), *strides));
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
