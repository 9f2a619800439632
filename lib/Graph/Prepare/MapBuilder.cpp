//===- MapBuilder.cpp - Builds an elementwise op from its body outwards ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MapBuilder.h"
#include "Elementwise.h"
#include "Rewrite.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

MapBuilder::MapBuilder(Location loc, ArrayRef<Size> shape)
    : loc(loc), shape(shape), block(std::make_unique<Block>()),
      body(loc.getContext()) {
  body.setInsertionPointToEnd(block.get());
}

AffineMap MapBuilder::getIdentity() const {
  return AffineMap::getMultiDimIdentityMap(shape.size(), loc.getContext());
}

Value MapBuilder::getIndex(AffineExpr expr) {
  expr = simplifyMap(AffineMap::get(shape.size(), 0, expr), shape).getResult(0);
  if (Value known = indices.lookup(expr))
    return known;
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return indices[expr] =
               linalg::IndexOp::create(body, loc, dim.getPosition());
  SmallVector<Value> dims(shape.size());
  for (auto [position, dim] : llvm::enumerate(dims))
    if (expr.isFunctionOfDim(position))
      dim = getIndex(body.getAffineDimExpr(position));
  return indices[expr] = affine::expandAffineExpr(body, loc, expr, dims, {});
}

Value MapBuilder::read(Value tensor, AffineMap map) {
  return isa<TensorType>(tensor.getType())
             ? readAs(tensor, getSizes(tensor), map)
             : tensor;
}

Value MapBuilder::readAs(Value tensor, ArrayRef<Size> view, AffineMap map) {
  if (TypedAttr splat = getSplatValue(tensor))
    return arith::ConstantOp::create(body, loc, splat);

  map = simplifyMap(map, shape);
  tensor = stripReshapes(tensor);
  Read read{tensor, Shape(view), map};
  Shape source = getSizes(tensor);
  if (AffineMap reshape = getReshapeMap(view, source, loc.getContext()))
    if (AffineMap direct = simplifyMap(reshape.compose(map), shape);
        selectsLoops(direct))
      read = {tensor, source, direct};

  for (unsigned position : readsOfTensor[tensor])
    if (reads[position].map == read.map && reads[position].view == read.view)
      return block->getArgument(position);
  readsOfTensor[tensor].push_back(reads.size());
  reads.push_back(std::move(read));
  return block->addArgument(getElementTypeOrSelf(tensor), loc);
}

void MapBuilder::cloneAndFold(Operation &op, IRMapping &mapping) {
  if (auto check = dyn_cast<cf::AssertOp>(op))
    if (matchPattern(mapping.lookupOrDefault(check.getArg()), m_One()))
      return;
  Operation *clone = body.clone(op, mapping);
  if (TypedAttr value = foldFloatOp(clone))
    clone = arith::ConstantOp::create(body, op.getLoc(), value);
  mapping.map(op.getResults(), clone->getResults());
  SmallVector<Value> folded;
  if (isa<arith::ArithDialect, math::MathDialect>(op.getDialect()) &&
      succeeded(body.tryFold(clone, folded)) && !folded.empty())
    mapping.map(op.getResults(), folded);
}

IRMapping MapBuilder::cloneBody(linalg::LinalgOp op, AffineMap loops,
                                Supplier supplier) {
  IRMapping mapping;
  for (OpOperand *operand : op.getOpOperandsMatchingBBargs()) {
    BlockArgument argument = op.getMatchingBlockArgument(operand);
    if (argument.use_empty())
      continue;
    AffineMap map = op.getMatchingIndexingMap(operand).compose(loops);
    Value element = supplier ? supplier(*operand, map) : nullptr;
    mapping.map(argument, element ? element : read(operand->get(), map));
  }
  for (Operation &nested : op.getBlock()->without_terminator()) {
    if (auto index = dyn_cast<linalg::IndexOp>(nested))
      mapping.map(index.getResult(), getIndex(loops.getResult(index.getDim())));
    else
      cloneAndFold(nested, mapping);
  }
  return mapping;
}

Value MapBuilder::compute(linalg::LinalgOp op, AffineMap loops,
                          Supplier supplier, Value wanted) {
  return cloneBody(op, loops, supplier)
      .lookupOrDefault(wanted ? wanted
                              : op.getBlock()->getTerminator()->getOperand(0));
}

SmallVector<Value> MapBuilder::computeAll(linalg::LinalgOp op, AffineMap loops,
                                          Supplier supplier) {
  IRMapping mapping = cloneBody(op, loops, supplier);
  return llvm::map_to_vector(
      op.getBlock()->getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookupOrDefault(yielded); });
}

Value MapBuilder::computeAtIndices(Block &source) {
  IRMapping mapping;
  for (BlockArgument index : source.getArguments())
    mapping.map(index, getIndex(body.getAffineDimExpr(index.getArgNumber())));
  for (Operation &nested : source.without_terminator())
    cloneAndFold(nested, mapping);
  return mapping.lookupOrDefault(source.getTerminator()->getOperand(0));
}

void MapBuilder::eraseUnused() {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(*block)))
    if (isOpTriviallyDead(&op))
      op.erase();
  for (unsigned position : llvm::reverse(llvm::seq(block->getNumArguments()))) {
    if (block->getArgument(position).use_empty()) {
      block->eraseArgument(position);
      reads.erase(reads.begin() + position);
    }
  }
}

/// Linalg wants a dimension that a loop indexes directly to be as long as the
/// loop, and an epilogue wants the identity map also along extents of 1.
void MapBuilder::fitToLoops(OpBuilder &builder, Read &read) const {
  read.tensor = reshapeTo(builder, loc, read.tensor, read.view);
  Shape sizes = read.view;
  for (auto [size, expr] : llvm::zip_equal(sizes, read.map.getResults()))
    if (auto dim = dyn_cast<AffineDimExpr>(expr))
      size = shape[dim.getPosition()];
  if (sizes != read.view) {
    SmallVector<OpFoldResult> offsets(sizes.size(), builder.getIndexAttr(0));
    SmallVector<OpFoldResult> strides(sizes.size(), builder.getIndexAttr(1));
    read.tensor = tensor::ExtractSliceOp::create(
        builder, loc, read.tensor, offsets, createIndices(builder, loc, sizes),
        strides);
  }
  if (sizes == shape && read.map == simplifyMap(getIdentity(), shape))
    read.map = getIdentity();
}

Value MapBuilder::finish(OpBuilder &builder, Value element) {
  linalg::YieldOp::create(body, loc, element);
  eraseUnused();
  auto constant = element.getDefiningOp<arith::ConstantOp>();
  if (constant && llvm::all_of(*block, isSpeculatableScalar))
    return createFill(builder, loc, constant.getValue(), shape);

  if (reads.size() == 1 && llvm::hasSingleElement(*block) &&
      readsInOrder(reads[0].map, shape, reads[0].view))
    return reshapeTo(builder, loc, reads[0].tensor, shape);
  return build(builder).getResult(0);
}

linalg::GenericOp MapBuilder::finishAll(OpBuilder &builder,
                                        ValueRange elements) {
  linalg::YieldOp::create(body, loc, elements);
  eraseUnused();
  return build(builder);
}

linalg::GenericOp MapBuilder::build(OpBuilder &builder) {
  SmallVector<Value> inputs, inits;
  SmallVector<AffineMap> maps;
  for (Read &read : reads) {
    fitToLoops(builder, read);
    inputs.push_back(read.tensor);
    maps.push_back(read.map);
  }
  for (Type element : block->getTerminator()->getOperandTypes()) {
    maps.push_back(getIdentity());
    block->addArgument(element, loc);
    inits.push_back(createEmpty(builder, loc, shape, element));
  }
  built = linalg::GenericOp::create(
      builder, loc, ValueRange(inits).getTypes(), inputs, inits, maps,
      SmallVector<utils::IteratorType>(shape.size(),
                                       utils::IteratorType::parallel));
  built.getRegion().push_back(block.release());
  return built;
}

linalg::GenericOp MapBuilder::replace(RewriterBase &rewriter, Operation *op,
                                      Value result) {
  bool isUsed = !op->use_empty();
  replaceAndPrune(rewriter, op, result);
  return isUsed ? built : nullptr;
}

linalg::GenericOp autosched::rewriteElementwise(RewriterBase &rewriter,
                                                linalg::LinalgOp op,
                                                AffineMap loops) {
  MapBuilder map(op.getLoc(), getSizes(op->getResult(0)));
  return map.replace(rewriter, op,
                     map.finish(rewriter, map.compute(op, loops)));
}
