//===- Products.cpp - Lowers products, convolutions and attention ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

namespace {
struct Factor {
  Tensor tensor;
  Position position;
};
} // namespace

static Value createProduct(Lowering &b, unsigned loops, const Factor &lhs,
                           const Factor &rhs, Type type, const Sizes &sizes,
                           ArrayRef<AffineExpr> position) {
  GenericBuilder generic(b, loops);
  Element left = {generic.load(lhs.tensor, lhs.position, type), type};
  Element right = {generic.load(rhs.tensor, rhs.position, type), type};
  Element product = {apply(generic.body, Function::Mul, {left, right}, type),
                     type};
  Value sum = generic.addResult(b.createFill(sizes, createNumber(b, type, 0)),
                                position);
  return generic
      .finish(apply(generic.body, Function::Add, {{sum, type}, product}, type))
      .front();
}

Value nn::lower(Lowering &b, ContractOp op) {
  auto maps = llvm::to_vector(op.getMaps().getAsValueRange<AffineMapAttr>());
  auto getFactor = [&](unsigned input) -> Factor {
    return {b.getNarrow(op.getInputs()[input]),
            Position(maps[input].getResults())};
  };
  return createProduct(b, maps[0].getNumDims(), getFactor(0), getFactor(1),
                       op.getType().getElementType(), b.getResultSizes(op),
                       maps[2].getResults());
}

/// One group for each of `rank` dimensions, and two for `dim`.
static SmallVector<ReassociationIndices> splitAt(int64_t rank, int64_t dim) {
  SmallVector<ReassociationIndices> groups(rank);
  for (int64_t inner = 0; inner <= rank; ++inner)
    groups[inner - (inner > dim)].push_back(inner);
  return groups;
}

static Sizes splitSizes(Lowering &b, Sizes sizes, int64_t dim, int64_t groups) {
  sizes[dim] = b.getIndexAttr(*getConstantIntValue(sizes[dim]) / groups);
  sizes.insert(sizes.begin() + dim, b.getIndexAttr(groups));
  return sizes;
}

/// Views the channels along `dim` as groups x channels of a group.
static Tensor splitChannels(Lowering &b, Tensor tensor, int64_t dim,
                            int64_t groups) {
  Sizes sizes = splitSizes(b, b.getSizes(tensor), dim, groups);
  RankedTensorType type = tensor.getType();
  return {tensor::ExpandShapeOp::create(
              b, type.clone(decomposeMixedValues(sizes).first), tensor.value,
              splitAt(type.getRank(), dim), sizes),
          tensor.element};
}

/// Pads the last dimensions with zeros.
static Tensor pad(Lowering &b, Tensor images, ArrayRef<int64_t> low,
                  ArrayRef<int64_t> high) {
  if (llvm::all_of(llvm::concat<const int64_t>(low, high),
                   [](int64_t amount) { return amount == 0; }))
    return images;
  auto extend = [&](ArrayRef<int64_t> amounts) {
    Sizes all(2, b.getIndexAttr(0));
    llvm::append_range(all, getAsIndexOpFoldResult(b.getContext(), amounts));
    return all;
  };
  return {tensor::PadOp::create(b, Type(), images.value, extend(low),
                                extend(high),
                                createNumber(b, images.element, 0)),
          images.element};
}

/// Returns the images whose plain convolution is the transposed one: with zeros
/// between their elements, and around them as far as the window reaches.
static Tensor spread(Lowering &b, ConvOp op, Tensor images) {
  Sizes sizes = b.getSizes(images), spreadSizes = sizes, kept = sizes;
  Sizes zeros(sizes.size(), b.getIndexAttr(0)), offsets = zeros;
  Sizes ones(sizes.size(), b.getIndexAttr(1)), strides = ones;
  SmallVector<int64_t> low, high;
  for (auto [axis, stride, dilation] :
       llvm::enumerate(op.getStrides(), op.getDilations())) {
    size_t dim = axis + 2;
    int64_t reach = (op.getInputType(1).getDimSize(dim) - 1) * dilation;
    int64_t before = reach - op.getLow()[axis];
    int64_t after = reach - op.getHigh()[axis];
    low.push_back(std::max<int64_t>(before, 0));
    high.push_back(std::max<int64_t>(after, 0));
    int64_t cut = low.back() - before + high.back() - after;
    AffineExpr spreadSize = (b.getAffineSymbolExpr(0) - 1) * stride + 1;
    auto evaluate = [&](AffineExpr size) {
      return affine::makeComposedFoldedAffineApply(b, b.getLoc(), size,
                                                   sizes[dim]);
    };
    spreadSizes[dim] = evaluate(spreadSize);
    kept[dim] = evaluate(spreadSize + low.back() + high.back() - cut);
    offsets[dim] = b.getIndexAttr(low.back() - before);
    strides[dim] = b.getIndexAttr(stride);
  }
  if (strides != ones)
    images.value = tensor::InsertSliceOp::create(
        b, images.value,
        b.createFill(spreadSizes, createNumber(b, images.element, 0)), zeros,
        sizes, strides);
  images = pad(b, images, low, high);
  images.value =
      b.createOrFold<tensor::ExtractSliceOp>(images.value, offsets, kept, ones);
  return images;
}

/// Returns the filter of that plain convolution: reversed, and with the input
/// and output channels of each group exchanged.
static Tensor reverse(Lowering &b, Tensor filter, int64_t groups) {
  Tensor source = splitChannels(b, filter, 0, groups);
  Sizes sizes = b.getSizes(source);
  std::swap(sizes[1], sizes[2]);
  Position position = b.getLoops(std::ssize(sizes));
  std::swap(position[1], position[2]);
  for (size_t dim = 3; dim < sizes.size(); ++dim)
    position[dim] = source.getType().getDimSize(dim) - 1 - position[dim];
  GenericBuilder generic(b, sizes.size());
  auto indices = llvm::map_to_vector(
      position, [&](AffineExpr index) { return generic.getIndex(index); });
  Value reversed = generic.finishMap(
      sizes, tensor::ExtractOp::create(generic.body, source.value, indices));
  return {tensor::CollapseShapeOp::create(
              b, reversed, splitAt(filter.getType().getRank(), 0)),
          filter.element};
}

Value nn::lower(Lowering &b, ConvOp op) {
  Factor images = {b.getNarrow(op.getInputs()[0])};
  Factor filter = {b.getNarrow(op.getInputs()[1])};
  auto groups = int64_t(op.getGroups());
  SmallVector<int64_t> strides(op.getStrides());
  if (op.getTransposed()) {
    images.tensor = spread(b, op, images.tensor);
    filter.tensor = reverse(b, filter.tensor, groups);
    llvm::fill(strides, 1);
  } else {
    images.tensor = pad(b, images.tensor, op.getLow(), op.getHigh());
  }

  // The loops are those of the result, then those of the filter's others.
  int64_t rank = op.getType().getRank(), axes = rank - 2;
  bool isDepthwise = groups > 1 && groups == op.getType().getDimSize(1) &&
                     groups == op.getInputType().getDimSize(1);
  bool isGrouped = groups > 1 && !isDepthwise;
  Sizes sizes = b.getResultSizes(op);
  Position result = b.getLoops(rank + isGrouped);
  AffineExpr channel = b.getAffineDimExpr(result.size());
  Position window = b.getLoops(axes, std::ssize(result) + !isDepthwise);
  if (isDepthwise) {
    filter.tensor.value = tensor::CollapseShapeOp::create(
        b, filter.tensor.value, splitAt(rank - 1, 0));
    images.position = {result[0], result[1]};
    filter.position = {result[1]};
  } else if (isGrouped) {
    images = {splitChannels(b, images.tensor, 1, groups),
              {result[0], result[1], channel}};
    filter = {splitChannels(b, filter.tensor, 0, groups),
              {result[1], result[2], channel}};
    sizes = splitSizes(b, sizes, 1, groups);
  } else {
    images.position = {result[0], channel};
    filter.position = {result[1], channel};
  }
  for (auto [index, tap, stride, dilation] :
       llvm::zip(ArrayRef(result).take_back(axes), window, strides,
                 op.getDilations()))
    images.position.push_back(index * stride + tap * dilation);
  filter.position.append(window);

  Value sums =
      createProduct(b, result.size() + !isDepthwise + axes, images, filter,
                    op.getType().getElementType(), sizes, result);
  return isGrouped ? tensor::CollapseShapeOp::create(b, sums, splitAt(rank, 1))
                   : sums;
}

/// Scales and masks the scores.
static Tensor createLogits(Lowering &b, AttentionOp op, Tensor scores,
                           const Sizes &sizes) {
  Type type = scores.element;
  Position all = b.getLoops(std::ssize(sizes));
  GenericBuilder generic(b, all.size());
  ImplicitLocOpBuilder &body = generic.body;
  Value never = createNumber(body, type, -INFINITY);
  Value scale = createNumber(body, type, op.getScale().convertToDouble());
  Value logit =
      body.createOrFold<arith::MulFOp>(generic.load(scores, all), scale);
  if (op.getInputs().size() > 3) {
    Element mask = generic.read(
        op.getInputs()[3],
        broadcast(op.getInputType(3), scores.getType().getShape(), all));
    Value bias = mask.type.isInteger(1)
                     ? body.createOrFold<arith::SelectOp>(
                           mask.value, createNumber(body, type, -0.0), never)
                     : convert(body, mask, type);
    logit = body.createOrFold<arith::AddFOp>(logit, bias);
  }
  if (op.getCausal()) {
    Value key = generic.getIndex(all.back());
    Value isSeen = arith::CmpIOp::create(body, arith::CmpIPredicate::sle, key,
                                         generic.getIndex(all.end()[-2]));
    logit = arith::SelectOp::create(body, isSeen, logit, never);
  }
  return {generic.finishMap(sizes, logit), type};
}

Value nn::lower(Lowering &b, AttentionOp op) {
  Type type = op.getType().getElementType();
  int64_t rank = op.getType().getRank();
  Position result = b.getLoops(rank);
  AffineExpr row = result[rank - 2], column = result[rank - 1];
  AffineExpr summed = b.getAffineDimExpr(rank);
  auto getFactor = [&](Tensor tensor, AffineExpr first, AffineExpr second) {
    Position position =
        broadcast(tensor.getType(), op.getType().getShape(), result);
    position.end()[-2] = first;
    position.back() = second;
    return Factor{tensor, position};
  };
  Tensor queries = b.get(op.getInputs()[0]), keys = b.get(op.getInputs()[1]);
  Tensor values = b.get(op.getInputs()[2]);

  Sizes sizes = b.getResultSizes(op);
  sizes.back() = b.getSizes(keys)[rank - 2];
  Value scores =
      createProduct(b, rank + 1, getFactor(queries, row, summed),
                    getFactor(keys, column, summed), type, sizes, result);
  Value weights =
      createSoftmax(b, createLogits(b, op, {scores, type}, sizes), sizes,
                    {.dim = rank - 1,
                     .masked = true,
                     .computed = type,
                     .stored = values.element});
  return createProduct(
      b, rank + 1, getFactor({weights, values.element}, row, summed),
      getFactor(values, summed, column), type, b.getResultSizes(op), result);
}
