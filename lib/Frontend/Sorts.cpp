//===- Sorts.cpp - Lowers sorts and searches ------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A merge sort, in which each pass joins sorted *runs*. No thread waits for
// another or shares a place with it. A top-k keeps only k elements of each run.
//
// A pass joins two runs by their *merge path*: a bisection finds how many of
// the elements before a place come from the first. One map does that for every
// 32nd place, so that each of the others takes five steps, however long the
// runs are.
//
// The first pass, and any that has less work than a launch, joins many runs by
// two reductions over them. The first gives each element its rank, by a
// bisection in each run. Ranks rise within a run, so the second finds by
// bisection again which element belongs in each place.
//
//===----------------------------------------------------------------------===//

#include "Merge.h"
#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cmath>

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;
using arith::CmpIPredicate;

namespace {
class Sorter : Order {
public:
  Sorter(const Axis &axis, Order order) : Order(order), axis(axis), b(axis.b) {}

  Sorted sort(Tensor input, Extent count, Extent kept) const;

private:
  Sorted sortBestBlocks(Tensor input, Extent count, Extent kept,
                        int64_t block) const;
  int64_t chooseWays(Extent count, int64_t run) const;
  Sorted runPass(const Merge &merge) const {
    return merge.run > 1 && merge.ways.most <= 2
               ? mergePairs(axis, *this, merge)
               : arrange(merge, findRanks(merge));
  }
  Tensor findRanks(const Merge &merge) const;
  Sorted arrange(const Merge &merge, Tensor ranks) const;

  /// Returns where the run of the terms' loop starts, for a result that comes
  /// in groups of `size`.
  AffineExpr getStart(const Merge &merge, int64_t size) const;
  /// Returns the first index in the run from `start` that is not `isBefore`.
  Value searchRun(ImplicitLocOpBuilder &body, const Merge &merge, Value start,
                  Value size, function_ref<Value(Value)> isBefore) const;
  Tensor pad(const Merge &merge, Tensor tensor, Value fill) const {
    return merge.keptRun ? axis.pad(tensor, merge.count, merge.ways.most, fill)
                         : tensor;
  }

  const Axis &axis;
  Lowering &b;
};
} // namespace

AffineExpr Sorter::getStart(const Merge &merge, int64_t size) const {
  AffineExpr start = axis.getTermLoop() * merge.run;
  if (!merge.keptRun)
    return start;
  return axis.getLoop().floorDiv(size) * (merge.ways.most * merge.run) + start;
}

Value Sorter::searchRun(ImplicitLocOpBuilder &body, const Merge &merge,
                        Value start, Value size,
                        function_ref<Value(Value)> isBefore) const {
  Value length = arith::MaxSIOp::create(
      body,
      arith::MinSIOp::create(body, arith::SubIOp::create(body, size, start),
                             arith::ConstantIndexOp::create(body, merge.run)),
      arith::ConstantIndexOp::create(body, 0));
  // A dynamic line may be far shorter than a run.
  Extent longest = merge.count.usual < merge.run
                       ? merge.count
                       : Extent::get(b.getIndexAttr(merge.run));
  return bisect(body, start, arith::AddIOp::create(body, start, length),
                longest, isBefore);
}

/// Counts for each element those of its group that go before it.
Tensor Sorter::findRanks(const Merge &merge) const {
  Type word = b.getI32Type();
  GenericBuilder generic(b, axis.getRank() + 1);
  ImplicitLocOpBuilder &body = generic.body;
  Element own = axis.load(generic, merge.input.values);
  Value ownIndex =
      arith::IndexCastOp::create(body, word, generic.getIndex(axis.getLoop()));
  auto goesBefore = [&](Element other, Value index) -> Value {
    Value isEarlier = arith::CmpIOp::create(
        body, CmpIPredicate::slt, arith::IndexCastOp::create(body, word, index),
        ownIndex);
    Value isNotBehind =
        arith::XOrIOp::create(body, isAhead(body, own, other),
                              createNumber(body, body.getI1Type(), 1));
    return arith::SelectOp::create(body, isEarlier, isNotBehind,
                                   isAhead(body, other, own));
  };

  AffineExpr first = getStart(merge, merge.ways.most * merge.run);
  Value start = generic.getIndex(first), count;
  if (merge.run == 1) {
    Element other = axis.load(
        generic, pad(merge, merge.input.values, createLast(b)), first);
    count = arith::ExtUIOp::create(body, word, goesBefore(other, start));
  } else {
    Line values(axis, generic, merge.input.values, merge.count);
    Value end = searchRun(body, merge, start, values.size, [&](Value index) {
      return goesBefore(values[index], index);
    });
    count = arith::IndexCastOp::create(body, word,
                                       arith::SubIOp::create(body, end, start));
  }
  axis.addTerms(generic, merge.ways);
  Value soFar = axis.addResult(generic, merge.count, createNumber(b, word, 0));
  Value sum = arith::AddIOp::create(body, soFar, count);
  return {generic.finish(sum).front(), word};
}

/// Looks in each run for the element whose rank is that of the result's.
Sorted Sorter::arrange(const Merge &merge, Tensor ranks) const {
  Type word = ranks.element, wide = merge.keptRun ? word : b.getI64Type();
  GenericBuilder generic(b, axis.getRank() + 1);
  ImplicitLocOpBuilder &body = generic.body;
  Value wanted = arith::IndexCastOp::create(
      body, word,
      generic.getIndex(merge.keptRun ? axis.getLoop() % merge.keptRun
                                     : axis.getLoop()));
  auto compare = [&](CmpIPredicate predicate, Value x, Value y) -> Value {
    return arith::CmpIOp::create(body, predicate, x, y);
  };

  AffineExpr first = getStart(merge, merge.keptRun);
  Value start = generic.getIndex(first), isFound, value, position;
  if (merge.run == 1) {
    Tensor padded = pad(merge, ranks, createNumber(b, word, -1));
    isFound = compare(CmpIPredicate::eq,
                      axis.load(generic, padded, first).value, wanted);
    value =
        axis.load(generic, pad(merge, merge.input.values, createLast(b)), first)
            .value;
    position = arith::IndexCastOp::create(body, wide, start);
  } else {
    Line line(axis, generic, ranks, merge.count);
    Value index = searchRun(body, merge, start, line.size, [&](Value at) {
      return compare(CmpIPredicate::slt, line[at].value, wanted);
    });
    Value end = arith::MinSIOp::create(body, line.size,
                                       generic.getIndex(first + merge.run));
    Value isInside = compare(CmpIPredicate::slt, index, end);
    isFound = arith::AndIOp::create(
        body, isInside, compare(CmpIPredicate::eq, line[index].value, wanted));
    value = Line(axis, generic, merge.input.values, merge.count)[index].value;
    position = convert(
        body, Line(axis, generic, merge.input.positions, merge.count)[index],
        wide);
  }
  value = arith::SelectOp::create(body, isFound, value, createLast(body));
  position = arith::SelectOp::create(body, isFound, position,
                                     createNumber(body, wide, 0));
  axis.addTerms(generic, merge.ways);
  // A run that lacks elements ends in the last value, and so sorts no other
  // element differently.
  Value chosen =
      choose(body, axis.addResult(generic, merge.kept, createLast(b)), value);
  Value place = arith::OrIOp::create(
      body, axis.addResult(generic, merge.kept, createNumber(b, wide, 0)),
      position);
  ValueRange results = generic.finish({chosen, place});
  return {{results[0], type}, {results[1], wide}};
}

/// As many as cost the time of a launch, since more passes would be no faster.
int64_t Sorter::chooseWays(Extent count, int64_t run) const {
  // Only a line that is longer than usual has more than one run left, and few
  // passes should wait for that.
  constexpr int64_t kSpareWays = 64, kMostDynamicWays = 256;
  if (run > 1 && count.usual <= run)
    return kSpareWays;
  // A step of a bisection takes as long as several plain terms. Fewer ways are
  // not worth their two launches.
  constexpr int64_t kTermsOfAStep = 4, kLeastWays = 8, kFirstWays = 32;
  double terms = run == 1 ? 1 : kTermsOfAStep * llvm::bit_width(uint64_t(run));
  auto affordable = int64_t(kTermsOfALaunch /
                            (axis.countLines() * double(count.usual) * terms));
  if (run > 1 && affordable < kLeastWays)
    return 2;
  int64_t ways = run == 1 ? std::max(affordable, kFirstWays) : affordable;
  if (!count.isStatic())
    ways = std::min(ways, kMostDynamicWays);
  // Blocks of a power of 2 are loaded as vectors.
  return run == 1 && ways < count.most
             ? int64_t(llvm::bit_floor(uint64_t(ways)))
             : ways;
}

/// The first k elements lie in the k blocks whose own first ones are the first.
/// So one pass over the input leaves two small sorts.
Sorted Sorter::sortBestBlocks(Tensor input, Extent count, Extent kept,
                              int64_t block) const {
  Type wide = b.getI64Type();
  Extent blocks = count.ceilDiv(b, block), candidates = kept.times(b, block);
  GenericBuilder fold(b, axis.getRank() + 1);
  Element term = axis.load(fold, axis.pad(input, count, block, createLast(b)),
                           axis.getLoop() * block + axis.getTermLoop());
  axis.addTerms(fold, Extent::get(b.getIndexAttr(block)));
  Value first = choose(fold.body, axis.addResult(fold, blocks, createLast(b)),
                       term.value);
  Tensor best =
      sort({fold.finish(first).front(), type}, blocks, kept).positions;
  // In the order of the input, they keep the sort stable.
  best =
      Sorter(axis, {wide, /*descending=*/false}).sort(best, kept, kept).values;

  GenericBuilder gather(b, axis.getRank());
  auto getPosition = [&](GenericBuilder &generic, Value candidate) -> Value {
    ImplicitLocOpBuilder &body = generic.body;
    Value size = arith::ConstantIndexOp::create(body, block);
    Element number = Line(axis, generic, best,
                          kept)[arith::DivUIOp::create(body, candidate, size)];
    Value start = arith::MulIOp::create(
        body, arith::IndexCastOp::create(body, b.getIndexType(), number.value),
        size);
    return arith::AddIOp::create(body, start,
                                 arith::RemUIOp::create(body, candidate, size));
  };
  Line line(axis, gather, input, count);
  Value position = getPosition(gather, gather.getIndex(axis.getLoop()));
  Value isInside = arith::CmpIOp::create(gather.body, CmpIPredicate::slt,
                                         position, line.size);
  Value element = line[position].value;
  element = arith::SelectOp::create(gather.body, isInside, element,
                                    createLast(gather.body));
  Sorted sorted =
      sort({gather.finishMap(axis.getSizes(candidates), element), type},
           candidates, kept);

  GenericBuilder back(b, axis.getRank());
  Value candidate = axis.load(back, sorted.positions).value;
  position = getPosition(
      back, arith::IndexCastOp::create(back.body, b.getIndexType(), candidate));
  position = arith::IndexCastOp::create(back.body, wide, position);
  return {sorted.values, {back.finishMap(axis.getSizes(kept), position), wide}};
}

Sorted Sorter::sort(Tensor input, Extent count, Extent kept) const {
  // With fewer, the further launches take longer than they save.
  constexpr double kManyElements = 1 << 19;
  constexpr int64_t kLeastBlock = 16;
  auto block = int64_t(
      llvm::bit_floor(uint64_t(std::sqrt(2 * count.usual / kept.usual))));
  if (count.isStatic() && kept.isStatic() && block >= kLeastBlock &&
      axis.countLines() * double(count.usual) > kManyElements)
    return sortBestBlocks(input, count, kept, block);

  Merge merge{{input, {}}, count, 1, {}, kept, 0};
  while (true) {
    int64_t ways = chooseWays(merge.count, merge.run), span = ways * merge.run;
    if (merge.count.most <= span)
      break;
    merge.ways = Extent::get(b.getIndexAttr(ways));
    // Only the input, which needs no positions, has runs of one element.
    merge.keptRun = std::clamp<int64_t>(kept.most, 2, span);
    merge.kept = merge.keptRun == span
                     ? merge.count
                     : merge.count.ceilDiv(b, span).times(b, merge.keptRun);
    merge.input = runPass(merge);
    merge.count = merge.kept;
    merge.run = merge.keptRun;
  }
  merge.ways = merge.count.ceilDiv(b, merge.run);
  merge.kept = kept;
  merge.keptRun = 0;
  return runPass(merge);
}

Sorted nn::sort(const Axis &axis, Tensor input, Extent count, Extent kept,
                bool descending) {
  return Sorter(axis, {input.element, descending}).sort(input, count, kept);
}

Results nn::lower(Lowering &b, SortOp op) {
  Axis axis(b, b.getResultSizes(op), int64_t(op.getDim()));
  auto [values, positions] =
      sort(axis, b.get(op.getInputs()[0]), Extent::get(op.getSymbols()[0]),
           Extent::get(axis.sizes[axis.dim]), op.getDescending());
  return {values.value, positions.value};
}

Value nn::lower(Lowering &b, SearchOp op) {
  Axis axis(b, b.getResultSizes(op), op.getType().getRank() - 1);
  Extent count = Extent::get(op.getSymbols()[0]);
  GenericBuilder generic(b, axis.getRank());
  Line row(axis, generic, b.get(op.getInputs()[0]), count);
  Value index =
      search(generic.body, row, count,
             axis.load(generic, b.get(op.getInputs()[1])), op.getRight());
  return generic.finishMap(
      axis.sizes,
      arith::IndexCastOp::create(generic.body, b.getI64Type(), index));
}
