//===- SeparateProducts.cpp - One op for each product of a step -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "SeparateProducts.h"

#include "../Analysis/Fragments.h"
#include "../Steps/Builders.h"
#include "autosched/Transforms/Products.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using utils::IteratorType;

namespace {
class Separation {
public:
  Separation(OpBuilder &builder, GenericOp op, const Device &device)
      : builder(builder), op(op), loc(op.getLoc()),
        products(llvm::cantFail(matchProducts(op, getNumerics(op)))),
        fragments(llvm::cantFail(Fragments::match(op, device))),
        rank(fragments.rank) {}

  Value createProduct(unsigned result);

private:
  /// Of a left factor (..., m, k) or a right one (..., k, n).
  SmallVector<int64_t> getFactorShape(unsigned side);
  Value viewInput(unsigned input, unsigned side);
  Value viewNumber(Type type, double number, unsigned side);
  Value load(Value view, unsigned side);
  Value compute(Value factor, unsigned side);
  Value getFactor(Value factor, unsigned side);

  OpBuilder &builder;
  GenericOp op;
  Location loc;
  Products products;
  Fragments fragments;
  int64_t rank;
  /// For each side, the tiles of the body's values.
  std::array<DenseMap<Value, Value>, 2> tiles;
};
} // namespace

SmallVector<int64_t> Separation::getFactorShape(unsigned side) {
  SmallVector<int64_t> shape(getShape(op.getResult(0)));
  shape[rank - 1 - side] = op.getStaticLoopRanges()[products.model.k];
  return shape;
}

Value Separation::viewInput(unsigned input, unsigned side) {
  Product product = products.model;
  product.factors[side].input = input;
  return createRead(builder, loc, op.getOperand(input), getFactorShape(side),
                    getFactorMap(op, product, side).getResults());
}

Value Separation::viewNumber(Type type, double number, unsigned side) {
  Value splat =
      createSplat(builder, loc, {}, builder.getFloatAttr(type, number));
  return createRead(builder, loc, splat, getFactorShape(side), {});
}

Value Separation::load(Value view, unsigned side) {
  view.setType(
      withLayout(view.getType(), fragments.getFactor(side, countRounds(op))));
  return view;
}

Value Separation::compute(Value factor, unsigned side) {
  if (Value known = tiles[side].lookup(factor))
    return known;
  SetVector<unsigned> inputs = findArguments(op, factor);
  if (isa<BlockArgument>(factor) && !inputs.empty())
    return tiles[side][factor] = load(viewInput(inputs.front(), side), side);

  auto arguments = llvm::map_to_vector(inputs, [&](unsigned input) -> Value {
    return op.getBody()->getArgument(input);
  });
  auto operands = llvm::map_to_vector(
      arguments, [&](Value argument) { return compute(argument, side); });
  Value init = load(viewNumber(factor.getType(), 0, side), side);
  auto map = GenericOp::create(
      builder, loc, init.getType(), operands, init,
      SmallVector(operands.size() + 1, builder.getMultiDimIdentityMap(rank)),
      SmallVector(rank, IteratorType::parallel),
      [&](OpBuilder &body, Location, ValueRange elements) {
        IRMapping mapping;
        mapping.map(arguments, elements);
        linalg::YieldOp::create(
            body, loc, cloneProducers(body, op.getRegion(), factor, mapping));
      });
  return tiles[side][factor] = map.getResult(0);
}

/// A view leaves it to the product when to read which round.
Value Separation::getFactor(Value factor, unsigned side) {
  if (!factor)
    return viewNumber(products.model.factors[side].narrow.getType(), 1, side);
  auto argument = dyn_cast<BlockArgument>(factor);
  if (argument && argument.getOwner() == op.getBody() &&
      llvm::count_if(products.factors, [&](const std::array<Value, 2> &pair) {
        return pair[side] == factor;
      }) == 1)
    return viewInput(argument.getArgNumber(), side);
  return compute(factor, side);
}

Value Separation::createProduct(unsigned result) {
  SmallVector<Value> factors;
  SmallVector<AffineMap> maps;
  auto loops = llvm::to_vector(llvm::seq<unsigned>(rank));
  for (unsigned side : {0, 1}) {
    factors.push_back(getFactor(products.factors[result][side], side));
    SmallVector<unsigned> own = loops;
    own[rank - 1 - side] = rank;
    maps.push_back(
        AffineMap::getMultiDimMapWithTargets(rank + 1, own, op.getContext()));
  }
  maps.push_back(
      AffineMap::getMultiDimMapWithTargets(rank + 1, loops, op.getContext()));
  SmallVector iterators(rank, IteratorType::parallel);
  iterators.push_back(IteratorType::reduction);

  Value init = op.getOutputs()[result];
  auto product = GenericOp::create(
      builder, loc, init.getType(), factors, init, maps, iterators,
      [&](OpBuilder &body, Location, ValueRange elements) {
        auto widen = [&](Value element) {
          return convertScalarToDtype(body, loc, element, elements[2].getType(),
                                      /*isUnsignedCast=*/false);
        };
        Value left = widen(elements[0]), right = widen(elements[1]);
        Value term = arith::MulFOp::create(body, loc, left, right);
        Value sum = arith::AddFOp::create(body, loc, elements[2], term);
        linalg::YieldOp::create(body, loc, sum);
      });
  for (StringRef name : {kInstructionAttrName, kRunAttrName})
    if (Attribute binding = op->getAttr(name))
      product->setAttr(name, binding);
  return product.getResult(0);
}

void autosched::separateProducts(RewriterBase &rewriter, KernelOp kernel,
                                 const Device &device) {
  kernel.walk([&](GenericOp op) {
    if (!isMatrixStep(op) || op.getNumResults() < 2)
      return;
    rewriter.setInsertionPoint(op);
    Separation separation(rewriter, op, device);
    rewriter.replaceOp(
        op, llvm::map_to_vector(llvm::seq(op.getNumResults()), [&](unsigned i) {
          return separation.createProduct(i);
        }));
  });
}
