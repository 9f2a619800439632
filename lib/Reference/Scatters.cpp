//===- Scatters.cpp - Rewrites scatters as loops --------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

/// Returns `dest` with the one element of the values at `position`.
static Value insertOne(ImplicitLocOpBuilder &b, ScatterOp op,
                       ValueRange position, Value dest) {
  auto apply = [&](AffineMap map, ValueRange operands) -> SmallVector<Value> {
    return *affine::expandAffineMap(b, b.getLoc(), map, operands);
  };
  SmallVector<Value> operands(position);
  for (auto [indices, map] : llvm::zip(op.getIndices(), op.getIndexMapsArray()))
    operands.push_back(arith::IndexCastOp::create(
        b, b.getIndexType(),
        tensor::ExtractOp::create(b, indices, apply(map, position))));
  SmallVector<Value> place = apply(op.getMap(), operands);

  Value isInside = arith::ConstantOp::create(b, b.getBoolAttr(true));
  for (auto [dim, index] : llvm::enumerate(place)) {
    Value holds =
        arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index,
                              tensor::DimOp::create(b, dest, int64_t(dim)));
    if (auto symbol = dyn_cast<AffineSymbolExpr>(op.getMap().getResult(dim));
        symbol && op.getChecked())
      cf::AssertOp::create(b, holds, op.getMessage(symbol.getPosition()));
    isInside = arith::AndIOp::create(b, isInside, holds);
  }
  Value element = tensor::ExtractOp::create(b, op.getValues(), position);
  auto insert = [&](OpBuilder &inner, Location loc) {
    Value changed = tensor::InsertOp::create(inner, loc, element, dest, place);
    scf::YieldOp::create(inner, loc, changed);
  };
  auto skip = [&](OpBuilder &inner, Location loc) {
    scf::YieldOp::create(inner, loc, dest);
  };
  return scf::IfOp::create(b, isInside, insert, skip).getResult(0);
}

void reference::expandScatters(ModuleOp module) {
  module.walk([](ScatterOp op) {
    ImplicitLocOpBuilder b(op.getLoc(), op);
    auto extents = llvm::map_to_vector(
        llvm::seq(op.getValues().getType().getRank()),
        [&](int64_t dim) -> Value {
          return tensor::DimOp::create(b, op.getValues(), dim);
        });
    SmallVector<Value> zeros(extents.size(),
                             arith::ConstantIndexOp::create(b, 0));
    SmallVector<Value> ones(extents.size(),
                            arith::ConstantIndexOp::create(b, 1));
    scf::LoopNest loops = scf::buildLoopNest(
        b, op.getLoc(), zeros, extents, ones, op.getDest(),
        [&](OpBuilder &nested, Location loc, ValueRange position,
            ValueRange dest) -> scf::ValueVector {
          ImplicitLocOpBuilder body(loc, nested);
          return {insertOne(body, op, position, dest.front())};
        });
    op.replaceAllUsesWith(loops.results.front());
    op.erase();
  });
}
