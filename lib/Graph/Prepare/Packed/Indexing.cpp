//===- Indexing.cpp - The indices of a formula ----------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Indexing.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

#include <numeric>

using namespace mlir;
using namespace autosched;
using enum Term::Kind;

/// The values of loops that may be derived apart, in all.
static constexpr int64_t kMaxCases = 64;

/// Returns what `expr` gains from the first step of `loop`, and its value
/// before that.
static std::pair<int64_t, int64_t> getSlope(AffineExpr expr, unsigned loop,
                                            unsigned rank) {
  AffineMap map = AffineMap::get(rank, 0, expr);
  SmallVector<int64_t> point(rank);
  int64_t origin = map.compose(point).front();
  point[loop] = 1;
  return {map.compose(point).front() - origin, origin};
}

AffineExpr Indexing::simplify(AffineExpr expr) {
  expr = simplifyMap(AffineMap::get(loops.size(), 0, expr), loops).getResult(0);
  expr.walk([&](AffineExpr part) {
    auto division = dyn_cast<AffineBinaryOpExpr>(part);
    if (request || (part.getKind() != AffineExprKind::Mod &&
                    part.getKind() != AffineExprKind::FloorDiv))
      return;
    int64_t divisor = cast<AffineConstantExpr>(division.getRHS()).getValue();
    for (auto [loop, extent] : llvm::enumerate(loops)) {
      int64_t slope = getSlope(division.getLHS(), loop, loops.size()).first;
      int64_t inner = divisor / std::gcd(slope, divisor);
      if (inner > 1 && extent.getTuned() > inner &&
          extent.getTuned() % inner == 0)
        request = {unsigned(loop), inner};
    }
  });
  return expr;
}

/// Asks for what may tell on which side of `boundary` an index lies.
void Indexing::askToDecide(AffineExpr index, int64_t boundary) {
  unsigned steepest = 0;
  int64_t slope = 0, origin = 0, cases = 1;
  for (unsigned loop : llvm::seq<unsigned>(loops.size()))
    if (auto found = getSlope(index, loop, loops.size());
        std::abs(found.first) > slope) {
      std::tie(slope, origin) = std::pair(std::abs(found.first), found.second);
      steepest = loop;
    }
  if (request || slope == 0)
    return;
  for (unsigned loop : choices)
    cases *= loops[loop].getTuned();
  int64_t extent = loops[steepest].getTuned();
  int64_t inner = std::gcd((boundary - origin) / slope, extent);
  if (inner == extent)
    inner = 1;
  if (cases * extent / inner <= kMaxCases)
    request = {steepest, inner};
}

void Indexing::askToDecide(const Term *condition) {
  if (!isa_and_present<arith::CmpIOp>(condition->op)) {
    for (const Term *operand : condition->operands)
      if (operand->type.isInteger(1))
        askToDecide(operand);
    return;
  }
  for (unsigned side : {0, 1})
    if (std::optional<APInt> bound = condition->operands[!side]->getInteger();
        bound && condition->operands[side]->kind == Index) {
      AffineExpr index = condition->operands[side]->getMap().getResult(0);
      // Compared as unsigned, the sign decides too.
      bool isNegative = condition->operands[side]->range->smin().isNegative();
      askToDecide(index, isNegative ? 0 : bound->getSExtValue());
    }
}

/// Returns null unless all values of `expr` fit in `type`.
const Term *Indexing::getIndex(AffineExpr expr, Type type) {
  expr = simplify(expr);
  unsigned bits = std::min(ConstantIntRanges::getStorageBitwidth(type), 32U);
  std::optional<IndexRange> range = findRange(expr, loops);
  if (!range || !llvm::isIntN(bits, range->min.getTuned()) ||
      !llvm::isIntN(bits, range->max.getTuned()))
    return nullptr;
  return pool.get({Index, type, pool.getMap(expr)});
}

const Term *Indexing::apply(Operation *op, ArrayRef<const Term *> operands) {
  Type type = op->getResult(0).getType();
  SmallVector<AffineExpr> exprs;
  std::optional<int64_t> last;
  for (const Term *operand : operands) {
    std::optional<APInt> value = operand->getInteger();
    if (operand->kind != Index && (!value || !value->isSignedIntN(32)))
      return nullptr;
    last = value ? std::optional(value->getSExtValue()) : std::nullopt;
    exprs.push_back(last ? getAffineConstantExpr(*last, op->getContext())
                         : operand->getMap().getResult(0));
  }
  if (auto map = dyn_cast<affine::AffineApplyOp>(op))
    return map.getMap().getNumSymbols() > 0
               ? nullptr
               : getIndex(map.getMap().getResult(0).replaceDims(exprs), type);
  if (isa<arith::IndexCastOp, arith::ExtSIOp, arith::TruncIOp>(op))
    return getIndex(exprs[0], type);
  if (isa<arith::AddIOp, arith::SubIOp>(op))
    return getIndex(exprs[0] + exprs[1] * (isa<arith::SubIOp>(op) ? -1 : 1),
                    type);
  if (isa<arith::MulIOp>(op) && (last || operands[0]->kind == Constant))
    return getIndex(exprs[0] * exprs[1], type);
  if (exprs.size() != 2 || last.value_or(0) <= 0 ||
      operands[0]->range->smin().isNegative())
    return nullptr;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::FloorDivSIOp>(op))
    return getIndex(exprs[0].floorDiv(*last), type);
  return isa<arith::RemSIOp, arith::RemUIOp>(op)
             ? getIndex(exprs[0] % *last, type)
             : nullptr;
}
