//===- Axis.cpp - Builds ops that work along one dimension ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Axis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

static constexpr double kMaxExtent = 1 << 30;

namespace {
/// What is known of a size. It may be negative as a part of another.
struct Estimate {
  double usual = 64, least = 0, most = kMaxExtent;
};
} // namespace

static Estimate estimate(OpFoldResult size, unsigned depth = 0) {
  if (std::optional<int64_t> number = getConstantIntValue(size))
    return {double(*number), double(*number), double(*number)};
  Operation *op = cast<Value>(size).getDefiningOp();
  if (auto named = dyn_cast_if_present<SizeOp>(op))
    return {double(named.getUsual()), 0,
            double(named.getMax().value_or(kMaxExtent))};
  if (depth >= kMaxDepth ||
      !isa_and_present<arith::AddIOp, arith::SubIOp, arith::MulIOp,
                       arith::DivSIOp, arith::FloorDivSIOp>(op))
    return {};
  Estimate x = estimate(op->getOperand(0), depth + 1);
  Estimate y = estimate(op->getOperand(1), depth + 1);
  if (isa<arith::DivSIOp, arith::FloorDivSIOp>(op) && y.least < 1)
    return {};
  auto apply = [&](double lhs, double rhs) {
    return isa<arith::AddIOp>(op)   ? lhs + rhs
           : isa<arith::SubIOp>(op) ? lhs - rhs
           : isa<arith::MulIOp>(op) ? lhs * rhs
                                    : lhs / rhs;
  };
  auto [least, most] =
      std::minmax({apply(x.least, y.least), apply(x.least, y.most),
                   apply(x.most, y.least), apply(x.most, y.most)});
  return {apply(x.usual, y.usual), std::floor(least), std::ceil(most)};
}

Extent Extent::get(OpFoldResult size) {
  Estimate known = estimate(size);
  if (auto value = dyn_cast<Value>(size))
    size = getAsOpFoldResult(value);
  double most = std::clamp(known.most, 1.0, kMaxExtent);
  return {size, int64_t(std::clamp(known.usual, 1.0, most)), int64_t(most)};
}

template <typename Op>
static OpFoldResult combine(Lowering &b, OpFoldResult lhs, OpFoldResult rhs) {
  return getAsOpFoldResult(
      b.createOrFold<Op>(getValueOrCreateConstantIndexOp(b, b.getLoc(), lhs),
                         getValueOrCreateConstantIndexOp(b, b.getLoc(), rhs)));
}

Extent Extent::ceilDiv(Lowering &b, int64_t divisor) const {
  OpFoldResult raised =
      combine<arith::AddIOp>(b, size, b.getIndexAttr(divisor - 1));
  return {combine<arith::FloorDivSIOp>(b, raised, b.getIndexAttr(divisor)),
          llvm::divideCeilSigned(usual, divisor),
          llvm::divideCeilSigned(most, divisor)};
}

Extent Extent::times(Lowering &b, int64_t factor) const {
  return {combine<arith::MulIOp>(b, size, b.getIndexAttr(factor)),
          usual * factor, most * factor};
}

Sizes Axis::getSizes(Extent along) const {
  Sizes all = sizes;
  all[dim] = along.size;
  return all;
}

double Axis::countLines() const {
  double lines = 1;
  for (auto [each, size] : llvm::enumerate(sizes))
    lines *= int64_t(each) == dim ? 1 : double(Extent::get(size).usual);
  return lines;
}

Position Axis::locate(RankedTensorType type, AffineExpr index) const {
  Position position = broadcast(type, decomposeMixedValues(sizes).first, loops);
  position[dim] = index;
  return position;
}

Element Axis::load(GenericBuilder &generic, Tensor tensor,
                   AffineExpr index) const {
  return {
      generic.load(tensor, locate(tensor.getType(), index ? index : getLoop())),
      tensor.element};
}

void Axis::addTerms(GenericBuilder &generic, Extent count) const {
  Type type = b.getI32Type();
  generic.load({b.createEmpty({count.size}, type), type}, getTermLoop());
}

Value Axis::addResult(GenericBuilder &generic, Extent along,
                      Value start) const {
  return generic.addResult(b.createFill(getSizes(along), start),
                           b.getLoops(getRank()));
}

Tensor Axis::pad(Tensor tensor, Extent count, int64_t multiple,
                 Value fill) const {
  Extent padded = count.ceilDiv(b, multiple).times(b, multiple);
  Sizes low(getRank(), b.getIndexAttr(0)), high = low;
  high[dim] = combine<arith::SubIOp>(b, padded.size, count.size);
  if (isZeroInteger(high[dim]))
    return tensor;
  return {tensor::PadOp::create(b, Type(), tensor.value, low, high, fill),
          tensor.element};
}

Line::Line(const Axis &axis, GenericBuilder &generic, Tensor tensor,
           Extent count)
    : size(getValueOrCreateConstantIndexOp(generic.body, generic.body.getLoc(),
                                           count.size)),
      body(generic.body), tensor(tensor), dim(axis.dim) {
  for (AffineExpr index :
       axis.locate(tensor.getType(), body.getAffineConstantExpr(0)))
    indices.push_back(generic.getIndex(index));
}

SmallVector<Value> Line::locate(Value index) const {
  Value last = body.createOrFold<arith::SubIOp>(
      size, arith::ConstantIndexOp::create(body, 1));
  SmallVector<Value> all = indices;
  all[dim] =
      arith::MaxSIOp::create(body, arith::MinSIOp::create(body, index, last),
                             arith::ConstantIndexOp::create(body, 0));
  return all;
}

Element Line::operator[](Value index) const {
  return {tensor::ExtractOp::create(body, tensor.value, locate(index)),
          tensor.element};
}

Value nn::bisect(ImplicitLocOpBuilder &body, Value low, Value high,
                 Extent longest, function_ref<Value(Value)> isBefore) {
  // An index may have 64 bits, which would double the work.
  Type word = body.getI32Type();
  auto widen = [&](Value value) -> Value {
    return arith::IndexCastUIOp::create(body, body.getIndexType(), value);
  };
  low = arith::IndexCastOp::create(body, word, low);
  high = arith::IndexCastOp::create(body, word, high);
  // A fixed number of steps lets the loads of several searches overlap.
  Value steps = arith::ConstantIndexOp::create(
      body, llvm::bit_width(uint64_t(longest.most)));
  if (!longest.isStatic()) {
    Value zeros = math::CountLeadingZerosOp::create(
        body, arith::SubIOp::create(body, high, low));
    steps =
        widen(arith::SubIOp::create(body, createNumber(body, word, 32), zeros));
  }
  Value first = arith::ConstantIndexOp::create(body, 0);
  auto loop = scf::ForOp::create(body, first, steps,
                                 arith::ConstantIndexOp::create(body, 1),
                                 ValueRange{low, high});
  body.setInsertionPointToStart(loop.getBody());
  low = loop.getRegionIterArg(0);
  high = loop.getRegionIterArg(1);
  Value one = createNumber(body, word, 1);
  Value middle =
      arith::ShRUIOp::create(body, arith::AddIOp::create(body, low, high), one);
  Value isLeft =
      arith::CmpIOp::create(body, arith::CmpIPredicate::ult, low, high);
  Value rises = arith::AndIOp::create(body, isLeft, isBefore(widen(middle)));
  Value newLow = arith::SelectOp::create(
      body, rises, arith::AddIOp::create(body, middle, one), low);
  Value newHigh = arith::SelectOp::create(body, rises, high, middle);
  scf::YieldOp::create(body, ValueRange{newLow, newHigh});
  body.setInsertionPointAfter(loop);
  return widen(loop.getResult(0));
}

Value nn::search(ImplicitLocOpBuilder &body, const Line &line, Extent count,
                 Element element, bool right) {
  Type i1 = body.getI1Type();
  // As PyTorch compares, which decides where a NaN belongs.
  auto isBefore = [&](Value index) -> Value {
    Value isReached = apply(body, right ? Function::Lt : Function::Le,
                            {element, line[index]}, i1);
    return arith::XOrIOp::create(body, isReached, createNumber(body, i1, 1));
  };
  return bisect(body, arith::ConstantIndexOp::create(body, 0), line.size, count,
                isBefore);
}
