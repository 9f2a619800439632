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
static bool isStatistic(Value tensor, Size elements, unsigned depth = 0) {
  auto op = stripReshapes(tensor).getDefiningOp<linalg::LinalgOp>();
  if (!op || depth > kMaxMoves)
    return false;
  if (op.getNumReductionLoops() > 0)
    return countElements(getLoopSizes(op)) == elements;
  return llvm::any_of(op.getDpsInputs(), [&](Value input) {
    return isa<TensorType>(input.getType()) &&
           countElements(input) == countElements(tensor) &&
           isStatistic(input, elements, depth + 1);
  });
}

/// Returns whether `op` reads a reduction of its own rows, as the last op of a
/// norm does. They share a kernel for as long as the rows keep their order.
static bool endsRows(linalg::GenericOp op) {
  Size elements = countElements(op.getResult(0));
  return llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *input) {
    Size rows = countElements(input->get());
    return countAlignedRows(op, *input) == rows && makesRows(elements, rows) &&
           isStatistic(input->get(), elements);
  });
}

static bool isReadAlike(linalg::GenericOp op, OpOperand &input,
                        OpOperand &other) {
  return op.getMatchingIndexingMap(&other) ==
             op.getMatchingIndexingMap(&input) &&
         getSizes(other.get()) == getSizes(input.get());
}

/// Returns the map from an element of `source` to the iteration of `op` that
/// reads it as `input`, whose map has this `inverse`. A loop that takes a
/// dynamic size to compute is 0, and the map is null if `op` needs it.
static AffineMap findMovedLoops(linalg::GenericOp op, OpOperand &input,
                                AffineMap inverse, Operation *source) {
  MLIRContext *context = op.getContext();
  Shape shape = getSizes(source->getResult(0));
  SmallVector<AffineExpr> indices =
      getReshapeIndices(shape, getSizes(input.get()), context);
  for (auto [dim, index] : llvm::enumerate(indices)) {
    if (index)
      continue;
    unsigned loop = *inverse.getResultPosition(getAffineDimExpr(dim, context));
    if (llvm::any_of(
            op.getBody()->getOps<linalg::IndexOp>(),
            [&](linalg::IndexOp used) { return used.getDim() == loop; }) ||
        llvm::any_of(op.getDpsInputOperands(), [&](OpOperand *other) {
          return !isReadAlike(op, input, *other) &&
                 op.getMatchingIndexingMap(other).isFunctionOfDim(loop);
        }))
      return {};
    index = getAffineConstantExpr(0, context);
  }
  return inverse.compose(AffineMap::get(shape.size(), 0, indices, context));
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
                      getSizes(consumer.getResult(0)), getSizes(use.get())))
      return false;
    return isForwarding(producer) ||
           (producer->hasOneUse() &&
            !isSmaller(countElements(use.get()),
                       countElements(consumer.getResult(0))));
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
    MapBuilder map(op.getLoc(), getSizes(op.getResult(0)));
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
                       getSizes(op.getResult(0)), getSizes(input->get()));
        if (inverse && shouldMove(op, source) && mustBeRoot(source) == toRoot)
          if (AffineMap loops = findMovedLoops(op, *input, inverse, source))
            return move(op, *input, loops, source);
      }
    }
    return failure();
  }

  /// Computes `op` in the shape and order of `source`, which `input` reads, and
  /// then reshapes and transposes the result instead.
  linalg::GenericOp move(linalg::GenericOp op, OpOperand &input,
                         AffineMap loops, Operation *source) {
    explain("fusion", op, "moves to the shape of ", source->getName(), ", ",
            source->getResultTypes()[0]);
    Location loc = op.getLoc();
    AffineMap read = op.getMatchingIndexingMap(&input);
    Shape viewShape = getSizes(input.get());
    Shape shape = getSizes(source->getResult(0));
    MapBuilder map(loc, shape);
    auto supply = [&](OpOperand &other, AffineMap) -> Value {
      if (&other == &input && asElementwise(source))
        return map.compute(asElementwise(source), map.getIdentity());
      if (!isReadAlike(op, input, other))
        return nullptr;
      return map.readAs(other.get(), shape, map.getIdentity());
    };
    Value moved = map.finish(rewriter, map.compute(op, loops, supply));

    MapBuilder transpose(loc, getSizes(op.getResult(0)));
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
    Size size = countElements(product.getResult(0));
    if (llvm::any_of(product.getInputs(), [&](Value input) {
          return !isSmaller(countElements(input), size);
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
