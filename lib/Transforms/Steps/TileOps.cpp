//===- TileOps.cpp - Small ops on whole tiles -----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TileOps.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

Value autosched::createUniformTile(OpBuilder &builder, Location loc,
                                   ArrayRef<int64_t> shape, TypedAttr element) {
  return createRead(builder, loc, createSplat(builder, loc, {}, element), shape,
                    {});
}

Value autosched::createUniformTile(OpBuilder &builder, Location loc,
                                   ArrayRef<int64_t> shape, Type type) {
  Value empty = createEmpty(builder, loc, RankedTensorType::get({}, type), {});
  return createRead(builder, loc, empty, shape, {});
}

GenericOp autosched::createTileMap(OpBuilder &builder, Location loc,
                                   ValueRange inputs, Value init,
                                   MapBody body) {
  size_t rank = getShape(init).size();
  AffineMap identity = builder.getMultiDimIdentityMap(rank);
  auto maps = llvm::map_to_vector(inputs, [&](Value input) {
    return identity.getSliceMap(0, getShape(input).size());
  });
  maps.push_back(identity);
  return GenericOp::create(
      builder, loc, init.getType(), inputs, init, maps,
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, nested);
        linalg::YieldOp::create(b, body(b, elements));
      });
}

void autosched::swapInputs(RewriterBase &rewriter, GenericOp op) {
  rewriter.modifyOpInPlace(op, [&] {
    SmallVector<AffineMap> maps = op.getIndexingMapsArray();
    std::swap(maps[0], maps[1]);
    op.setIndexingMapsAttr(rewriter.getAffineMapArrayAttr(maps));
    op->setOperands(0, 2, {op.getOperand(1), op.getOperand(0)});
    Block &body = *op.getBody();
    BlockArgument first = body.getArgument(0);
    first.replaceAllUsesWith(
        body.insertArgument(2, first.getType(), first.getLoc()));
    body.eraseArgument(0);
  });
}

void autosched::eraseUnusedViews(RewriterBase &rewriter, Value view) {
  for (auto read = view.getDefiningOp<ReadOp>(); read && read->use_empty();
       read = view.getDefiningOp<ReadOp>()) {
    view = read.getSource();
    rewriter.eraseOp(read);
  }
}
