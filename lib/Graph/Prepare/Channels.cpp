//===- Channels.cpp - Pads the few channels of a first layer --------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Three channels of 16 bits are loaded one by one, for each tap of a window.
// With a fourth of zeros in both factors, one load takes them all.
//
//===----------------------------------------------------------------------===//

#include "Channels.h"
#include "Classify.h"
#include "Rewrite.h"
#include "Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static constexpr int64_t kChannelMultiple = 4;
/// Beyond this, an image with an odd number of channels is no first layer's.
static constexpr int64_t kMaxPaddedChannels = 16;
/// An image is copied only to be padded if the windows read so many elements,
/// and each so often.
static constexpr double kLeastReads = 1 << 24, kLeastRereads = 4;

static Value padDimension(OpBuilder &builder, Value tensor, unsigned dim) {
  auto type = cast<RankedTensorType>(tensor.getType());
  SmallVector<int64_t> shape(type.getShape());
  shape[dim] = llvm::alignTo(shape[dim], kChannelMultiple);
  Location loc = tensor.getLoc();
  Value zero = arith::ConstantOp::create(
      builder, loc, builder.getZeroAttr(type.getElementType()));
  SmallVector<OpFoldResult> low(shape.size(), builder.getIndexAttr(0)),
      high = low;
  high[dim] = builder.getIndexAttr(shape[dim] - type.getDimSize(dim));
  return tensor::PadOp::create(builder, loc, type.clone(shape), tensor, low,
                               high, zero);
}

std::optional<std::array<Value, 2>>
autosched::padChannels(OpBuilder &builder, linalg::LinalgOp op) {
  if (!isSumOfProducts(op) || op.getNumDpsInputs() != 2 ||
      findWindows(op).empty())
    return std::nullopt;
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  auto loop = dyn_cast<AffineDimExpr>(maps[0].getResults().back());
  int64_t channels = op.getShape(op.getDpsInputOperand(0)).back();
  if (!loop || ShapedType::isDynamic(channels) || channels == 1 ||
      channels % kChannelMultiple == 0 || channels > kMaxPaddedChannels ||
      maps.back().isFunctionOfDim(loop.getPosition()))
    return std::nullopt;
  auto countUses = [&](AffineMap map) {
    return llvm::count_if(map.getResults(), [&](AffineExpr index) {
      return index.isFunctionOfDim(loop.getPosition());
    });
  };
  if (countUses(maps[0]) != 1 || countUses(maps[1]) != 1)
    return std::nullopt;

  builder.setInsertionPoint(op);
  auto pad = [&](unsigned position) {
    return padDimension(builder, op->getOperand(position),
                        *maps[position].getResultPosition(loop));
  };
  return {{pad(0), pad(1)}};
}

static bool isWorthCopying(linalg::LinalgOp op) {
  if (!findLargeConvolutionFilter(op) ||
      !llvm::all_of(op.getDpsInputs(), [](Value factor) {
        return isa<Float16Type, BFloat16Type>(getElementTypeOrSelf(factor));
      }))
    return false;
  OpOperand &image = op->getOpOperand(0);
  auto elements = double(countElements(image.get()).getTuned());
  return countWindowReads(op, image) >=
             std::max(kLeastReads, kLeastRereads * elements) &&
         double(countElements(op->getResult(0)).getTuned()) >= 2 * elements;
}

void autosched::padFirstLayers(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](linalg::LinalgOp op) {
    auto padded = isWorthCopying(op) ? padChannels(rewriter, op) : std::nullopt;
    if (!padded)
      return;
    std::array copies = {createCopy(rewriter, (*padded)[0]),
                         createCopy(rewriter, (*padded)[1])};
    generalize(rewriter, op).getInputsMutable().assign(copies);
  });
}
