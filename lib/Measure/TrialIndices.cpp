//===- TrialIndices.cpp - Gives the indices of a trial work to do ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TrialIndices.h"

#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static constexpr int64_t kExponentOfOne = 127;

namespace {
/// What an integer decides, through all that is computed from it.
struct Reach {
  Reach(Value source, func::FuncOp task);

  /// The least extent that it indexes, as tuned.
  std::optional<int64_t> extent;
  SmallVector<cf::AssertOp> assertions;
  /// The loops that it bounds.
  SetVector<scf::ForOp> loops;
  /// Whether a loop starts from it, as a bisection does.
  bool isCarried = false;
  /// Whether it has the bits of an `f8E8M0FNU`.
  bool isExponent = false;
};
} // namespace

static SmallVector<Value> getSuccessors(OpOperand &use) {
  Operation *user = use.getOwner();
  if (auto op = dyn_cast<linalg::LinalgOp>(user);
      op && use.getOperandNumber() < op.getBlock()->getNumArguments())
    return {op.getMatchingBlockArgument(&use)};
  if (user->hasTrait<OpTrait::IsTerminator>())
    user = user->getParentOp();
  return user->getResults();
}

Reach::Reach(Value source, func::FuncOp task) {
  SetVector<Value> values;
  values.insert(source);
  for (size_t next = 0; next < values.size(); ++next) {
    for (OpOperand &use : values[next].getUses()) {
      Operation *user = use.getOwner();
      if (auto extract = dyn_cast<tensor::ExtractOp>(user);
          extract && use.getOperandNumber() > 0) {
        int64_t size = getTunedShape(
            task, getExtents(extract.getTensor()))[use.getOperandNumber() - 1];
        extent = std::min(size, extent.value_or(size));
      } else if (auto assertion = dyn_cast<cf::AssertOp>(user)) {
        assertions.push_back(assertion);
      } else if (isa<arith::BitcastOp>(user)) {
        isExponent |= isa<Float8E8M0FNUType>(user->getResult(0).getType());
      } else if (auto loop = dyn_cast<scf::ForOp>(user)) {
        isCarried |= use.getOperandNumber() >= loop.getNumControlOperands();
        if (use.getOperandNumber() < loop.getNumControlOperands())
          loops.insert(loop);
      } else {
        for (Value successor : getSuccessors(use))
          if (getElementTypeOrSelf(successor).isIntOrIndex())
            values.insert(successor);
      }
    }
  }
}

/// Random indices may not meet it, and no kernel reads outside its buffers.
static void waive(cf::AssertOp assertion) {
  ImplicitLocOpBuilder b(assertion.getLoc(), assertion);
  assertion.getArgMutable().assign(
      arith::ConstantOp::create(b, b.getBoolAttr(true)));
}

/// Moves the bounds of `loop`, which are 0, to the share of `terms` for the
/// index of `op` along `dim`.
static void shareTerms(scf::ForOp loop, linalg::GenericOp op, unsigned dim,
                       int64_t terms) {
  ImplicitLocOpBuilder b(loop.getLoc(), loop);
  auto getNumber = [&](int64_t number) -> Value {
    return arith::ConstantIndexOp::create(b, number);
  };
  int64_t length = llvm::divideCeilSigned(
      terms, getTunedShape(op, getExtents(op.getResult(0)))[dim]);
  Value start = arith::MulIOp::create(b, linalg::IndexOp::create(b, dim),
                                      getNumber(length));
  start = arith::RemUIOp::create(b, start, getNumber(terms));
  start = arith::AddIOp::create(b, loop.getLowerBound(), start);
  Value end = arith::AddIOp::create(b, start, getNumber(length));
  loop.setLowerBound(start);
  loop.setUpperBound(arith::MaxSIOp::create(b, loop.getUpperBound(), end));
}

/// Gives terms to each loop of the map `op` that starts where an input says.
static void fillRanges(linalg::GenericOp op, func::FuncOp task) {
  if (op.getNumResults() == 0 || !op.getIndexingMapsArray().back().isIdentity())
    return;
  // The last dimension along which each loop's bounds differ.
  llvm::MapVector<scf::ForOp, unsigned> dims;
  for (OpOperand *input : op.getDpsInputOperands()) {
    int dim = getUnusedDimsBitVector(op.getMatchingIndexingMap(input))
                  .flip()
                  .find_last();
    for (scf::ForOp loop :
         Reach(op.getMatchingBlockArgument(input), task).loops)
      if (dim >= 0 && op->isAncestor(loop) &&
          loop.getInductionVar().getType().isIndex() &&
          !getConstantIntValue(loop.getLowerBound()) &&
          getElementTypeOrSelf(input->get()).isIntOrIndex())
        dims.try_emplace(loop, dim);
  }
  for (auto [loop, dim] : dims) {
    Reach reach(loop.getInductionVar(), task);
    if (!reach.extent || *reach.extent == 0)
      continue;
    llvm::for_each(reach.assertions, waive);
    shareTerms(loop, op, dim, *reach.extent);
  }
}

void autosched::spreadIndices(func::FuncOp entry, func::FuncOp task) {
  for (BlockArgument argument : task.getArguments()) {
    auto type = dyn_cast<TensorType>(argument.getType());
    if (!type || !type.getElementType().isIntOrIndex() ||
        type.getElementType().isInteger(1))
      continue;
    auto setRange = [&](int64_t least, int64_t greatest) {
      entry.setArgAttr(argument.getArgNumber(), kRangeAttrName,
                       Builder(entry).getDenseI64ArrayAttr({least, greatest}));
    };
    Reach reach(argument, task);
    // Those of the usual range would scale all products to zero.
    if (reach.isExponent)
      setRange(kExponentOfOne - 2, kExponentOfOne);
    if (reach.extent.value_or(0) == 0 || !reach.loops.empty() ||
        reach.isCarried)
      continue;
    llvm::for_each(reach.assertions, waive);
    setRange(0, *reach.extent - 1);
  }
  for (auto op : task.getOps<linalg::GenericOp>())
    fillRanges(op, task);
}
