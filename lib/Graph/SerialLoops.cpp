//===- SerialLoops.cpp - One result of an op, by scalar loops -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/SerialLoops.h"
#include "mlir/Dialect/Affine/Utils.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;

SmallVector<Value> autosched::createIteration(ImplicitLocOpBuilder &builder,
                                              linalg::LinalgOp op,
                                              ValueRange loops,
                                              ValueRange accumulators,
                                              ElementSource read) {
  Block &body = *op.getBlock();
  IRMapping mapping;
  mapping.map(body.getArguments().take_back(accumulators.size()), accumulators);
  for (auto [operand, argument] :
       llvm::zip(op->getOpOperands(), body.getArguments())) {
    if (argument.use_empty() || mapping.contains(argument))
      continue;
    Value element = operand.get();
    if (isa<TensorType>(element.getType()))
      element = read(
          builder, element,
          *affine::expandAffineMap(builder, builder.getLoc(),
                                   op.getMatchingIndexingMap(&operand), loops));
    mapping.map(argument, element);
  }
  SmallVector<linalg::IndexOp> indices;
  for (Operation &nested : body.without_terminator())
    builder.clone(nested, mapping)->walk([&](linalg::IndexOp index) {
      indices.push_back(index);
    });
  auto results = llvm::map_to_vector(
      body.getTerminator()->getOperands(),
      [&](Value yielded) { return mapping.lookupOrDefault(yielded); });
  for (linalg::IndexOp index : indices) {
    llvm::replace(results, Value(index), loops[index.getDim()]);
    index.replaceAllUsesWith(loops[index.getDim()]);
    index.erase();
  }
  return results;
}

SmallVector<Value> autosched::createSerialLoops(ImplicitLocOpBuilder &builder,
                                                linalg::LinalgOp op,
                                                SmallVector<Value> loops,
                                                ArrayRef<OpFoldResult> extents,
                                                ValueRange starts,
                                                ElementSource read) {
  Value *open = llvm::find(loops, Value());
  if (open == loops.end())
    return createIteration(builder, op, loops, starts, read);
  Value zero = arith::ConstantIndexOp::create(builder, 0);
  Value one = arith::ConstantIndexOp::create(builder, 1);
  Value end = getValueOrCreateConstantIndexOp(builder, builder.getLoc(),
                                              extents[open - loops.begin()]);
  auto buildBody = [&](OpBuilder &nested, Location loc, Value index,
                       ValueRange carried) {
    ImplicitLocOpBuilder inner(loc, nested);
    *open = index;
    scf::YieldOp::create(
        inner, createSerialLoops(inner, op, loops, extents, carried, read));
  };
  return scf::ForOp::create(builder, zero, end, one, starts, buildBody)
      .getResults();
}
