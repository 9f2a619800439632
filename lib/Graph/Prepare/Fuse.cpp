//===- Fuse.cpp - Fuses elementwise ops -----------------------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Ops are visited once, in program order. Each takes in the producers that only
// it reads, and then moves above the reshapes and transposes that separate it
// from a reduction, so that it can be that reduction's epilogue. Nothing is
// computed twice here: partitioning decides what is worth repeating.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "Invariance.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"

using namespace mlir;
using namespace autosched;

/// Every op that moves leaves its transposes for the next one to cross.
static constexpr unsigned kMaxMoves = 4;

/// Returns the op whose one result reaches `use`, and nothing else, through
/// reshapes. Else returns null.
static Operation *getExclusiveSource(OpOperand &use) {
  Value value = use.get();
  while (value.hasOneUse() && isReshape(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  Operation *source = value.getDefiningOp();
  return source && source->getNumResults() == 1 && value.hasOneUse() ? source
                                                                     : nullptr;
}

static bool hasSimpleMaps(linalg::LinalgOp op) {
  return llvm::all_of(op.getIndexingMapsArray(), selectsLoops);
}

/// Returns whether `tensor` is a reduction over `elements`, or follows from one
/// element for element, as a standard deviation does.
static bool isStatistic(Value tensor, int64_t elements, unsigned depth = 0) {
  auto op = stripReshapes(tensor).getDefiningOp<linalg::LinalgOp>();
  if (!op || depth > kMaxMoves)
    return false;
  if (op.getNumReductionLoops() > 0)
    return countElements(op.getStaticLoopRanges()) == elements;
  return llvm::any_of(op.getDpsInputs(), [&](Value input) {
    return isa<TensorType>(input.getType()) &&
           countElements(getShape(input)) == countElements(getShape(tensor)) &&
           isStatistic(input, elements, depth + 1);
  });
}

/// Returns whether `op` reads a reduction of its own rows, as the last op of a
/// norm does. They share a kernel for as long as the rows keep their order.
static bool endsRows(linalg::GenericOp op) {
  int64_t elements = countElements(getShape(op.getResult(0)));
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    int64_t rows = countElements(op.getShape(input));
    return countAlignedRows(op, *input) == rows &&
           elements / rows >= kMinRowLength &&
           elements / rows <= kMaxRowLength &&
           isStatistic(input->get(), elements);
  });
}

namespace {
/// The size that an op will have after fusion.
class Budget {
public:
  explicit Budget(linalg::GenericOp op)
      : ops(getBodySize(op)), inputs(op.getNumDpsInputs()) {}

  bool tryToAdd(linalg::GenericOp producer) {
    if (isForwarding(producer))
      return true;
    int64_t newOps = ops + getBodySize(producer);
    int64_t newInputs = inputs + producer.getNumDpsInputs() - 1;
    if (newOps > kMaxFusedOps || newInputs > kMaxFusedInputs)
      return false;
    ops = newOps;
    inputs = newInputs;
    return true;
  }

private:
  int64_t ops, inputs;
};

class Fuser {
public:
  explicit Fuser(func::FuncOp function)
      : invariance(function), rewriter(function.getContext(), &invariance) {}

  void visit(linalg::LinalgOp op) {
    linalg::GenericOp current = asElementwise(op);
    if (!current)
      return fuseProduct(op);
    // Earlier fusion may have left reshapes between `op` and its producers.
    rewriter.setInsertionPoint(current);
    current = rewriteElementwise(rewriter, current,
                                 current.getIndexingMapsArray().back());
    // Fusion can expose a repeated operand, and so another exclusive producer.
    for (unsigned moves = 0; current;) {
      rewriter.setInsertionPoint(current);
      FailureOr<linalg::GenericOp> next = fuseProducers(current);
      if (failed(next) && moves++ < kMaxMoves)
        next = moveToProducer(current);
      if (failed(next))
        return;
      current = *next;
    }
  }

private:
  bool shouldFuse(linalg::GenericOp producer, linalg::GenericOp consumer,
                  OpOperand &use) {
    // Composing compound maps with each other would grow them without bound.
    if (!selectsLoops(consumer.getMatchingIndexingMap(&use)) &&
        !hasSimpleMaps(producer))
      return false;
    if (isBroadcast(producer))
      return true;
    if (!invariance.runTogether(producer, consumer))
      return false;
    if (endsRows(producer) &&
        !readsInOrder(consumer.getMatchingIndexingMap(&use),
                      getShape(consumer.getResult(0)), getShape(use.get())))
      return false;
    return isForwarding(producer) ||
           (producer->hasOneUse() &&
            countElements(getShape(consumer.getResult(0))) <=
                countElements(getShape(use.get())));
  }

  FailureOr<linalg::GenericOp> fuseProducers(linalg::GenericOp op) {
    Budget budget(op);
    DenseMap<OpOperand *, linalg::GenericOp> fused;
    for (OpOperand *input : op.getDpsInputOperands()) {
      linalg::GenericOp producer = asElementwise(input->get().getDefiningOp());
      if (producer && shouldFuse(producer, op, *input) &&
          budget.tryToAdd(producer))
        fused[input] = producer;
    }
    if (fused.empty())
      return failure();

    explain("fusion", op, "takes in the producers of ", fused.size(),
            " of its ", op.getNumDpsInputs(), " inputs");
    MapBuilder map(op.getLoc(), getShape(op.getResult(0)));
    Value element = map.compute(
        op, map.getIdentity(), [&](OpOperand &input, AffineMap at) -> Value {
          linalg::GenericOp producer = fused.lookup(&input);
          return producer ? map.compute(producer, at) : nullptr;
        });
    return map.replace(rewriter, op, map.finish(rewriter, element));
  }

  /// Returns whether `op` can be the epilogue of one of its producers.
  bool followsRoot(linalg::GenericOp op) {
    return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
      Operation *source = getExclusiveSource(*input);
      return mustBeRoot(source) && source == input->get().getDefiningOp() &&
             op.getMatchingIndexingMap(input).isIdentity() &&
             invariance.runTogether(source, op);
    });
  }

  /// Returns whether `op` should take the shape and order of `source`.
  bool shouldMove(linalg::GenericOp op, Operation *source) {
    if (!source || !invariance.runTogether(source, op))
      return false;
    linalg::GenericOp producer = asElementwise(source);
    return producer ? Budget(op).tryToAdd(producer) && hasSimpleMaps(op)
                    : mustBeRoot(source);
  }

  FailureOr<linalg::GenericOp> moveToProducer(linalg::GenericOp op) {
    if (isForwarding(op) || followsRoot(op))
      return failure();
    // A root is the better goal, since it saves a kernel.
    for (bool toRoot : {true, false}) {
      for (OpOperand *input : op.getDpsInputOperands()) {
        Operation *source = getExclusiveSource(*input);
        AffineMap inverse =
            invertRead(op.getMatchingIndexingMap(input),
                       getShape(op.getResult(0)), getShape(input->get()));
        if (inverse && shouldMove(op, source) && mustBeRoot(source) == toRoot)
          return move(op, *input, inverse, source);
      }
    }
    return failure();
  }

  /// Computes `op` in the shape and order of `source`, which `input` reads, and
  /// then reshapes and transposes the result instead.
  linalg::GenericOp move(linalg::GenericOp op, OpOperand &input,
                         AffineMap inverse, Operation *source) {
    explain("fusion", op, "moves to the shape of ", source->getName(), ", ",
            source->getResultTypes()[0]);
    Location loc = op.getLoc();
    AffineMap read = op.getMatchingIndexingMap(&input);
    Shape viewShape = getShape(input.get());
    Shape shape = getShape(source->getResult(0));
    MapBuilder map(loc, shape);
    auto supply = [&](OpOperand &other, AffineMap) -> Value {
      if (&other == &input && asElementwise(source))
        return map.compute(asElementwise(source), map.getIdentity());
      if (op.getMatchingIndexingMap(&other) != read ||
          getShape(other.get()) != viewShape)
        return nullptr;
      return map.readAs(other.get(), shape, map.getIdentity());
    };
    AffineMap loops =
        inverse.compose(getReshapeMap(shape, viewShape, op.getContext()));
    Value moved = map.finish(rewriter, map.compute(op, loops, supply));

    MapBuilder transpose(loc, getShape(op.getResult(0)));
    Value result =
        transpose.finish(rewriter, transpose.readAs(moved, viewShape, read));
    return map.replace(rewriter, op, result);
  }

  /// Joins an outer product with the reduction over it, which makes it a
  /// contraction that can be tiled.
  void fuseProduct(linalg::LinalgOp op) {
    if (op.getNumReductionLoops() == 0 || op.getNumDpsInputs() != 1 ||
        op->getNumResults() != 1 || !op.hasOnlyProjectedPermutations())
      return;
    linalg::GenericOp product =
        asElementwise(op->getOperand(0).getDefiningOp());
    if (!product || !product->hasOneUse() || product.getNumDpsInputs() != 2 ||
        !hasCheapBody(product) || !invariance.runTogether(product, op))
      return;
    int64_t size = countElements(getShape(product.getResult(0)));
    if (llvm::any_of(product.getInputs(), [&](Value input) {
          return countElements(getShape(input)) >= size;
        }))
      return;
    // Upstream's fusion is right for these maps.
    if (!hasSimpleMaps(product) || product.hasIndexSemantics())
      return;
    linalg::GenericOp reduction = generalize(rewriter, op);
    OpOperand *input = reduction.getDpsInputOperand(0);
    if (!linalg::areElementwiseOpsFusable(input))
      return;
    rewriter.setInsertionPoint(reduction);
    auto fusion = linalg::fuseElementwiseOps(rewriter, input);
    if (succeeded(fusion))
      replaceAndPrune(rewriter, reduction,
                      fusion->replacements.lookup(reduction.getResult(0)));
  }

  Invariance invariance;
  IRRewriter rewriter;
};
} // namespace

void autosched::fuseElementwise(func::FuncOp function) {
  Fuser fuser(function);
  function.walk([&](linalg::LinalgOp op) { fuser.visit(op); });
}
