//===- Ranges.cpp - The values that index arithmetic can take -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Ranges.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "llvm/ADT/StableHashing.h"

using namespace mlir;
using namespace autosched;

/// The values from which that of `value` is inferred.
static ValueRange getInputs(Value value) {
  if (scf::ForOp loop = scf::getForInductionVarOwner(value))
    return loop->getOperands().take_front(loop.getNumControlOperands());
  if (auto op = value.getDefiningOp<InferIntRangeInterface>())
    return op->getOperands();
  return {};
}

std::optional<ConstantIntRanges> RangeEvaluator::getRange(Value value) {
  // Unrolled code has chains too long for recursion.
  SmallVector<Value> pending = {value};
  while (!pending.empty()) {
    Value next = pending.back();
    if (ranges.contains(next)) {
      pending.pop_back();
      continue;
    }
    for (Value input : getInputs(next))
      if (!ranges.contains(input))
        pending.push_back(input);
    if (pending.back() == next) {
      std::optional<ConstantIntRanges> range = infer(next);
      ranges[next] = std::move(range);
    }
  }
  return ranges.at(value);
}

std::optional<int64_t> RangeEvaluator::getConstant(Value value) {
  std::optional<ConstantIntRanges> range = getRange(value);
  if (!range || range->smin() != range->smax())
    return std::nullopt;
  return range->smin().trySExtValue();
}

uint64_t RangeEvaluator::pickBelow(uint64_t count, uint64_t variable) const {
  if (*sample <= 2)
    return *sample == 2 ? count - 1 : *sample % count;
  return llvm::stable_hash_combine(*sample, variable) % count;
}

std::optional<ConstantIntRanges>
RangeEvaluator::inferCounter(BlockArgument value) {
  scf::ForOp loop = scf::getForInductionVarOwner(value);
  if (!loop || loop.getUnsignedCmp())
    return std::nullopt;
  std::optional<ConstantIntRanges> lower = ranges.at(loop.getLowerBound()),
                                   upper = ranges.at(loop.getUpperBound()),
                                   step = ranges.at(loop.getStep());
  if (!lower || !upper || !step || lower->smin().sge(upper->smax()))
    return std::nullopt;
  APInt first = lower->smin(), last = upper->smax() - 1;
  if (!sample)
    return ConstantIntRanges::fromSigned(first, last);
  if (!step->smin().isStrictlyPositive())
    return std::nullopt;
  uint64_t trips = (last - first).udiv(step->smin()).getLimitedValue(INT64_MAX);
  return ConstantIntRanges::constant(
      first + step->smin() * pickBelow(trips + 1, countersSeen++));
}

std::optional<ConstantIntRanges> RangeEvaluator::infer(Value value) {
  if (!value.getType().isIntOrIndex())
    return std::nullopt;
  if (auto argument = dyn_cast<BlockArgument>(value))
    return inferCounter(argument);
  auto op = value.getDefiningOp<InferIntRangeInterface>();
  if (!op)
    return std::nullopt;

  SmallVector<IntegerValueRange> inputs;
  for (Value operand : op->getOperands()) {
    inputs.emplace_back(ranges.at(operand));
    if (inputs.back().isUninitialized())
      return std::nullopt;
  }
  std::optional<ConstantIntRanges> range;
  op.inferResultRangesFromOptional(
      inputs, [&](Value result, const IntegerValueRange &inferred) {
        if (result == value && !inferred.isUninitialized())
          range = inferred.getValue();
      });
  if (!sample || !range || range->getConstantValue())
    return range;

  // Ops that ask for the same id must agree on it. Others that give no
  // constant cannot be sampled independently of the ids.
  if (!isa<gpu::ThreadIdOp, gpu::BlockIdOp>(op))
    return std::nullopt;
  auto axis = op->getAttrOfType<gpu::DimensionAttr>("dimension").getValue();
  uint64_t id = ~(2 * static_cast<uint64_t>(axis) + isa<gpu::BlockIdOp>(op));
  return ConstantIntRanges::constant(
      range->umin() + pickBelow(range->umax().getZExtValue() + 1, id));
}
