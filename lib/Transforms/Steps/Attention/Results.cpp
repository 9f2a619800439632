//===- Results.cpp - Stores attention's sums, and merges splits -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Builder.h"

using namespace mlir;
using namespace autosched;

static Value invert(ImplicitLocOpBuilder &b, Value sum) {
  return arith::DivFOp::create(
      b, arith::ConstantOp::create(b, b.getF32FloatAttr(1)), sum);
}

void AttentionBuilder::storeResult() {
  const AttentionProduct &second = attention.product;
  Value inverses = createMap({}, tiled.loop.getResult(1),
                             [](ImplicitLocOpBuilder &b, ValueRange sum) {
                               return invert(b, sum[0]);
                             });
  Value init = readTile(second, second.op->getOpOperand(2),
                        {second.rows, second.columns}, {queries, values});
  Value result = createMap(
      {inverses, init}, tiled.loop.getResult(2),
      [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        return arith::AddFOp::create(
            b, elements[1], arith::MulFOp::create(b, elements[2], elements[0]));
      });
  WriteOp::create(
      rewriter, loc, result, kernel.getBuffers()[0],
      AffineMap::get(2, 3,
                     {s0, d0 + s1 * tiling.queries, d1 + s2 * tiling.values},
                     rewriter.getContext()),
      ValueRange{batch, queries.number, values.number});
}

/// Stores what the loop carries, as ways x batches x queries x either the
/// values or their tiles.
void AttentionBuilder::storeParts() {
  for (auto [part, buffer] :
       llvm::zip(tiled.loop.getResults(), kernel.getBuffers())) {
    size_t rank = getShape(part).size();
    WriteOp::create(rewriter, loc, part, buffer,
                    AffineMap::get(rank, 4,
                                   {rewriter.getAffineSymbolExpr(3), s0,
                                    d0 + s1 * tiling.queries,
                                    rank == 2 ? d1 + s2 * tiling.values : s2},
                                   rewriter.getContext()),
                    ValueRange{batch, queries.number, values.number, way});
  }
}

Value AttentionBuilder::mergeParts(int64_t ways) {
  const AttentionProduct &second = attention.product;
  OpOperand &init = second.op->getOpOperand(2);
  Value start = viewAsMatrices(second, init.get(), getMap(init),
                               {second.rows, second.columns});
  SmallVector<Value> parts;
  for (OpResult result : kernel.getResults())
    for (int64_t number : llvm::seq(ways))
      parts.push_back(createRead(
          rewriter, loc, result, getShape(start),
          {rewriter.getAffineConstantExpr(number), d0, d1,
           result.getResultNumber() == 2 ? d2 : d2.floorDiv(tiling.values)}));

  return createMap(
      parts, start, [&](ImplicitLocOpBuilder &b, ValueRange all) -> Value {
        ValueRange maxima = all.take_front(ways);
        Value maximum = maxima.front();
        for (Value other : maxima.drop_front())
          maximum = arith::MaxNumFOp::create(b, maximum, other);
        auto decays = llvm::map_to_vector(
            maxima, [&](Value own) { return createExp(b, own, maximum); });
        auto addUp = [&](ValueRange terms) {
          Value sum = createFloat(b, -0.0);
          for (auto [term, decay] : llvm::zip(terms, decays))
            sum = b.createOrFold<arith::AddFOp>(
                arith::MulFOp::create(b, term, decay), sum);
          return sum;
        };
        Value inverse = invert(b, addUp(all.drop_front(ways)));
        Value total = addUp(all.drop_front(2 * ways));
        return arith::AddFOp::create(b, all.back(),
                                     arith::MulFOp::create(b, total, inverse));
      });
}

/// Views batches x queries x values in the shape of the original result.
Value AttentionBuilder::viewAsOriginal(Value result) {
  const AttentionProduct &second = attention.product;
  OpOperand &init = second.op->getOpOperand(2);
  AffineMap map = getMap(init);
  SmallVector<AffineExpr> indices;
  for (const auto &group : {second.batch, second.rows, second.columns}) {
    AffineExpr index = rewriter.getAffineConstantExpr(0);
    for (unsigned loop : group)
      index = index * second.getSize(loop) +
              rewriter.getAffineDimExpr(
                  *map.getResultPosition(rewriter.getAffineDimExpr(loop)));
    indices.push_back(index);
  }
  return createRead(rewriter, loc, result,
                    cast<ShapedType>(init.get().getType()).getShape(), indices);
}
