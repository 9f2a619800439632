//===- ArgExtreme.cpp - Recognises argmax and argmin ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/ArgExtreme.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

namespace {

/// A term and a best value, for each way in which two numbers can compare. The
/// negative integers are the larger ones if they are taken as unsigned.
constexpr std::array<std::array<double, 2>, 6> kFloatCases = {
    {{1, 0}, {0, 1}, {0, 0}, {NAN, 0}, {0, NAN}, {NAN, NAN}}};
constexpr std::array<std::array<double, 2>, 6> kIntegerCases = {
    {{1, 0}, {0, 1}, {0, 0}, {-1, 0}, {0, -1}, {-1, -1}}};

/// Bit n tells whether a condition holds in case n.
using Table = unsigned;
constexpr Table kLarger = 1, kSmaller = 2, kOddTerm = 8, kOddBest = 16,
                kAlways = 63;

/// Evaluates conditions that depend on nothing but a term and the best value.
class Conditions {
public:
  Conditions(Value term, Value best) : term(term), best(best) {}

  std::optional<Table> evaluate(Value condition);

  /// The ops of those that were evaluated, but for constants.
  llvm::MapVector<Operation *, Table> tables;

private:
  std::optional<Table> compare(Operation *op) const;

  Value term, best;
};

} // namespace

std::optional<Table> Conditions::compare(Operation *op) const {
  if (llvm::any_of(op->getOperands(),
                   [&](Value side) { return side != term && side != best; }))
    return std::nullopt;
  Table table = 0;
  for (auto [number, values] :
       llvm::enumerate(isa<arith::CmpIOp>(op) ? kIntegerCases : kFloatCases)) {
    double lhs = values[op->getOperands().front() == best];
    double rhs = values[op->getOperands().back() == best];
    bool holds = std::isnan(lhs);
    if (auto floats = dyn_cast<arith::CmpFOp>(op))
      holds = arith::applyCmpPredicate(floats.getPredicate(), APFloat(lhs),
                                       APFloat(rhs));
    if (auto integers = dyn_cast<arith::CmpIOp>(op))
      holds = arith::applyCmpPredicate(integers.getPredicate(),
                                       APInt(64, int64_t(lhs)),
                                       APInt(64, int64_t(rhs)));
    table |= Table(holds) << number;
  }
  return table;
}

std::optional<Table> Conditions::evaluate(Value condition) {
  if (APInt constant; matchPattern(condition, m_ConstantInt(&constant)))
    return constant.isZero() ? 0 : kAlways;
  Operation *op = condition.getDefiningOp();
  if (auto *known = tables.find(op); known != tables.end())
    return known->second;

  std::optional<Table> table;
  if (isa_and_present<arith::CmpFOp, arith::CmpIOp, math::IsNaNOp>(op)) {
    table = compare(op);
  } else if (isa_and_present<arith::AndIOp, arith::OrIOp, arith::XOrIOp,
                             arith::SelectOp>(op)) {
    SmallVector<Table> in;
    for (Value operand : op->getOperands()) {
      std::optional<Table> part = evaluate(operand);
      if (!part)
        return std::nullopt;
      in.push_back(*part);
    }
    table = isa<arith::AndIOp>(op)   ? in[0] & in[1]
            : isa<arith::OrIOp>(op)  ? in[0] | in[1]
            : isa<arith::XOrIOp>(op) ? in[0] ^ in[1]
                                     : (in[0] & in[1]) | (~in[0] & in[2]);
  }
  if (table)
    tables[op] = *table;
  return table;
}

/// Fills in the order that a body has if it takes the term as `takes` says.
static bool matchOrder(Table takes, ArgExtreme &found) {
  found.seeksLargest = takes & kLarger;
  Table rest = takes ^ (found.seeksLargest ? kLarger : kSmaller);
  if (found.term.getType().isInteger()) {
    found.isUnsigned = rest == (found.seeksLargest ? kOddTerm : kOddBest);
    return rest == kOddTerm || rest == kOddBest;
  }
  if (rest == kOddTerm)
    found.nan = ArgExtreme::Nan::Wins;
  return rest == kOddTerm || rest == 0;
}

/// Whether the op that keeps the value, which is no selection, has that order.
static bool matchExtremum(ArgExtreme &found) {
  Operation *op = found.keepValue;
  if (found.isUnsigned)
    return found.seeksLargest ? isa<arith::MaxUIOp>(op)
                              : isa<arith::MinUIOp>(op);
  bool skipsNan = found.nan == ArgExtreme::Nan::IsSkipped;
  if (found.seeksLargest ? isa<arith::MaximumFOp>(op)
                         : isa<arith::MinimumFOp>(op)) {
    if (skipsNan)
      found.nan = ArgExtreme::Nan::Stops;
    return true;
  }
  return skipsNan &&
         (found.seeksLargest ? isa<arith::MaxNumFOp, arith::MaxSIOp>(op)
                             : isa<arith::MinNumFOp, arith::MinSIOp>(op));
}

static std::optional<ArgExtreme> match(Block &body, unsigned position) {
  Value best = body.getArguments().take_back(2)[1 - position];
  Value where = body.getArguments().take_back(2)[position];
  Operation *yield = body.getTerminator();
  auto keepPosition =
      yield->getOperand(position).getDefiningOp<arith::SelectOp>();
  Operation *keepValue = yield->getOperand(1 - position).getDefiningOp();
  if (!keepPosition || !keepValue || keepPosition.getFalseValue() != where ||
      !where.hasOneUse() || !where.getType().isSignlessInteger() ||
      !best.getType().isIntOrFloat() || !keepPosition->hasOneUse() ||
      !keepValue->hasOneUse() ||
      llvm::count(keepValue->getOperands(), best) != 1)
    return std::nullopt;
  auto selection = dyn_cast<arith::SelectOp>(keepValue);
  if (selection ? selection.getFalseValue() != best
                : keepValue->getNumOperands() != 2)
    return std::nullopt;

  ArgExtreme found{.keepPosition = keepPosition,
                   .keepValue = keepValue,
                   .term = selection ? selection.getTrueValue()
                                     : keepValue->getOperand(
                                           keepValue->getOperand(0) == best),
                   .position = position};
  Conditions conditions(found.term, best);
  std::optional<Table> takes = conditions.evaluate(keepPosition.getCondition());
  if (!takes || found.term.getType() != best.getType() ||
      !matchOrder(*takes, found) ||
      (selection ? conditions.evaluate(selection.getCondition()) != takes
                 : !matchExtremum(found)))
    return std::nullopt;

  // The best value may reach nothing but the two choices.
  auto chooses = [&](Operation *op) {
    return op == keepValue || op == keepPosition ||
           conditions.tables.contains(op);
  };
  if (!llvm::all_of(best.getUsers(), chooses) ||
      conditions.tables.contains(found.term.getDefiningOp()) ||
      !llvm::all_of(conditions.tables, [&](const auto &entry) {
        return llvm::all_of(entry.first->getUsers(), chooses);
      }))
    return std::nullopt;
  for (Operation *user : found.term.getUsers())
    if (user != keepPosition && chooses(user))
      found.termUsers.push_back(user);
  return found;
}

std::optional<ArgExtreme> autosched::matchArgExtreme(linalg::LinalgOp op) {
  if (op.getNumDpsInits() != 2 ||
      op.getBlock()->getNumArguments() != op->getNumOperands())
    return std::nullopt;
  std::optional<ArgExtreme> found = match(*op.getBlock(), 0);
  return found ? found : match(*op.getBlock(), 1);
}
