//===- ZeroPoints.cpp - Quantised products as plain ones ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Over the K terms, sum (a - x)(b - y) = sum ab - y sum a - x sum b + Kxy. That
// also holds where integers wrap.
//
//===----------------------------------------------------------------------===//

#include "Builders.h"
#include "autosched/Transforms/Product.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/IRMapping.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;
using utils::IteratorType;

/// Whether `value` is the same for all terms of a result.
static bool isConstantAlong(LinalgOp op, unsigned loop, Value value) {
  if (value.getParentBlock() != op.getBlock())
    return true;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return !op.getIndexingMapsArray()[argument.getArgNumber()].isFunctionOfDim(
        loop);
  Operation *producer = value.getDefiningOp();
  return !isa<linalg::IndexOp>(producer) && producer->getNumRegions() == 0 &&
         llvm::all_of(producer->getOperands(), [&](Value operand) {
           return isConstantAlong(op, loop, operand);
         });
}

namespace {
class Expansion {
public:
  Expansion(RewriterBase &rewriter, GenericOp op, const Product &product)
      : b(op.getLoc(), rewriter), op(op), product(product),
        maps(op.getIndexingMapsArray()) {
    b.setInsertionPoint(op);
  }

  ExpandedProduct run();

private:
  using Body = function_ref<Value(ImplicitLocOpBuilder &, ValueRange)>;

  /// Creates an op over those loops of `op` that `operandMaps` use.
  GenericOp create(ValueRange inputs, Value init,
                   ArrayRef<AffineMap> operandMaps, Body body);
  Value createSigned(const Factor &factor);
  Value createInitial(ArrayRef<Value> sums);
  AffineMap getSumMap(unsigned side) const;
  bool hasZeroPoint(unsigned side) const {
    return product.factors[side].isUnsigned || product.factors[side].zeroPoint;
  }
  Value widen(ImplicitLocOpBuilder &body, Value byte) const {
    return arith::ExtSIOp::create(body, product.accumulator, byte);
  }

  ImplicitLocOpBuilder b;
  GenericOp op;
  const Product &product;
  SmallVector<AffineMap> maps;
};
} // namespace

GenericOp Expansion::create(ValueRange inputs, Value init,
                            ArrayRef<AffineMap> operandMaps, Body body) {
  llvm::SmallBitVector unused = getUnusedDimsBitVector(operandMaps);
  SmallVector<IteratorType> iterators;
  for (unsigned loop = 0; loop < unused.size(); ++loop)
    if (!unused[loop])
      iterators.push_back(operandMaps.back().isFunctionOfDim(loop)
                              ? IteratorType::parallel
                              : IteratorType::reduction);
  return GenericOp::create(
      b, init.getType(), inputs, init, compressUnusedDims(operandMaps),
      iterators, [&](OpBuilder &nested, Location loc, ValueRange arguments) {
        ImplicitLocOpBuilder inner(loc, nested);
        linalg::YieldOp::create(inner, body(inner, arguments));
      });
}

/// Flipping the top bit of an unsigned byte subtracts 128.
Value Expansion::createSigned(const Factor &factor) {
  Value input = op.getInputs()[factor.input];
  if (!factor.isUnsigned)
    return input;
  AffineMap map = maps[factor.input];
  Value empty =
      createEmpty(b, b.getLoc(), cast<RankedTensorType>(input.getType()),
                  getExtents(input));
  return create(input, empty, {map, map},
                [](ImplicitLocOpBuilder &body, ValueRange bytes) -> Value {
                  return arith::XOrIOp::create(
                      body, bytes[0],
                      arith::ConstantIntOp::create(body, INT8_MIN, 8));
                })
      .getResult(0);
}

AffineMap Expansion::getSumMap(unsigned side) const {
  AffineMap map = maps[product.factors[side].input];
  return map.dropResult(
      *map.getResultPosition(getAffineDimExpr(product.k, map.getContext())));
}

/// `sums` has a null for a side whose sum is not needed.
Value Expansion::createInitial(ArrayRef<Value> sums) {
  Signature signature(op);
  SmallVector<Value> inputs, oldArguments;
  SmallVector<AffineMap> operandMaps;
  for (auto [operand, map, argument] :
       llvm::zip(signature.operands, maps, op.getBody()->getArguments())) {
    if (map.isFunctionOfDim(product.k))
      continue;
    inputs.push_back(operand);
    operandMaps.push_back(map);
    oldArguments.push_back(argument);
  }
  for (auto [side, sum] : llvm::enumerate(sums)) {
    if (!sum)
      continue;
    inputs.push_back(sum);
    operandMaps.push_back(getSumMap(side));
  }
  operandMaps.push_back(maps.back());

  Value init = op.getOutputs().front();
  Value empty = createEmpty(
      b, b.getLoc(), cast<RankedTensorType>(init.getType()), getExtents(init));
  Value terms = createSize(b, b.getLoc(), getLoopExtents(op)[product.k]);
  auto correct = [&](ImplicitLocOpBuilder &body, ValueRange arguments) {
    IRMapping mapping;
    mapping.map(oldArguments, arguments);
    Value result = arguments[oldArguments.size() - 1];
    arguments = arguments.drop_front(oldArguments.size());
    std::array<Value, 2> zeroPoints;
    for (auto [factor, zeroPoint] : llvm::zip(product.factors, zeroPoints)) {
      zeroPoint = arith::ConstantIntOp::create(body, product.accumulator,
                                               factor.isUnsigned * INT8_MIN);
      if (factor.zeroPoint)
        zeroPoint = body.createOrFold<arith::AddIOp>(
            cloneProducers(body, op.getRegion(), factor.zeroPoint, mapping),
            zeroPoint);
    }
    auto multiply = [&](Value lhs, Value rhs) {
      return body.createOrFold<arith::MulIOp>(lhs, rhs);
    };
    for (auto [sum, zeroPoint] : llvm::zip(sums, llvm::reverse(zeroPoints))) {
      if (!sum)
        continue;
      result = arith::SubIOp::create(body, result,
                                     multiply(arguments.front(), zeroPoint));
      arguments = arguments.drop_front();
    }
    Value count =
        body.createOrFold<arith::IndexCastOp>(product.accumulator, terms);
    return body.createOrFold<arith::AddIOp>(
        result, multiply(multiply(zeroPoints[0], zeroPoints[1]), count));
  };
  return create(inputs, empty, operandMaps, correct).getResult(0);
}

ExpandedProduct Expansion::run() {
  ExpandedProduct expanded;
  SmallVector<Value> factors, sums(2);
  SmallVector<AffineMap> productMaps;
  Extents loops = getLoopExtents(op);
  for (auto [side, factor] : llvm::enumerate(product.factors)) {
    factors.push_back(createSigned(factor));
    productMaps.push_back(maps[factor.input]);
    if (!hasZeroPoint(1 - side))
      continue;
    AffineMap map = getSumMap(side);
    Extents shape = applyPermutationMap<AffineExpr>(map, loops);
    Value zeros =
        createSplat(b, b.getLoc(), shape, b.getZeroAttr(product.accumulator));
    expanded.sums.push_back(create(
        factors.back(), zeros, {productMaps.back(), map},
        [&](ImplicitLocOpBuilder &body, ValueRange values) -> Value {
          return arith::AddIOp::create(body, values[1], widen(body, values[0]));
        }));
    sums[side] = expanded.sums.back().getResult(0);
  }
  productMaps.push_back(maps.back());
  expanded.product =
      create(factors, createInitial(sums), productMaps,
             [&](ImplicitLocOpBuilder &body, ValueRange values) -> Value {
               Value lhs = widen(body, values[0]), rhs = widen(body, values[1]);
               return arith::AddIOp::create(
                   body, values[2], arith::MulIOp::create(body, lhs, rhs));
             });
  return expanded;
}

llvm::Expected<ExpandedProduct>
autosched::expandZeroPoints(RewriterBase &rewriter, LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  llvm::Expected<Product> product = matchProduct(op, getNumerics(op));
  if (!product)
    return product.takeError();
  if (!product->isQuantized() || !isa<GenericOp>(*op))
    return refuse("the op is not a contraction with zero points");
  for (const Factor &factor : product->factors) {
    if (!isa<BlockArgument>(factor.narrow) ||
        !factor.narrow.getType().isInteger(8) ||
        product->accumulator.getIntOrFloatBitWidth() <= 8)
      return refuse("its factors are not bytes that are widened");
    if (factor.zeroPoint && !isConstantAlong(op, product->k, factor.zeroPoint))
      return refuse("a zero point varies along the reduction");
  }
  ExpandedProduct expanded =
      Expansion(rewriter, cast<GenericOp>(*op), *product).run();
  replaceAndErase(rewriter, op, expanded.product.getResults());
  return expanded;
}
