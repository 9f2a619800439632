//===- Merge.cpp - Merges pairs of sorted runs ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Merge.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;
using arith::CmpIPredicate;

Value Order::isAhead(ImplicitLocOpBuilder &body, Element x, Element y) const {
  if (descending)
    std::swap(x, y);
  if (!isa<FloatType>(type))
    return apply(body, Function::Lt, {x, y}, body.getI1Type());
  using enum arith::CmpFPredicate;
  Value isLess = arith::CmpFOp::create(body, ULT, x.value, y.value);
  return arith::AndIOp::create(
      body, isLess, arith::CmpFOp::create(body, ORD, x.value, x.value));
}

Value Order::createLast(ImplicitLocOpBuilder &builder) const {
  if (isa<FloatType>(type) && !descending)
    return createNumber(builder, type, NAN);
  return createNeutral(builder, descending ? Function::Max : Function::Min,
                       type);
}

Value Order::choose(ImplicitLocOpBuilder &body, Value x, Value y) const {
  if (isa<FloatType>(type) && !descending)
    return arith::MinNumFOp::create(body, x, y);
  return apply(body, descending ? Function::Max : Function::Min,
               {{x, type}, {y, type}}, type);
}

namespace {
/// Two runs, and a place in the one that they become. A *split* is the number
/// of elements before that place which come from the first. All numbers are
/// i32, since an index may have 64 bits, which would double the work.
class Path {
public:
  /// The place is `index` of the result's line.
  Path(const Axis &axis, GenericBuilder &generic, Order order,
       const Merge &merge, AffineExpr index);

  Value getNumber(int64_t number) const {
    return arith::ConstantIntOp::create(body, number, 32);
  }
  /// Returns the split, which is from `least` to `least + range`.
  Value findSplit(Value least, int64_t range) const;
  /// Returns the element of the place, and its position.
  std::array<Element, 2> findElement(Value split) const;

private:
  template <typename Op>
  Value create(Value x, Value y) const {
    return body.createOrFold<Op>(x, y);
  }
  Value isLess(Value x, Value y) const {
    return arith::CmpIOp::create(body, CmpIPredicate::slt, x, y);
  }
  Element load(Tensor tensor, Value index) const;
  /// Of equal elements, that of the first run leads.
  Value firstLeads(Value inFirst, Value inSecond) const;

  ImplicitLocOpBuilder &body;
  Order order;
  const Merge &merge;
  int64_t dim;
  /// The indices of an element of the line.
  SmallVector<Value> line;
  Value last, place;
  std::array<Value, 2> starts, lengths;
};
} // namespace

Path::Path(const Axis &axis, GenericBuilder &generic, Order order,
           const Merge &merge, AffineExpr index)
    : body(generic.body), order(order), merge(merge), dim(axis.dim) {
  auto narrow = [&](Value number) -> Value {
    return body.createOrFold<arith::IndexCastOp>(body.getI32Type(), number);
  };
  Line values(axis, generic, merge.input.values, merge.count);
  line = values.locate(values.size);
  Value size = narrow(values.size), run = getNumber(merge.run);
  last = create<arith::SubIOp>(size, getNumber(1));
  AffineExpr start = merge.keptRun
                         ? index.floorDiv(merge.keptRun) * (2 * merge.run)
                         : body.getAffineConstantExpr(0);
  starts[0] = narrow(generic.getIndex(start));
  starts[1] = create<arith::AddIOp>(starts[0], run);
  bool isWhole =
      merge.count.isStatic() && merge.count.most % (2 * merge.run) == 0;
  for (auto [first, length] : llvm::zip(starts, lengths)) {
    length = run;
    if (isWhole)
      continue;
    length = create<arith::MinSIOp>(create<arith::SubIOp>(size, first), run);
    length = create<arith::MaxSIOp>(length, getNumber(0));
  }
  place =
      narrow(generic.getIndex(merge.keptRun ? index % merge.keptRun : index));
}

Element Path::load(Tensor tensor, Value index) const {
  SmallVector<Value> indices = line;
  indices[dim] = arith::IndexCastUIOp::create(
      body, body.getIndexType(), create<arith::MinUIOp>(index, last));
  return {tensor::ExtractOp::create(body, tensor.value, indices),
          tensor.element};
}

Value Path::firstLeads(Value inFirst, Value inSecond) const {
  Tensor values = merge.input.values;
  Element first = load(values, create<arith::AddIOp>(starts[0], inFirst));
  Element second = load(values, create<arith::AddIOp>(starts[1], inSecond));
  Value secondLeads = order.isAhead(body, second, first);
  return create<arith::XOrIOp>(secondLeads,
                               createNumber(body, body.getI1Type(), 1));
}

/// Each step tries one bit of the distance from the least split.
Value Path::findSplit(Value least, int64_t range) const {
  Value low =
      create<arith::MaxSIOp>(least, create<arith::SubIOp>(place, lengths[1]));
  Value high = create<arith::MinSIOp>(place, lengths[0]);
  Value zero = arith::ConstantIndexOp::create(body, 0);
  Value steps =
      arith::ConstantIndexOp::create(body, llvm::bit_width(uint64_t(range)));
  Value topBit = getNumber(int64_t(llvm::bit_floor(uint64_t(range))));
  auto loop = scf::ForOp::create(body, zero, steps,
                                 arith::ConstantIndexOp::create(body, 1),
                                 {low, topBit});
  OpBuilder::InsertionGuard guard(body);
  body.setInsertionPointToStart(loop.getBody());
  Value split = loop.getRegionIterArg(0), bit = loop.getRegionIterArg(1);
  Value one = getNumber(1), next = create<arith::AddIOp>(split, bit);
  Value taken = create<arith::SubIOp>(next, one);
  Value leads = firstLeads(taken, create<arith::SubIOp>(place, next));
  Value rises = create<arith::AndIOp>(isLess(taken, high), leads);
  split = arith::SelectOp::create(body, rises, next, split);
  scf::YieldOp::create(body,
                       ValueRange{split, create<arith::ShRUIOp>(bit, one)});
  return loop.getResult(0);
}

std::array<Element, 2> Path::findElement(Value split) const {
  Value others = create<arith::SubIOp>(place, split);
  Value hasFirst = isLess(split, lengths[0]);
  Value hasSecond = isLess(others, lengths[1]);
  Value leads = firstLeads(split, others);
  Value takesFirst = create<arith::AndIOp>(
      hasFirst, arith::SelectOp::create(body, hasSecond, leads, hasFirst));
  Value first = create<arith::AddIOp>(starts[0], split);
  Value second = create<arith::AddIOp>(starts[1], others);
  Value source = arith::SelectOp::create(body, takesFirst, first, second);
  Element value = load(merge.input.values, source);
  // The last runs of a top-k may have too few elements to reach the place.
  if (merge.keptRun && merge.keptRun < 2 * merge.run) {
    Value isReached =
        isLess(place, create<arith::AddIOp>(lengths[0], lengths[1]));
    value.value = arith::SelectOp::create(body, isReached, value.value,
                                          order.createLast(body));
  }
  return {value, load(merge.input.positions, source)};
}

Sorted nn::mergePairs(const Axis &axis, Order order, const Merge &merge) {
  constexpr int64_t kTile = 32;
  // Up to these, the steps that known splits save take less time than their
  // launch: runs are short, or each element has a thread of the GPU.
  constexpr int64_t kShortRun = 256;
  constexpr double kFewElements = 1 << 17;
  Lowering &b = axis.b;
  Type word = b.getI32Type(), wide = merge.keptRun ? word : b.getI64Type();
  AffineExpr index = axis.getLoop();

  Tensor splits;
  if (merge.run > kShortRun && merge.keptRun % kTile == 0 &&
      axis.countLines() * double(merge.kept.usual) > kFewElements) {
    GenericBuilder generic(b, axis.getRank());
    Path path(axis, generic, order, merge, index * kTile);
    Value split = path.findSplit(path.getNumber(0), merge.run);
    splits = {
        generic.finishMap(axis.getSizes(merge.kept.ceilDiv(b, kTile)), split),
        word};
  }

  GenericBuilder generic(b, axis.getRank());
  Path path(axis, generic, order, merge, index);
  Value split =
      splits.value
          ? path.findSplit(
                axis.load(generic, splits, index.floorDiv(kTile)).value,
                kTile - 1)
          : path.findSplit(path.getNumber(0), merge.run);
  auto [value, position] = path.findElement(split);
  std::array elements = {value.value, convert(generic.body, position, wide)};
  for (Value element : elements)
    generic.addResult(
        b.createEmpty(axis.getSizes(merge.kept), element.getType()),
        b.getLoops(axis.getRank()));
  ValueRange results = generic.finish(elements);
  return {{results[0], order.type}, {results[1], wide}};
}
