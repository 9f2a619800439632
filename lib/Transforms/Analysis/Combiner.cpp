//===- Combiner.cpp - How partial results are folded ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Combiner.h"

#include "Preconditions.h"
#include "Shapes.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/ArgExtreme.h"
#include "autosched/Transforms/Analysis.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using arith::CmpFPredicate;
using arith::CmpIPredicate;
using linalg::LinalgOp;

/// On the `arith.select` of a position that ascends with the iterations, from
/// an initial value that is not positive.
static constexpr StringLiteral kPositionAttrName = "autosched.position";

static ValueRange getAccumulators(LinalgOp op) {
  return op.getBlock()->getArguments().take_back(op.getNumDpsInits());
}

static Operation *getUpdate(LinalgOp op, unsigned result) {
  return op.getBlock()->getTerminator()->getOperand(result).getDefiningOp();
}

static Value getStart(LinalgOp op, unsigned result) {
  Value init = op.getDpsInits()[result];
  auto fill = init.getDefiningOp<linalg::FillOp>();
  return fill ? fill.value() : init;
}

static bool hasAscendingPosition(LinalgOp op, ArgExtreme &found) {
  if (found.keepPosition->hasAttr(kPositionAttrName))
    return true;
  Operation *cast = found.keepPosition.getTrueValue().getDefiningOp();
  if (!isa_and_present<arith::IndexCastOp, arith::IndexCastUIOp>(cast))
    return false;
  auto index = cast->getOperand(0).getDefiningOp<linalg::IndexOp>();
  LoopList loops = getLoopRoles(op).sequential;
  if (!index || loops.size() != 1 || loops.front() != index.getDim() ||
      !llvm::isIntN(
          cast->getResult(0).getType().getIntOrFloatBitWidth(),
          ShapedType::isDynamic(op.getStaticLoopRanges()[loops.front()])
              ? kMaxDynamicElements
              : op.getStaticLoopRanges()[loops.front()]))
    return false;
  // These replace an initial NaN, but the position would not follow.
  if (APFloat best(0.0);
      isa<arith::MaxNumFOp, arith::MinNumFOp>(found.keepValue) &&
      (!matchPattern(getStart(op, 1 - found.position),
                     m_ConstantFloat(&best)) ||
       best.isNaN()))
    return false;
  APInt start;
  return matchPattern(getStart(op, found.position), m_ConstantInt(&start)) &&
         start.isNonPositive();
}

void Combiner::markPosition(LinalgOp op) {
  std::optional<ArgExtreme> found = matchArgExtreme(op);
  if (found && hasAscendingPosition(op, *found))
    found->keepPosition->setAttr(kPositionAttrName,
                                 UnitAttr::get(op.getContext()));
}

/// Returns the value that all others beat, or equal.
static TypedAttr getLeastExtreme(Type type, bool seeksLargest,
                                 bool isUnsigned) {
  if (auto floats = dyn_cast<FloatType>(type)) {
    const llvm::fltSemantics &semantics = floats.getFloatSemantics();
    return FloatAttr::get(type,
                          APFloat::semanticsHasInf(semantics)
                              ? APFloat::getInf(semantics, seeksLargest)
                              : APFloat::getLargest(semantics, seeksLargest));
  }
  unsigned bits = type.getIntOrFloatBitWidth();
  APInt least =
      isUnsigned ? APInt::getMinValue(bits) : APInt::getSignedMinValue(bits);
  return IntegerAttr::get(type, seeksLargest ? least : ~least);
}

static TypedAttr getNeutral(Operation *update) {
  // Upstream's answers lose a zero's sign, and assume that there are
  // infinities.
  auto type = dyn_cast<FloatType>(update->getResult(0).getType());
  if (!type || isa<arith::MulFOp>(update))
    return *arith::getNeutralElement(update);
  const llvm::fltSemantics &semantics = type.getFloatSemantics();
  if (isa<arith::AddFOp>(update))
    return FloatAttr::get(type, APFloat::getZero(semantics, /*Negative=*/true));
  if (isa<arith::MaxNumFOp, arith::MinNumFOp>(update) &&
      APFloat::semanticsHasNaN(semantics))
    return FloatAttr::get(type, APFloat::getNaN(semantics));
  return getLeastExtreme(type, isa<arith::MaximumFOp, arith::MaxNumFOp>(update),
                         /*isUnsigned=*/false);
}

llvm::Expected<Combiner> Combiner::match(LinalgOp op) {
  Combiner combiner;
  if (op.getBlock()->getNumArguments() != op->getNumOperands())
    return refuse("the op does not accumulate");
  // Whether the order can change the result: by rounding, or after a NaN.
  bool isExact = true;
  std::optional<ArgExtreme> found = matchArgExtreme(op);
  if (found && hasAscendingPosition(op, *found)) {
    combiner.position = found->position;
    combiner.seeksLargest = found->seeksLargest;
    combiner.isUnsigned = found->isUnsigned;
    combiner.operations.resize(2);
    if (!isa<arith::SelectOp>(found->keepValue))
      combiner.operations[1 - found->position] = found->keepValue->getName();
    combiner.neutrals.assign(2, getLeastExtreme(found->term.getType(),
                                                found->seeksLargest,
                                                found->isUnsigned));
    combiner.neutrals[found->position] =
        getLeastExtreme(found->keepPosition.getType(), /*seeksLargest=*/false,
                        /*isUnsigned=*/false);
    combiner.nanWins = found->nan == ArgExtreme::Nan::Wins;
    // Where reordering is allowed, `--autosched-prepare` puts this right.
    isExact = found->nan != ArgExtreme::Nan::Stops;
  } else {
    for (auto [result, accumulator] : llvm::enumerate(getAccumulators(op))) {
      Operation *update = getUpdate(op, result);
      if (!accumulator.hasOneUse() || *accumulator.user_begin() != update ||
          !update->hasOneUse() || !accumulator.getType().isIntOrFloat() ||
          !isa<arith::AddFOp, arith::MulFOp, arith::MaximumFOp,
               arith::MinimumFOp, arith::MaxNumFOp, arith::MinNumFOp,
               arith::AddIOp, arith::MulIOp, arith::AndIOp, arith::OrIOp,
               arith::XOrIOp, arith::MaxSIOp, arith::MinSIOp, arith::MaxUIOp,
               arith::MinUIOp>(update) ||
          llvm::all_of(update->getOperands(), [&](Value operand) {
            return llvm::is_contained(getAccumulators(op), operand);
          }))
        return refuse("the op must accumulate each result by one associative "
                      "operation, or be an argmax");
      combiner.operations.push_back(update->getName());
      combiner.neutrals.push_back(getNeutral(update));
      isExact &= !isa<arith::AddFOp, arith::MulFOp>(update);
    }
  }
  if (!isExact && !getNumerics(op).getReorder())
    return refuse("the numerics forbid reordering a reduction");
  return combiner;
}

llvm::Error autosched::checkRegroupable(LinalgOp op) {
  return Combiner::match(op).takeError();
}

void Combiner::mask(OpBuilder &builder, LinalgOp op, Value mask) {
  Combiner combiner = llvm::cantFail(match(op));
  auto maskTerm = [&](Value term, unsigned result,
                      ArrayRef<Operation *> users) {
    builder.setInsertionPoint(
        *llvm::min_element(users, [](Operation *a, Operation *b) {
          return a->isBeforeInBlock(b);
        }));
    Value neutral = arith::ConstantOp::create(builder, op.getLoc(),
                                              combiner.neutrals[result]);
    Value masked =
        arith::SelectOp::create(builder, op.getLoc(), mask, term, neutral);
    for (Operation *user : users)
      user->replaceUsesOfWith(term, masked);
  };
  if (combiner.position) {
    ArgExtreme found = *matchArgExtreme(op);
    return maskTerm(found.term, 1 - found.position, found.termUsers);
  }
  for (auto [result, accumulator] : llvm::enumerate(getAccumulators(op))) {
    Operation *update = getUpdate(op, result);
    maskTerm(update->getOperand(update->getOperand(0) == accumulator), result,
             update);
  }
}

SmallVector<Value> Combiner::fold(OpBuilder &builder, Location loc,
                                  ValueRange sums, ValueRange terms) const {
  ImplicitLocOpBuilder b(loc, builder);
  Value takesTerm;
  if (position) {
    Value term = terms[1 - *position], best = sums[1 - *position];
    auto [high, low] =
        seeksLargest ? std::pair(term, best) : std::pair(best, term);
    Value beats, ties;
    if (term.getType().isInteger()) {
      beats = arith::CmpIOp::create(
          b, isUnsigned ? CmpIPredicate::ugt : CmpIPredicate::sgt, high, low);
      ties = arith::CmpIOp::create(b, CmpIPredicate::eq, high, low);
    } else {
      beats = arith::CmpFOp::create(
          b, nanWins ? CmpFPredicate::UGT : CmpFPredicate::OGT, high, low);
      ties = arith::CmpFOp::create(b, CmpFPredicate::OEQ, high, low);
    }
    if (nanWins) {
      // Nothing beats a NaN, and only another ties with it.
      Value isNumber = arith::CmpFOp::create(b, CmpFPredicate::ORD, best, best);
      Value isNan = arith::CmpFOp::create(b, CmpFPredicate::UNO, term, term);
      beats = arith::AndIOp::create(b, beats, isNumber);
      ties = arith::OrIOp::create(b, ties, isNan);
    }
    Value isEarlier = arith::CmpIOp::create(b, CmpIPredicate::slt,
                                            terms[*position], sums[*position]);
    takesTerm = arith::OrIOp::create(b, beats,
                                     arith::AndIOp::create(b, ties, isEarlier));
  }
  SmallVector<Value> results;
  for (auto [name, sum, term] : llvm::zip_equal(operations, sums, terms))
    results.push_back(
        name ? builder
                   .create(loc, name->getIdentifier(), {sum, term},
                           sum.getType())
                   ->getResult(0)
             : arith::SelectOp::create(b, takesTerm, term, sum).getResult());
  return results;
}

linalg::GenericOp Combiner::createFold(OpBuilder &builder, Location loc,
                                       ValueRange parts,
                                       ValueRange inits) const {
  unsigned rank = getShape(inits.front()).size();
  unsigned loops = getShape(parts.front()).size();
  SmallVector<AffineExpr> indices = getDims(builder.getContext(), loops);
  std::rotate(indices.begin(), indices.begin() + rank, indices.end());
  auto partMap = AffineMap::get(loops, 0, indices, builder.getContext());
  SmallVector<AffineMap> maps(parts.size(), partMap);
  maps.append(inits.size(), partMap.getSliceMap(loops - rank, rank));
  SmallVector<utils::IteratorType> iterators(rank,
                                             utils::IteratorType::parallel);
  iterators.resize(loops, utils::IteratorType::reduction);
  return linalg::GenericOp::create(
      builder, loc, inits.getTypes(), parts, inits, maps, iterators,
      [&](OpBuilder &nested, Location, ValueRange arguments) {
        linalg::YieldOp::create(nested, loc,
                                fold(nested, loc,
                                     arguments.drop_front(parts.size()),
                                     arguments.take_front(parts.size())));
      });
}

ValueRange Combiner::createReduce(OpBuilder &builder, Location loc,
                                  ValueRange tiles, int64_t group) const {
  auto reduce = ReduceOp::create(builder, loc, tiles, 0, group);
  OpBuilder nested = OpBuilder::atBlockBegin(reduce.getBody());
  ValueRange arguments = reduce.getBody()->getArguments();
  YieldOp::create(nested, loc,
                  fold(nested, loc, arguments.take_front(tiles.size()),
                       arguments.drop_front(tiles.size())));
  return reduce.getResults();
}
