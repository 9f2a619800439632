//===- AttentionMasks.cpp - Brings masks into attention's logits ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A model builds its mask once, for all layers, with an element for each query
// and key. Attention would load those, and could not tell which blocks they
// hide.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "ProductChain.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Mask.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// The most ops that each logit may take in place of a load.
static constexpr int64_t kMaxMaskOps = 32;

/// Returns the map from an element of `tensor` to that of the tensor which it
/// is a reshape of, or null.
static AffineMap getSourceMap(Value tensor) {
  return getReshapeMap(getSizes(tensor), getSizes(stripReshapes(tensor)),
                       tensor.getContext());
}

static GenericOp getProducer(Value tensor) {
  GenericOp op = asElementwise(stripReshapes(tensor).getDefiningOp());
  return op && getSourceMap(tensor) ? op : nullptr;
}

/// Whether `input` has far fewer elements than a `mask` that it goes into, as
/// the padding of the keys has.
static bool isSmall(Value input, Value mask) {
  Size own = countElements(input), whole = countElements(mask);
  return !isa<TensorType>(input.getType()) ||
         own.getTuned() <= whole.getTuned() / kMinRowLength ||
         !whole.divide(own).value_or(1).isStatic();
}

/// Whether `tensor` follows from indices and small tensors by a few cheap ops.
static bool isCompact(Value tensor, Value mask, int64_t &opsLeft) {
  GenericOp op = getProducer(tensor);
  if (!op || !hasCheapBody(op))
    return false;
  opsLeft -= 1 + getBodySize(op);
  return opsLeft >= 0 && llvm::all_of(op.getInputs(), [&](Value input) {
           return isSmall(input, mask) || isCompact(input, mask, opsLeft);
         });
}

static bool isCompact(Value tensor) {
  int64_t opsLeft = kMaxMaskOps;
  return isa<TensorType>(tensor.getType()) &&
         isCompact(tensor, tensor, opsLeft);
}

/// Returns the element `at` of `tensor`, which is a part of a compact `mask`.
static Value compute(MapBuilder &map, Value tensor, AffineMap at, Value mask) {
  GenericOp op = getProducer(tensor);
  return map.compute(op, getSourceMap(tensor).compose(at),
                     [&](OpOperand &operand, AffineMap next) -> Value {
                       Value input = operand.get();
                       if (!op.isDpsInput(&operand) ||
                           (isSmall(input, mask) && !isCompact(input)))
                         return nullptr;
                       return compute(map, input, next, mask);
                     });
}

/// Returns the op that computes the compact masks of `logits` itself.
static GenericOp inlineMasks(RewriterBase &rewriter, GenericOp logits) {
  if (llvm::none_of(logits.getInputs(),
                    [](Value input) { return isCompact(input); }))
    return logits;
  MapBuilder map(logits.getLoc(), getSizes(logits.getResult(0)));
  Value element = map.compute(
      logits, map.getIdentity(), [&](OpOperand &input, AffineMap at) -> Value {
        Value mask = input.get();
        return isCompact(mask) ? compute(map, mask, at, mask) : nullptr;
      });
  rewriter.setInsertionPoint(logits);
  return map.replace(rewriter, logits, map.finish(rewriter, element));
}

/// Makes `op` give -inf where `margin` is negative.
static void addTest(GenericOp op, const LinearForm &margin) {
  OpOperand &logit = op.getBody()->getTerminator()->getOpOperand(0);
  ImplicitLocOpBuilder b(op.getLoc(), logit.getOwner());
  auto createIndex = [&](int64_t value) -> Value {
    return arith::ConstantIndexOp::create(b, value);
  };
  Value sum = createIndex(margin.constant);
  for (auto [loop, factor] : llvm::enumerate(margin.factors))
    if (factor != 0) {
      Value index = linalg::IndexOp::create(b, loop);
      sum = arith::AddIOp::create(
          b, sum, arith::MulIOp::create(b, index, createIndex(factor)));
    }
  Value isSeen =
      arith::CmpIOp::create(b, arith::CmpIPredicate::sge, sum, createIndex(0));
  Value never = arith::ConstantOp::create(
      b, b.getFloatAttr(logit.get().getType(), -INFINITY));
  logit.set(arith::SelectOp::create(b, isSeen, logit.get(), never));
}

/// Whether `condition` is `outcome` wherever all `tests` have their outcomes.
static bool follows(Value condition, bool outcome, ArrayRef<MaskTest> tests) {
  llvm::SetVector<Value> parts;
  parts.insert(condition);
  for (size_t next = 0; next < parts.size(); ++next) {
    Operation *op = parts[next].getDefiningOp();
    if (outcome ? isa_and_present<arith::AndIOp>(op)
                : isa_and_present<arith::OrIOp>(op))
      parts.insert_range(op->getOperands());
    else if (llvm::none_of(tests, [&](const MaskTest &test) {
               return test.comparison == parts[next] && test.outcome == outcome;
             }))
      return false;
  }
  return true;
}

/// Whether there are as many queries as keys, and `tests` let each see its own.
static bool seesDiagonal(GenericOp logits, ArrayRef<MaskTest> tests) {
  Shape loops = getLoopSizes(logits);
  while (loops.back() == 1)
    loops.pop_back();
  size_t key = loops.size() - 1;
  return llvm::any_of(llvm::seq(key), [&](size_t query) {
    return loops[query] == loops[key] &&
           llvm::all_of(tests, [&](const MaskTest &test) {
             LinearForm margin = test.margin;
             margin.factors[query] += std::exchange(margin.factors[key], 0);
             return margin.constant >= 0 && !margin.loaded &&
                    *llvm::min_element(margin.factors) >= 0;
           });
  });
}

/// Whether `value` reaches the result of its op through casts and sums alone.
static bool isSummand(Value value) {
  while (
      value.hasOneUse() &&
      isa<arith::ExtFOp, arith::TruncFOp, arith::AddFOp>(*value.user_begin()))
    value = value.user_begin()->getResult(0);
  return value.hasOneUse() && isa<linalg::YieldOp>(*value.user_begin());
}

/// Eager attention hides a logit with the lowest finite number. That has a
/// weight only in a row that is hidden throughout, so if no row can be, it
/// becomes -inf.
static void hideWithInfinity(GenericOp logits) {
  auto choices = logits.getBody()->getOps<arith::SelectOp>();
  if (logits.getNumDpsInputs() != 1 || !llvm::hasSingleElement(choices))
    return;
  arith::SelectOp choice = *choices.begin();
  for (bool outcome : {true, false}) {
    OpOperand &hidden = choice->getOpOperand(outcome ? 2 : 1);
    Value lowest = hidden.get();
    APFloat number(0.0);
    // The lowest f16 is within the reach of real logits.
    if (!(choice.getType().isF32() || choice.getType().isBF16()) ||
        !matchPattern(lowest, m_ConstantFloat(&number)) ||
        !number.isNegative() || !number.isLargest() || !isSummand(choice))
      continue;
    ImplicitLocOpBuilder b(choice.getLoc(), choice);
    auto never = arith::ConstantOp::create(
        b, b.getFloatAttr(choice.getType(), -INFINITY));
    hidden.set(never);
    SmallVector<MaskTest> tests =
        findMaskTests(logits, Hidden::NegativeInfinity);
    if (follows(choice.getCondition(), outcome, tests) &&
        seesDiagonal(logits, tests))
      return;
    hidden.set(lowest);
    never.erase();
  }
}

void autosched::repeatMaskTests(Operation *root) {
  IRRewriter rewriter(root->getContext());
  for (const ProductChain &chain : findMaskedChains(root))
    if (GenericOp logits = inlineMasks(rewriter, chain.epilogue)) {
      hideWithInfinity(logits);
      for (const MaskTest &test :
           findMaskTests(logits, Hidden::NegativeInfinity))
        if (!test.comparison && !test.margin.loaded)
          addTest(logits, test.margin);
    }
}
