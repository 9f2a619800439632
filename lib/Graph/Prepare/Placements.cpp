//===- Placements.cpp - Decomposes concatenations, pads and slices --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace autosched;

/// Each element of a result looks at all its pieces, so there should be few.
static constexpr size_t kMaxPieces = 8;

namespace {
/// A tensor, and where it lies in a larger one of the same rank.
struct Piece {
  Value tensor;
  SmallVector<OpFoldResult> offsets;
  SmallVector<OpFoldResult> strides;
};

/// The element of a piece at the current position. It means something only if
/// `inside` holds, but is safe to compute anywhere.
struct Candidate {
  Value inside;
  Value element;
};
} // namespace

static Piece makeDensePiece(Value tensor, SmallVector<OpFoldResult> offsets) {
  SmallVector<OpFoldResult> strides(
      offsets.size(), Builder(tensor.getContext()).getIndexAttr(1));
  return {tensor, std::move(offsets), std::move(strides)};
}

/// Returns `piece` padded to `shape`, by default with zeros, or null if no view
/// can do that. A view is better than a gather: it fuses, and its loads can be
/// vectors.
static Value padToShape(OpBuilder &builder, Location loc, const Piece &piece,
                        Shape shape, TypedAttr padding = {}) {
  Type element = getElementTypeOrSelf(piece.tensor);
  std::optional<SmallVector<int64_t>> low = getConstantIntValues(piece.offsets);
  if (!low || !areAllConstantIntValue(piece.strides, 1) ||
      !element.isSignlessIntOrIndexOrFloat())
    return nullptr;
  SmallVector<OpFoldResult> high;
  for (auto [extent, offset, size] :
       llvm::zip_equal(shape, *low, getShape(piece.tensor))) {
    if (offset < 0 || offset + size > extent)
      return nullptr;
    high.push_back(builder.getIndexAttr(extent - offset - size));
  }
  Value outside = arith::ConstantOp::create(
      builder, loc, padding ? padding : builder.getZeroAttr(element));
  return builder.createOrFold<tensor::PadOp>(
      loc, RankedTensorType::get(shape, element), piece.tensor,
      getAsIndexOpFoldResult(builder.getContext(), *low), high, outside);
}

static Candidate locate(OpBuilder &builder, Location loc, MapBuilder &map,
                        const Piece &piece, Value padded) {
  OpBuilder &body = map.getBody();
  auto toValue = [&](OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(body, loc, value);
  };
  Value zero = toValue(builder.getIndexAttr(0));
  Value inside = arith::ConstantOp::create(body, loc, body.getBoolAttr(true));
  auto require = [&](arith::CmpIPredicate predicate, Value lhs, Value rhs) {
    Value holds = body.createOrFold<arith::CmpIOp>(loc, predicate, lhs, rhs);
    inside = body.createOrFold<arith::AndIOp>(loc, holds, inside);
  };

  SmallVector<Value> indices;
  for (auto [dim, size] : llvm::enumerate(getShape(piece.tensor))) {
    Value index = body.createOrFold<arith::SubIOp>(
        loc, map.getIndex(body.getAffineDimExpr(dim)),
        toValue(piece.offsets[dim]));
    if (!isOneInteger(piece.strides[dim])) {
      Value stride = toValue(piece.strides[dim]);
      require(arith::CmpIPredicate::eq,
              arith::RemSIOp::create(body, loc, index, stride), zero);
      index = arith::DivSIOp::create(body, loc, index, stride);
    }
    // Compared as unsigned, a negative index is too large.
    if (size != map.getLoops()[dim] || !isZeroInteger(piece.offsets[dim]))
      require(arith::CmpIPredicate::ult, index,
              toValue(builder.getIndexAttr(size)));
    indices.push_back(index);
  }
  if (padded)
    return {inside, map.read(padded, map.getIdentity())};
  for (Value &index : indices)
    index = body.createOrFold<arith::SelectOp>(loc, inside, index, zero);
  return {inside, tensor::ExtractOp::create(body, loc, piece.tensor, indices)};
}

/// Asserts that a piece whose place is known only at run time fits in `map`.
static void assertFits(MapBuilder &map, Location loc, const Piece &piece) {
  OpBuilder &body = map.getBody();
  auto toValue = [&](OpFoldResult value) {
    return getValueOrCreateConstantIndexOp(body, loc, value);
  };
  for (auto [offset, stride, size, extent] :
       llvm::zip_equal(piece.offsets, piece.strides, getShape(piece.tensor),
                       map.getLoops())) {
    Value reach = body.createOrFold<arith::MulIOp>(
        loc, toValue(stride), toValue(body.getIndexAttr(size - 1)));
    Value last = body.createOrFold<arith::AddIOp>(loc, toValue(offset), reach);
    for (Value index : {toValue(offset), last})
      assertInside(body, loc, tensor::InsertSliceOp::getOperationName(), index,
                   toValue(body.getIndexAttr(extent)));
  }
}

/// Returns `base` with the pieces written over it in order.
static Value overlay(OpBuilder &builder, Location loc, Value base,
                     ArrayRef<Piece> pieces) {
  // This is how StableHLO and bufferized code spell a pad.
  if (TypedAttr splat = getSplatValue(base); splat && pieces.size() == 1)
    if (Value pad = padToShape(builder, loc, pieces[0], getShape(base), splat))
      return pad;
  MapBuilder map(loc, getShape(base));
  Value element;
  if (!base.getDefiningOp<tensor::EmptyOp>())
    element = map.read(base, map.getIdentity());
  for (const Piece &piece : pieces) {
    if (countElements(getShape(piece.tensor)) == 0)
      continue;
    assertFits(map, loc, piece);
    Candidate candidate =
        locate(builder, loc, map, piece,
               padToShape(builder, loc, piece, getShape(base)));
    element = element ? map.getBody().createOrFold<arith::SelectOp>(
                            loc, candidate.inside, candidate.element, element)
                      : candidate.element;
  }
  return element ? map.finish(builder, element) : base;
}

static Value concatenate(OpBuilder &builder, Location loc, ValueRange inputs,
                         int64_t dim) {
  if (inputs.size() > kMaxPieces) {
    size_t step = llvm::divideCeil(inputs.size(), kMaxPieces);
    SmallVector<Value> parts;
    for (size_t first = 0; first < inputs.size(); first += step)
      parts.push_back(concatenate(
          builder, loc, inputs.drop_front(first).take_front(step), dim));
    return concatenate(builder, loc, parts, dim);
  }
  SmallVector<int64_t> shape(getShape(inputs[0]));
  shape[dim] = 0;
  SmallVector<Piece> pieces;
  for (Value input : inputs) {
    SmallVector<OpFoldResult> offsets(shape.size(), builder.getIndexAttr(0));
    offsets[dim] = builder.getIndexAttr(shape[dim]);
    pieces.push_back(makeDensePiece(input, offsets));
    shape[dim] += getShape(input)[dim];
  }
  Value base = tensor::EmptyOp::create(builder, loc, shape,
                                       getElementTypeOrSelf(inputs[0]));
  return overlay(builder, loc, base, pieces);
}

static Value decompose(OpBuilder &builder, tensor::ConcatOp op) {
  return concatenate(builder, op.getLoc(), op.getInputs(), op.getDim());
}

/// Returns whether the result of `op` is only a step in a chain of insertions.
static bool isContinued(tensor::InsertSliceOp op) {
  if (!op || !op->hasOneUse() || !worksOnPlainTensors(op))
    return false;
  auto next = dyn_cast<tensor::InsertSliceOp>(*op->user_begin());
  return next && next.getDest() == op.getResult() &&
         next->getBlock() == op->getBlock() && worksOnPlainTensors(next);
}

static Value decompose(OpBuilder &builder, tensor::InsertSliceOp last) {
  if (isContinued(last))
    return nullptr;
  SmallVector<Piece> pieces;
  Value result;
  tensor::InsertSliceOp op = last;
  do {
    if (countElements(op.getStaticSizes()) > 0)
      pieces.push_back(
          {reshapeTo(builder, op.getLoc(), op.getSource(), op.getStaticSizes()),
           op.getMixedOffsets(), op.getMixedStrides()});
    result = op.getDest();
    op = result.getDefiningOp<tensor::InsertSliceOp>();
  } while (isContinued(op));

  std::reverse(pieces.begin(), pieces.end());
  for (size_t first = 0; first < pieces.size(); first += kMaxPieces)
    result = overlay(builder, last.getLoc(), result,
                     ArrayRef(pieces).drop_front(first).take_front(kMaxPieces));
  return result;
}

static Value decompose(OpBuilder &builder, tensor::PadOp op) {
  Location loc = op.getLoc();
  Block &padding = op.getRegion().front();
  MapBuilder map(loc, getShape(op));
  if (countElements(getShape(op.getSource())) == 0)
    return map.finish(builder, map.computeAtIndices(padding));
  if (isView(op))
    return nullptr;

  Piece piece = makeDensePiece(op.getSource(), op.getMixedLowPad());
  OpBuilder &body = map.getBody();
  if (llvm::all_of(padding, isSpeculatableScalar)) {
    auto [inside, element] =
        locate(builder, loc, map, piece,
               padToShape(builder, loc, piece, getShape(op)));
    Value outside = map.computeAtIndices(padding);
    return map.finish(
        builder, arith::SelectOp::create(body, loc, inside, element, outside));
  }

  // The region may be undefined at the positions of the source.
  auto [inside, element] = locate(builder, loc, map, piece, /*padded=*/nullptr);
  for (AffineExpr dim : map.getIdentity().getResults())
    map.getIndex(dim);
  auto choice = scf::IfOp::create(body, loc, element.getType(), inside,
                                  /*withElseRegion=*/true);
  body.setInsertionPointToEnd(choice.thenBlock());
  scf::YieldOp::create(body, loc, element);
  body.setInsertionPointToEnd(choice.elseBlock());
  scf::YieldOp::create(body, loc, map.computeAtIndices(padding));
  body.setInsertionPointAfter(choice);
  return map.finish(builder, choice.getResult(0));
}

static Value decompose(OpBuilder &builder, tensor::ExtractSliceOp op) {
  Location loc = op.getLoc();
  if (isView(op)) {
    // Dropping dimensions is left to a reshape, which fusion sees through.
    Value slice = op.getSource();
    if (op.getStaticSizes() != getShape(slice) || !op.hasZeroOffset()) {
      if (op.getStaticSizes() == getShape(op))
        return nullptr;
      slice = tensor::ExtractSliceOp::create(
          builder, loc, slice, op.getMixedOffsets(), op.getMixedSizes(),
          op.getMixedStrides());
    }
    return reshapeTo(builder, loc, slice, getShape(op));
  }
  MapBuilder map(loc, op.getStaticSizes());
  OpBuilder &body = map.getBody();
  SmallVector<Value> indices;
  for (auto [dim, offset, stride] :
       llvm::enumerate(op.getMixedOffsets(), op.getMixedStrides())) {
    Value step = body.createOrFold<arith::MulIOp>(
        loc, map.getIndex(body.getAffineDimExpr(dim)),
        getValueOrCreateConstantIndexOp(body, loc, stride));
    indices.push_back(body.createOrFold<arith::AddIOp>(
        loc, step, getValueOrCreateConstantIndexOp(body, loc, offset)));
  }
  Value slice = map.finish(
      builder, tensor::ExtractOp::create(body, loc, op.getSource(), indices));
  return reshapeTo(builder, loc, slice, getShape(op));
}

void autosched::decomposePlacements(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<tensor::ConcatOp, tensor::ExtractSliceOp, tensor::InsertSliceOp,
              tensor::PadOp>([&](auto typed) {
          if (!worksOnPlainTensors(op))
            return;
          rewriter.setInsertionPoint(op);
          if (Value replacement = decompose(rewriter, typed))
            replaceAndPrune(rewriter, op, replacement);
        });
  });
}
