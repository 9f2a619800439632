//===- Masks.cpp - Tiles of which some elements are hidden ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Masks.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

AffineExpr autosched::getMargin(const TileSource &source,
                                const LinearForm &form) {
  auto op = source.getTensor().getDefiningOp<linalg::LinalgOp>();
  AffineMap map = op.getIndexingMapsArray().back();
  AffineExpr margin = getAffineConstantExpr(form.constant, op.getContext());
  for (auto [dim, index] : llvm::enumerate(source.getIndices()))
    margin = margin + index * form.factors[map.getDimPosition(dim)];
  return source.toTile(source.simplify(margin));
}

linalg::GenericOp autosched::createMask(OpBuilder &builder, Location loc,
                                        Value tile,
                                        ArrayRef<AffineExpr> margins,
                                        ValueRange symbols, TypedAttr hidden) {
  // A negative margin reads outside of a tensor that is true throughout.
  Value inside =
      createSplat(builder, loc, {builder.getAffineConstantExpr(4 * kMaxMargin)},
                  builder.getBoolAttr(true));
  Value outside =
      arith::ConstantOp::create(builder, loc, builder.getBoolAttr(false));
  auto tests = llvm::map_to_vector(margins, [&](AffineExpr margin) {
    return createRead(builder, loc, inside, getShape(tile), margin, symbols,
                      outside);
  });
  return createTileMap(builder, loc, tests, tile,
                       [&](ImplicitLocOpBuilder &b, ValueRange elements) {
                         Value result = elements.back();
                         Value other = arith::ConstantOp::create(b, hidden);
                         for (Value isSeen : elements.drop_back())
                           result = arith::SelectOp::create(b, isSeen, result,
                                                            other);
                         return result;
                       });
}
