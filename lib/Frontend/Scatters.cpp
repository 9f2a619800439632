//===- Scatters.cpp - Lowers scatters and folds of segments ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// No two threads write one element, so runs repeat bit for bit. Each *target*,
// a place that may change, looks for its own updates: among all of them if they
// or the targets are few, and else in the sorted indices. Where many places
// change, all are targets. Otherwise the last update of each place is one, and
// `autosched.scatter` stores those in place.
//
//===----------------------------------------------------------------------===//

#include "Axis.h"
#include "Patterns.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;
using arith::CmpIPredicate;

/// The place of an update that is out of range, and a target that none has.
static constexpr int64_t kOutside = -1, kNoTarget = -2;

static Value toIndex(ImplicitLocOpBuilder &body, Element number) {
  return arith::IndexCastOp::create(body, body.getIndexType(), number.value);
}

/// Folds into `start` what `getTerm` gives for the indices from `first` up to
/// `end`, as far as they are below `size`.
static Value foldRange(ImplicitLocOpBuilder &body, Function function,
                       Element start, Element first, Element end, Value size,
                       function_ref<Element(Value)> getTerm) {
  Type wide = body.getI64Type();
  auto cut = [&](Element bound) {
    Value most = body.createOrFold<arith::IndexCastOp>(wide, size);
    Value below =
        arith::MinSIOp::create(body, convert(body, bound, wide), most);
    return toIndex(
        body, {arith::MaxSIOp::create(body, below, createNumber(body, wide, 0)),
               wide});
  };
  Value lower = cut(first), upper = cut(end);
  auto loop = scf::ForOp::create(
      body, lower, upper, arith::ConstantIndexOp::create(body, 1), start.value);
  OpBuilder::InsertionGuard guard(body);
  body.setInsertionPointToStart(loop.getBody());
  Element term = {convert(body, getTerm(loop.getInductionVar()), start.type),
                  start.type};
  scf::YieldOp::create(
      body, apply(body, function,
                  {{loop.getRegionIterArg(0), start.type}, term}, start.type));
  return loop.getResult(0);
}

Value nn::lower(Lowering &b, SegmentsOp op) {
  Type type = op.getType().getElementType();
  if (!isFoldable(op.getFunction(), type))
    return refuse(b, op.getFunction(), type);
  Axis axis(b, b.getResultSizes(op), int64_t(op.getDim()));
  GenericBuilder generic(b, axis.getRank());
  auto readBound = [&](unsigned input) {
    return generic.read(op.getInputs()[input],
                        broadcast(op.getInputType(input),
                                  op.getType().getShape(),
                                  b.getLoops(axis.getRank())));
  };
  Value data = op.getInputs()[0];
  Line line(axis, generic, b.get(data), Extent::get(op.getSymbols()[0]));
  Element start = {createNeutral(generic.body, op.getFunction(), type), type};
  Element first = readBound(1), end = readBound(2);
  return generic.finishMap(
      axis.sizes, foldRange(generic.body, op.getFunction(), start, first, end,
                            line.size, [&](Value at) {
                              return generic.readAt(data, line.locate(at));
                            }));
}

/// Returns the dimension of the input of `view` that its `dim` runs along.
static std::optional<int64_t> findSourceDim(ViewOp view, int64_t dim) {
  return view.getMap().getResultPosition(
      getAffineDimExpr(dim, view.getContext()));
}

/// Whether `value` may differ along `dim`, which may lie before its first.
static bool variesAlong(Value value, int64_t dim) {
  if (dim < 0 || cast<ShapedType>(value.getType()).getDimSize(dim) == 1)
    return false;
  auto view = value.getDefiningOp<ViewOp>();
  if (!isBroadcast(view))
    return true;
  std::optional<int64_t> source = findSourceDim(view, dim);
  return source && variesAlong(view.getInputs()[0], *source);
}

/// Whether `index` is sure not to repeat along `dim`: it counts up from some
/// number, or gives the order of a sort.
static bool isDistinct(Value index, int64_t dim, unsigned depth = 0) {
  Operation *op = index.getDefiningOp();
  if (!variesAlong(index, dim) || depth >= kMaxDepth)
    return false;
  if (auto sort = dyn_cast_if_present<SortOp>(op))
    return index == sort.getPosition() && int64_t(sort.getDim()) == dim;
  if (auto count = dyn_cast_if_present<nn::IndexOp>(op))
    return count.getMap().getResult(0) ==
           getAffineDimExpr(dim, op->getContext());
  if (auto view = dyn_cast_if_present<ViewOp>(op); isBroadcast(view))
    return isDistinct(view.getInputs()[0], *findSourceDim(view, dim),
                      depth + 1);
  auto sum = dyn_cast_if_present<MapOp>(op);
  if (!sum || sum.getFunction() != Function::Add)
    return false;
  auto getDim = [&](unsigned input) {
    return dim + sum.getInputType(input).getRank() - sum.getType().getRank();
  };
  return llvm::any_of(llvm::seq(2U), [&](unsigned input) {
    return isDistinct(sum.getInputs()[input], getDim(input), depth + 1) &&
           !variesAlong(sum.getInputs()[1 - input], getDim(1 - input));
  });
}

namespace {
class Scatterer {
public:
  Scatterer(Lowering &b, nn::ScatterOp op);

  Value lower();

private:
  /// Without `marksOutside`, an index out of range stays as it is.
  Tensor createPlaces(bool marksOutside) const;
  /// Whether comparing every update with every target is no more than linear,
  /// or takes no longer than the launches of a sort.
  bool comparesAll(const Axis &over, Extent targets) const {
    constexpr int64_t kFew = 32;
    return std::min(targets.most, count.most) <= kFew ||
           over.countLines() * double(targets.most) * double(count.most) <=
               kTermsOfALaunch;
  }
  const Sorted &getSorted();

  /// Returns the places, with `kNoTarget` for all but the last of equal ones.
  Tensor dropRepeats();
  /// Folds into `start` the updates for each of `targets`, or without those for
  /// each place.
  Value fold(Tensor start, std::optional<Tensor> targets, Extent along);
  Value store(Value values, Tensor targets, bool checked) const;

  Lowering &b;
  mutable nn::ScatterOp op;
  Tensor dest;
  /// Of the tensor; of the indices, without the dimensions that repeat them;
  /// and of those as an op on the tensor reads them.
  Axis axis, indexAxis, spreadAxis;
  /// The places and the updates of a line.
  Extent extent, count;
  Type word;
  Tensor places;
  std::optional<Sorted> sorted;
};
} // namespace

Scatterer::Scatterer(Lowering &b, nn::ScatterOp op)
    : b(b), op(op), dest(b.get(op.getInputs()[0])),
      axis(b, b.getResultSizes(op), int64_t(op.getDim())), indexAxis(b, {}, 0),
      spreadAxis(b, {}, 0), extent(Extent::get(axis.sizes[axis.dim])),
      count(Extent::get(op.getSymbols()[0])), word(b.getI32Type()) {
  for (auto [dim, size] : llvm::enumerate(axis.sizes)) {
    if (int64_t(dim) == axis.dim)
      spreadAxis.dim = indexAxis.dim = indexAxis.getRank();
    else if (!variesAlong(op.getInputs()[1], int64_t(dim)))
      continue;
    indexAxis.loops.push_back(b.getAffineDimExpr(indexAxis.getRank()));
    indexAxis.sizes.push_back(size);
    spreadAxis.loops.push_back(axis.loops[dim]);
  }
  spreadAxis.sizes = indexAxis.sizes;
}

Tensor Scatterer::createPlaces(bool marksOutside) const {
  GenericBuilder generic(b, indexAxis.getRank());
  ImplicitLocOpBuilder &body = generic.body;
  Position position(axis.getRank(), b.getAffineConstantExpr(0));
  for (auto [own, loop] : llvm::zip(indexAxis.loops, spreadAxis.loops))
    position[cast<AffineDimExpr>(loop).getPosition()] = own;
  Type wide = b.getI64Type();
  Value index = convert(body, generic.read(op.getInputs()[1], position), wide);
  if (op.getWrap())
    index = wrapIndex(body, index, extent.size);
  if (marksOutside) {
    Value inside = bringInRange(body, {index, wide}, extent.size,
                                /*wraps=*/false, op.getChecked());
    index = arith::SelectOp::create(
        body, arith::CmpIOp::create(body, CmpIPredicate::eq, inside, index),
        convert(body, {index, wide}, word), createNumber(body, word, kOutside));
  }
  return {generic.finishMap(indexAxis.getSizes(count), index), index.getType()};
}

const Sorted &Scatterer::getSorted() {
  if (!sorted)
    sorted = sort(indexAxis, places, count, count, /*descending=*/false);
  return *sorted;
}

Tensor Scatterer::dropRepeats() {
  GenericBuilder generic(b, indexAxis.getRank());
  ImplicitLocOpBuilder &body = generic.body;
  Element place = indexAxis.load(generic, places);
  Value last;
  if (comparesAll(indexAxis, count)) {
    GenericBuilder all(b, indexAxis.getRank() + 1);
    Value own = indexAxis.load(all, places).value;
    Value other = indexAxis.load(all, places, indexAxis.getTermLoop()).value;
    Value isSame =
        arith::CmpIOp::create(all.body, CmpIPredicate::eq, own, other);
    Value position = arith::IndexCastOp::create(
        all.body, word, all.getIndex(indexAxis.getTermLoop()));
    Value term = arith::SelectOp::create(all.body, isSame, position,
                                         createNumber(all.body, word, 0));
    Value latest = arith::MaxSIOp::create(
        all.body, indexAxis.addResult(all, count, createNumber(b, word, 0)),
        term);
    last = toIndex(body,
                   indexAxis.load(generic, {all.finish(latest).front(), word}));
  } else {
    Value end =
        search(body, Line(indexAxis, generic, getSorted().values, count), count,
               place, /*right=*/true);
    Line order(indexAxis, generic, getSorted().positions, count);
    last =
        toIndex(body, order[arith::SubIOp::create(
                          body, end, arith::ConstantIndexOp::create(body, 1))]);
  }
  Value isLast = arith::CmpIOp::create(body, CmpIPredicate::eq, last,
                                       generic.getIndex(indexAxis.getLoop()));
  Value target = arith::SelectOp::create(body, isLast, place.value,
                                         createNumber(body, word, kNoTarget));
  return {generic.finishMap(indexAxis.getSizes(count), target), word};
}

Value Scatterer::fold(Tensor start, std::optional<Tensor> targets,
                      Extent along) {
  Function function = *op.getFunction();
  Value updates = op.getInputs()[2];
  Type type = dest.element;
  if (isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32)
    type = b.getF32Type();
  auto getTarget = [&](const Axis &over, GenericBuilder &generic) -> Element {
    if (targets)
      return over.load(generic, *targets);
    return {arith::IndexCastOp::create(generic.body, word,
                                       generic.getIndex(over.getLoop())),
            word};
  };

  GenericBuilder generic(b, axis.getRank());
  ImplicitLocOpBuilder &body = generic.body;
  Element first = {convert(body, axis.load(generic, start), type), type};
  Value folded;
  if (comparesAll(axis, along)) {
    GenericBuilder all(b, axis.getRank() + 1);
    Value update = convert(
        all.body, axis.load(all, b.get(updates), axis.getTermLoop()), type);
    Value place = spreadAxis.load(all, places, axis.getTermLoop()).value;
    Value isSame = arith::CmpIOp::create(all.body, CmpIPredicate::eq, place,
                                         getTarget(spreadAxis, all).value);
    Value term = arith::SelectOp::create(
        all.body, isSame, update, createNeutral(all.body, function, type));
    Value soFar = axis.addResult(all, along, createNeutral(b, function, type));
    Value next = apply(all.body, function, {{soFar, type}, {term, type}}, type);
    folded = apply(
        body, function,
        {first, axis.load(generic, {all.finish(next).front(), type})}, type);
  } else {
    GenericBuilder bounds(b, indexAxis.getRank());
    Line line(indexAxis, bounds, getSorted().values, count);
    Element target = getTarget(indexAxis, bounds);
    SmallVector<Value> sides;
    for (bool right : {false, true}) {
      sides.push_back(arith::IndexCastOp::create(
          bounds.body, word, search(bounds.body, line, count, target, right)));
      bounds.addResult(b.createEmpty(indexAxis.getSizes(along), word),
                       indexAxis.loops);
    }
    ValueRange range = bounds.finish(sides);
    Line order(spreadAxis, generic, getSorted().positions, count);
    Line terms(axis, generic, b.get(updates), count);
    Element lower = spreadAxis.load(generic, {range[0], word});
    Element upper = spreadAxis.load(generic, {range[1], word});
    folded = foldRange(body, function, first, lower, upper, order.size,
                       [&](Value at) {
                         return generic.readAt(
                             updates, terms.locate(toIndex(body, order[at])));
                       });
  }
  return generic.finishMap(axis.getSizes(along),
                           convert(body, {folded, type}, dest.element));
}

Value Scatterer::store(Value values, Tensor targets, bool checked) const {
  Position place = b.getLoops(axis.getRank());
  place[axis.dim] = b.getAffineSymbolExpr(0);
  auto map = AffineMap::get(axis.getRank(), 1, place, b.getContext());
  auto indexMap =
      AffineMap::get(axis.getRank(), 0, spreadAxis.loops, b.getContext());
  return autosched::ScatterOp::create(b, b.getLoc(), values, dest.value, map,
                                      targets.value, indexMap, checked);
}

Value Scatterer::lower() {
  Value updates = b.get(op.getInputs()[2]).value;
  // Indices that count up wrap onto each other only if they are too many.
  bool hasNoRepeats =
      count.most == 1 ||
      (isDistinct(op.getInputs()[1], axis.dim) &&
       (!op.getWrap() || (extent.isStatic() && count.most <= extent.most)));
  if (!op.getFunction() && hasNoRepeats)
    return store(updates, createPlaces(/*marksOutside=*/false),
                 op.getChecked());

  // Layers share their indices, which each may broadcast in its own way.
  Value source = op.getInputs()[1];
  while (isBroadcast(source.getDefiningOp<ViewOp>()))
    source = source.getDefiningOp()->getOperand(0);
  bool isOneLine =
      indexAxis.getRank() == 1 && variesAlong(op.getInputs()[1], axis.dim);
  auto create = [&] { return createPlaces(/*marksOutside=*/true); };
  places = isOneLine ? b.checkOnce(source, extent.size,
                                   2 * op.getWrap() + op.getChecked(), create)
                     : create();
  if (op.getFunction() && 4 * count.usual >= extent.usual)
    return fold(dest, std::nullopt, extent);
  Tensor targets = hasNoRepeats ? places : dropRepeats();
  if (op.getFunction()) {
    GenericBuilder generic(b, axis.getRank());
    Line line(axis, generic, dest, extent);
    Value old =
        line[toIndex(generic.body, spreadAxis.load(generic, places))].value;
    updates = fold({generic.finishMap(axis.getSizes(count), old), dest.element},
                   targets, count);
  }
  return store(updates, targets, /*checked=*/false);
}

Value nn::lower(Lowering &b, nn::ScatterOp op) {
  Type type = op.getType().getElementType();
  if (op.getFunction() && !isFoldable(*op.getFunction(), type))
    return refuse(b, *op.getFunction(), type);
  return Scatterer(b, op).lower();
}
