//===- BatchNorm.cpp - Folds batch norms into weights ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// ((W * x + bias - mean) * scale) + beta becomes (W * scale) * x + shift. Only
// this form is matched, and not every affine chain: code that adds and then
// subtracts a large number in order to round relies on the order of its ops.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;

namespace {
/// An op that combines the running value with an invariant `operand`.
struct Step {
  Operation *op;
  Value operand;

  /// Returns this step applied to `lhs` and `rhs`.
  Value apply(OpBuilder &builder, Value lhs, Value rhs) const {
    Operation *copy = builder.clone(*op);
    copy->setOperands({lhs, rhs});
    return copy->getResult(0);
  }
};

/// Additions of tensors, then scalings, then at most one addition.
struct Chain {
  SmallVector<Step> steps, scalings;
  bool hasShift = false;
};
} // namespace

static std::optional<Step> matchStep(Value value,
                                     const InvariantValues &invariants) {
  if (!value.hasOneUse())
    return std::nullopt;
  Operation *op = *value.user_begin();
  if (op->getBlock() != value.getParentBlock() ||
      !isa<arith::AddFOp, arith::SubFOp, arith::MulFOp, arith::DivFOp>(op) ||
      (op->getOperand(0) != value && !op->hasTrait<OpTrait::IsCommutative>()))
    return std::nullopt;
  Value operand = op->getOperand(op->getOperand(0) == value);
  if (!invariants.contains(operand) && !matchPattern(operand, m_Constant()))
    return std::nullopt;
  return Step{op, operand};
}

/// Follows `value` for as long as the scalings vary only along `channels`.
static Chain matchChain(Value value, const InvariantValues &invariants,
                        const llvm::SmallBitVector &channels) {
  Chain chain;
  while (std::optional<Step> step = matchStep(value, invariants)) {
    bool scales = isa<arith::MulFOp, arith::DivFOp>(step->op);
    if (scales && invariants.lookup(step->operand).test(channels))
      break;
    if (!scales && chain.scalings.empty() &&
        !invariants.contains(step->operand))
      break;
    chain.steps.push_back(*step);
    if (scales)
      chain.scalings.push_back(*step);
    chain.hasShift |= !scales;
    if (!scales && !chain.scalings.empty())
      break;
    value = step->op->getResult(0);
  }
  return chain;
}

/// Returns the map from an element of the weights to an element of the result
/// that it contributes to.
static AffineMap mapWeightsToResult(linalg::LinalgOp root, OpOperand &weights) {
  AffineMap toLoops = inverseAndBroadcastProjectedPermutation(
      root.getMatchingIndexingMap(&weights));
  return root.getIndexingMapsArray().back().compose(toLoops);
}

static Value scaleWeights(OpBuilder &builder, Value weights, AffineMap toResult,
                          linalg::GenericOp epilogue, ArrayRef<Step> scalings) {
  MapBuilder map(epilogue.getLoc(), getShape(weights));
  Value element = map.read(weights, map.getIdentity());
  for (const Step &step : scalings) {
    Value factor =
        map.compute(epilogue, toResult, /*supplier=*/nullptr, step.operand);
    element = step.apply(map.getBody(), element, factor);
  }
  return map.finish(builder, element);
}

/// Replaces `chain` with one addition to `product`: that of the chain's value
/// for `start`, the contraction's initial value, which is null for zero.
static void replaceChain(const Chain &chain, Value product, Value start) {
  Operation *last = chain.steps.back().op;
  OpBuilder builder(last);
  Value result = product;
  if (start || chain.hasShift) {
    Value shift =
        start
            ? start
            : arith::ConstantOp::create(builder, last->getLoc(),
                                        builder.getZeroAttr(product.getType()));
    for (const Step &step : chain.steps)
      shift = step.apply(builder, shift, step.operand);
    result = arith::AddFOp::create(builder, last->getLoc(), product, shift);
  }
  last->getResult(0).replaceAllUsesWith(result);
  for (const Step &step : llvm::reverse(chain.steps))
    step.op->erase();
}

/// Returns whether `root` only multiplies and adds, in a type that is wide
/// enough for scaled weights to lose nothing that matters.
static bool isLinear(linalg::LinalgOp root) {
  return isa<Float32Type, Float64Type>(
             getElementTypeOrSelf(root->getResult(0))) &&
         root.getNumDpsInputs() == 2 && getBodySize(root) == 2;
}

static LogicalResult foldBatchNorm(RewriterBase &rewriter,
                                   linalg::LinalgOp root,
                                   Invariance &invariance) {
  std::optional<unsigned> position = findWeights(root, invariance);
  if (!position || !isLinear(root) || !root->hasOneUse())
    return failure();
  OpOperand &weights = root->getOpOperand(*position);
  OpOperand &init = *root.getDpsInitOperand(0), &use = *root->use_begin();
  linalg::GenericOp epilogue = asElementwise(use.getOwner());
  if (!epilogue || !invariance.runTogether(root, epilogue) ||
      !epilogue.getMatchingIndexingMap(&use).isIdentity() ||
      !root.getMatchingIndexingMap(&init).isProjectedPermutation() ||
      !root.getMatchingIndexingMap(&weights).isProjectedPermutation(
          /*allowZeroInResults=*/true))
    return failure();

  auto splat = dyn_cast_if_present<FloatAttr>(getSplatValue(init.get()));
  linalg::GenericOp bias =
      asElementwise(stripReshapes(init.get()).getDefiningOp());
  bool hasBias = bias && isBroadcast(bias) && invariance.isInvariant(&*bias);
  if (!hasBias && !(splat && splat.getValue().isZero()))
    return failure();

  AffineMap toResult = mapWeightsToResult(root, weights);
  llvm::SmallBitVector channels(toResult.getNumResults());
  for (auto [dim, expr] : llvm::enumerate(toResult.getResults()))
    channels[dim] = isa<AffineDimExpr>(expr);
  InvariantValues invariants = findInvariantValues(epilogue, invariance);
  Value product = epilogue.getMatchingBlockArgument(&use);
  Chain chain = matchChain(product, invariants, channels);
  // A constant factor costs nothing where it is.
  if (llvm::none_of(chain.scalings, [&](const Step &step) {
        return invariants.contains(step.operand);
      }))
    return failure();

  // The factors may be defined as late as the epilogue.
  root->moveBefore(epilogue);
  rewriter.setInsertionPoint(root);
  weights.set(scaleWeights(rewriter, weights.get(), toResult, epilogue,
                           chain.scalings));
  Value start;
  if (hasBias) {
    Shape shape = getShape(init.get());
    start = appendInput(
        epilogue, bias.getInputs()[0],
        bias.getIndexingMapsArray()[0].compose(getReshapeMap(
            shape, getShape(bias.getResult(0)), root.getContext())));
    init.set(createFill(rewriter, root.getLoc(),
                        rewriter.getZeroAttr(product.getType()), shape));
  }
  replaceChain(chain, product, start);
  return success();
}

bool autosched::foldBatchNorms(func::FuncOp function) {
  if (!getNumerics(function).getReorder())
    return false;
  Invariance invariance(function);
  IRRewriter rewriter(function.getContext(), &invariance);
  SmallVector<linalg::LinalgOp> ops;
  function.walk([&](linalg::LinalgOp op) { ops.push_back(op); });
  bool changed = false;
  for (linalg::LinalgOp op : ops)
    changed |= succeeded(foldBatchNorm(rewriter, op, invariance));
  return changed;
}
