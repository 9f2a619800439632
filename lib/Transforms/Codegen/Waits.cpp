//===- Waits.cpp - Counts the copies that a wait leaves in flight ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Emission.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;

namespace {

class LaterCopies {
public:
  explicit LaterCopies(const Emission &emission) : emission(emission) {}

  /// Returns the least that the copies between the one behind `token` and
  /// `point` count, on any path. Too little only makes a wait longer.
  int64_t count(Value token, Operation *point);

private:
  int64_t countThrough(scf::ForOp loop, unsigned number, bool mayBeInitial);

  const Emission &emission;
  /// The carried tokens that are being followed back.
  DenseSet<Value> open;
};

} // namespace

/// For the token that `loop` carries as `number`, from its end or the end of an
/// iteration back.
int64_t LaterCopies::countThrough(scf::ForOp loop, unsigned number,
                                  bool mayBeInitial) {
  Value carried = loop.getRegionIterArg(number);
  int64_t initial = count(loop.getInitArgs()[number], loop);
  // Further rounds of a token that the loop only passes on can only add.
  if (!open.insert(carried).second)
    return initial;
  int64_t yielded =
      count(loop.getYieldedValues()[number], loop.getBody()->getTerminator());
  open.erase(carried);
  return mayBeInitial ? std::min(initial, yielded) : yielded;
}

int64_t LaterCopies::count(Value token, Operation *point) {
  int64_t total = 0;
  for (Operation *op = point->getPrevNode(); op; op = op->getPrevNode()) {
    if (op != token.getDefiningOp()) {
      total += emission.copyCounts.lookup(op);
      continue;
    }
    auto loop = dyn_cast<scf::ForOp>(op);
    if (!loop)
      return total;
    return total + countThrough(loop, cast<OpResult>(token).getResultNumber(),
                                !loop.getStaticTripCount());
  }
  auto loop = dyn_cast<scf::ForOp>(point->getParentOp());
  if (!loop)
    return total;
  if (token.getParentBlock() != loop.getBody())
    return total + count(token, loop);
  return total + countThrough(loop,
                              cast<BlockArgument>(token).getArgNumber() - 1,
                              /*mayBeInitial=*/true);
}

void autosched::emitWait(Emission &emission, WaitOp wait) {
  emission.waits.emplace_back(
      wait, arith::ConstantIndexOp::create(emission.builder, 0));
}

void autosched::finishWaits(Emission &emission) {
  for (auto [wait, placeholder] : emission.waits) {
    SmallVector<int64_t> counts;
    for (Value token : wait.getTokens())
      counts.push_back(LaterCopies(emission).count(token, wait));
    emission.builder.setInsertionPoint(placeholder);
    emission.builder.setLoc(wait.getLoc());
    if (!counts.empty())
      emission.vendor->emitWait(*llvm::min_element(counts));
    placeholder->erase();
  }
}
