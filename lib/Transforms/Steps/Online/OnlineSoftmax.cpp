//===- OnlineSoftmax.cpp - The arithmetic of a softmax in blocks ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "OnlineSoftmax.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <numbers>

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// While the maximum lags, a weight may reach 2 to this power.
static constexpr unsigned kLagExponent = 8;

static Value createFloat(ImplicitLocOpBuilder &b, double value) {
  return arith::ConstantOp::create(b, b.getF32FloatAttr(float(value)));
}

static Value toF32(ImplicitLocOpBuilder &b, Value value) {
  return value.getType().isF32()
             ? value
             : arith::ExtFOp::create(b, b.getF32Type(), value).getResult();
}

static Value invert(ImplicitLocOpBuilder &b, Value sum) {
  return arith::DivFOp::create(b, createFloat(b, 1), sum);
}

static bool hasRangeOfF32(Type type) { return type.isF32() || type.isBF16(); }

OnlineSoftmax::OnlineSoftmax(OpBuilder &builder, Location loc,
                             const Softmax &softmax, double scale)
    : builder(builder), loc(loc), softmax(softmax), scale(scale),
      approximates(softmax.narrowType) {}

Value OnlineSoftmax::createMap(ValueRange inputs, Value init, MapBody body) {
  return createTileMap(builder, loc, inputs, init, body).getResult(0);
}

template <typename FoldOp>
Value OnlineSoftmax::foldRows(Value tile) {
  auto reduce = ReduceOp::create(builder, loc, tile, getShape(tile).size() - 1,
                                 std::nullopt);
  auto b = ImplicitLocOpBuilder::atBlockBegin(loc, reduce.getBody());
  ValueRange pair = reduce.getBody()->getArguments();
  YieldOp::create(b, FoldOp::create(b, pair[0], pair[1]).getResult());
  return reduce.getResult(0);
}

/// Combines each row of `tile` with an operand. With 16-bit weights, that is
/// mostly `neutral`.
template <typename UpdateOp>
Value OnlineSoftmax::updateRows(Value tile, Value operands, float neutral) {
  Value result = createMap(
      operands, tile, [](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
        return UpdateOp::create(b, pair[1], pair[0]);
      });
  if (approximates)
    result.getDefiningOp()->setAttr(kNeutralAttrName,
                                    builder.getF32FloatAttr(neutral));
  return result;
}

double OnlineSoftmax::getScaleOfExp2() const {
  return scale * std::numbers::log2e;
}

/// Returns the weight of the logit `value`.
Value OnlineSoftmax::createExp(ImplicitLocOpBuilder &b, Value value,
                               Value maximum) const {
  Value exponent = b.createOrFold<arith::MulFOp>(
      arith::SubFOp::create(b, value, maximum),
      createFloat(b, approximates ? getScaleOfExp2() : scale));
  if (approximates)
    return math::Exp2Op::create(b, exponent, arith::FastMathFlags::afn);
  return math::ExpOp::create(b, exponent);
}

/// Returns the weights, divided by 2^`halvings`.
Value OnlineSoftmax::computeWeights(Value logits, Value maximum,
                                    unsigned halvings) {
  if (!approximates)
    return createMap(
        maximum, logits, [&](ImplicitLocOpBuilder &b, ValueRange pair) {
          Value weight = createExp(b, pair[1], pair[0]);
          return b.createOrFold<arith::MulFOp>(
              weight, createFloat(b, std::ldexp(1, -int(halvings))));
        });

  // One multiply-add scales a logit and takes off the scaled maximum. Beyond
  // this limit, rounding that would show, so the maximum is taken off first.
  constexpr double kExactLimit = 512;
  Value shifts = createMap(
      {}, maximum, [&](ImplicitLocOpBuilder &b, ValueRange own) -> Value {
        Value magnitude = math::AbsFOp::create(b, own[0]);
        Value isHuge = arith::CmpFOp::create(
            b, arith::CmpFPredicate::OGT, magnitude,
            createFloat(b, kExactLimit / getScaleOfExp2()));
        return arith::SelectOp::create(b, isHuge, own[0], createFloat(b, 0));
      });
  auto scaleAndAdd = [&](ImplicitLocOpBuilder &b, Value value, Value addend) {
    Value scaled =
        arith::MulFOp::create(b, value, createFloat(b, getScaleOfExp2()));
    return arith::AddFOp::create(b, scaled, addend);
  };
  Value offsets = createMap(
      shifts, maximum, [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
        Value rest = arith::SubFOp::create(b, pair[0], pair[1]);
        return scaleAndAdd(b, rest, createFloat(b, -double(halvings)));
      });
  return createMap(offsets, updateRows<arith::SubFOp>(logits, shifts, 0),
                   [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                     return math::Exp2Op::create(
                         b, scaleAndAdd(b, pair[1], pair[0]),
                         arith::FastMathFlags::afn);
                   });
}

OnlineSoftmax::State OnlineSoftmax::createStart(ArrayRef<int64_t> shape) {
  auto create = [&](ArrayRef<int64_t> sizes, double value) {
    return createUniformTile(builder, loc, sizes,
                             builder.getF32FloatAttr(float(value)));
  };
  // The maximum starts finite, so that a block of -inf gets weights of 0. A row
  // of nothing else ends as 0 over the least sum, as in the original.
  return {create(shape, 0),
          create(shape.drop_back(), std::numeric_limits<float>::lowest()),
          create(shape.drop_back(), softmax.leastSum)};
}

OnlineProduct OnlineSoftmax::createStep(linalg::LinalgOp step, Value logits,
                                        State &state) {
  double lag = approximates ? kLagExponent / getScaleOfExp2() : 0;
  Value maximum =
      createMap(foldRows<arith::MaxNumFOp>(logits), state.maximum,
                [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                  Value lead = arith::SubFOp::create(b, pair[0], pair[1]);
                  Value grows = arith::CmpFOp::create(
                      b, arith::CmpFPredicate::OGT, lead, createFloat(b, lag));
                  return arith::SelectOp::create(b, grows, pair[0], pair[1]);
                });
  Value decay = createMap(maximum, state.maximum,
                          [&](ImplicitLocOpBuilder &b, ValueRange pair) {
                            return createExp(b, pair[1], pair[0]);
                          });

  Type type = getElementTypeOrSelf(step->getOperand(0));
  // Until the last division the weights may add up to far more than 1. If
  // the values can be near the largest f32, that would overflow their sum.
  unsigned halvings = 0;
  if (hasRangeOfF32(getElementTypeOrSelf(step->getOperand(1)))) {
    auto length = dyn_cast<AffineConstantExpr>(softmax.length);
    halvings =
        llvm::Log2_64_Ceil(length ? length.getValue() : kMaxDynamicElements) +
        approximates * kLagExponent;
    type = hasRangeOfF32(type) ? type : builder.getF32Type();
  }
  Value scaled = updateRows<arith::MulFOp>(state.total, decay, 1);
  Value weights = computeWeights(logits, maximum, halvings);
  Value sum = createMap(
      {foldRows<arith::AddFOp>(weights), decay}, state.sum,
      [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
        return arith::AddFOp::create(
            b, arith::MulFOp::create(b, elements[2], elements[1]), elements[0]);
      });
  Value factor = weights;
  if (!type.isF32())
    factor = createMap(weights,
                       createUniformTile(builder, loc, getShape(weights), type),
                       [&](ImplicitLocOpBuilder &b, ValueRange pair) -> Value {
                         return arith::TruncFOp::create(b, type, pair[0]);
                       });

  auto product = GenericOp::create(
      builder, loc, scaled.getType(), ValueRange{factor, step->getOperand(1)},
      scaled, step.getIndexingMapsArray(), step.getIteratorTypesArray(),
      [&](OpBuilder &nested, Location, ValueRange elements) {
        ImplicitLocOpBuilder b(loc, nested);
        Value left = toF32(b, elements[0]), right = toF32(b, elements[1]);
        Value term = arith::MulFOp::create(b, left, right);
        linalg::YieldOp::create(
            b, arith::AddFOp::create(b, elements[2], term).getResult());
      });
  state = {product.getResult(0), maximum, sum};
  return {product, weights.getDefiningOp<GenericOp>()};
}

Value OnlineSoftmax::createResult(const State &state, Value init) {
  Value inverses =
      createMap({}, state.sum, [](ImplicitLocOpBuilder &b, ValueRange sum) {
        return invert(b, sum[0]);
      });
  return createMap({inverses, init}, state.total,
                   [](ImplicitLocOpBuilder &b, ValueRange elements) -> Value {
                     return arith::AddFOp::create(
                         b, elements[1],
                         arith::MulFOp::create(b, elements[2], elements[0]));
                   });
}

GenericOp OnlineSoftmax::createMerge(ArrayRef<State> parts, Value init) {
  SmallVector<Value> inputs;
  for (Value State::*member : {&State::maximum, &State::sum, &State::total})
    for (const State &part : parts)
      inputs.push_back(part.*member);
  size_t ways = parts.size();
  return createTileMap(
      builder, loc, inputs, init,
      [&](ImplicitLocOpBuilder &b, ValueRange all) -> Value {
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
