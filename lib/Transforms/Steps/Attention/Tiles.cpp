//===- Tiles.cpp - Attention's tiles, and the ops on them -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builder.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

Value AttentionBuilder::toF32(ImplicitLocOpBuilder &b, Value value) {
  return value.getType().isF32()
             ? value
             : arith::ExtFOp::create(b, b.getF32Type(), value).getResult();
}

Value AttentionBuilder::createFloat(ImplicitLocOpBuilder &b, double value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(float(value)));
}

/// Creates an op on the loops of `init`, and one more if it `reduces`.
GenericOp AttentionBuilder::createOp(ArrayRef<Operand> inputs, Value init,
                                     bool reduces, Body body) {
  unsigned rank = getShape(init).size();
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  if (reduces)
    iterators.push_back(utils::IteratorType::reduction);
  SmallVector<AffineMap> maps;
  for (ArrayRef<AffineExpr> indices : llvm::make_second_range(inputs))
    maps.push_back(
        AffineMap::get(iterators.size(), 0, indices, rewriter.getContext()));
  maps.push_back(
      rewriter.getMultiDimIdentityMap(iterators.size()).getMajorSubMap(rank));
  return GenericOp::create(
      rewriter, loc, init.getType(),
      llvm::to_vector(llvm::make_first_range(inputs)), init, maps, iterators,
      [&](OpBuilder &builder, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, builder);
        linalg::YieldOp::create(b, body(b, elements));
      });
}

/// Inputs of a lower rank have the first dimensions.
Value AttentionBuilder::createMap(ValueRange tiles, Value init, Body body) {
  auto inputs = llvm::map_to_vector(tiles, [&](Value tile) {
    return Operand(tile, getDims(rewriter.getContext(), getShape(tile).size()));
  });
  return createOp(inputs, init, /*reduces=*/false, body).getResult(0);
}

/// Creates a tile of one value, which can take a lane layout.
Value AttentionBuilder::createTile(ArrayRef<int64_t> shape, Type type,
                                   double value) {
  Value splat = createSplat(rewriter, loc, {}, FloatAttr::get(type, value));
  return createRead(rewriter, loc, splat, shape, {});
}

GenericOp AttentionBuilder::createProduct(Value lhs, Value rhs, Value init) {
  return createOp({{lhs, {d0, d2}}, {rhs, {d2, d1}}}, init, /*reduces=*/true,
                  [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
                    Value left = toF32(b, elements[0]);
                    Value right = toF32(b, elements[1]);
                    return arith::AddFOp::create(
                        b, elements[2], arith::MulFOp::create(b, left, right));
                  });
}

/// Returns the least of `bounds`.
Value AttentionBuilder::createIndex(ArrayRef<AffineExpr> bounds,
                                    ValueRange symbols) {
  return rewriter.createOrFold<affine::AffineMinOp>(
      loc, AffineMap::get(0, symbols.size(), bounds, rewriter.getContext()),
      symbols);
}

/// Views `tensor`, which `product` would index by `map`, along its batch and
/// two more groups of its loops.
Value AttentionBuilder::viewAsMatrices(const AttentionProduct &product,
                                       Value tensor, AffineMap map,
                                       Groups loops) {
  MLIRContext *context = rewriter.getContext();
  SmallVector<AffineExpr> indices(map.getNumDims(),
                                  rewriter.getAffineConstantExpr(0));
  SmallVector<int64_t> shape;
  for (ArrayRef<unsigned> group :
       {ArrayRef(product.batch), loops[0], loops[1]}) {
    auto extents = llvm::map_to_vector(
        group, [&](unsigned loop) { return product.getSize(loop); });
    for (auto [loop, index] :
         llvm::zip(group, splitIndex(rewriter.getAffineDimExpr(shape.size()),
                                     toExtents(extents, context))))
      indices[loop] = index;
    shape.push_back(product.getSize(group));
  }
  return createRead(rewriter, loc, tensor, shape,
                    map.replaceDimsAndSymbols(indices, {}, 3, 0).getResults());
}

/// Reads a tile of this workgroup's batch. Beyond the end of a reduction it has
/// zeros, and beyond any other edge it repeats other elements.
Value AttentionBuilder::readTile(Value matrices, std::array<Slice, 2> slices) {
  SmallVector<int64_t> shape(getShape(matrices).drop_front());
  Value view = createRead(rewriter, loc, matrices, shape, {s0, d0, d1}, batch);
  for (bool isReduction : {false, true})
    for (auto [dim, slice] : llvm::enumerate(slices)) {
      if (slice.isReduction != isReduction)
        continue;
      Value zero;
      if (isReduction && shape[dim] % slice.size != 0) {
        OpBuilder::InsertionGuard restore(rewriter);
        rewriter.setInsertionPoint(kernel);
        zero = arith::ConstantOp::create(
            rewriter, loc, rewriter.getZeroAttr(getElementTypeOrSelf(view)));
      }
      shape[dim] = slice.size;
      SmallVector<AffineExpr> indices = {d0, d1};
      SmallVector<Value> symbols;
      if (slice.number) {
        indices[dim] = indices[dim] + s0 * slice.size;
        symbols.push_back(slice.number);
      }
      view = createRead(rewriter, loc, view, shape, indices, symbols, zero);
    }
  return view;
}

AffineMap AttentionBuilder::getMap(OpOperand &operand) {
  return cast<linalg::LinalgOp>(operand.getOwner())
      .getMatchingIndexingMap(&operand);
}

Value AttentionBuilder::readTile(const AttentionProduct &product,
                                 OpOperand &operand, Groups loops,
                                 std::array<Slice, 2> slices) {
  return readTile(
      viewAsMatrices(product, operand.get(), getMap(operand), loops), slices);
}
