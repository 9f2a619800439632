//===- FuseDynamic.cpp - Fuses elementwise ops of dynamic shape -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dynamic.h"
#include "Elementwise.h"
#include "HostSizes.h"
#include "Prepare/Rewrite.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static bool shouldFuse(OpOperand *use) {
  auto producer = use->get().getDefiningOp<linalg::GenericOp>();
  auto consumer = dyn_cast<linalg::GenericOp>(use->getOwner());
  if (!producer || !consumer || !isDynamicRoot(producer))
    return false;
  // Upstream keeps a result whose initial value is read, and no schedule writes
  // one in the middle of a reduction.
  if (!consumer.isAllParallelLoops() &&
      !linalg::getPreservedProducerResults(producer, consumer, use).empty())
    return false;
  return llvm::all_of(producer->getUsers(),
                      [&](Operation *user) {
                        return user == consumer || isa<tensor::DimOp>(user);
                      }) &&
         consumer.getMatchingIndexingMap(use).isPermutation() &&
         llvm::all_of(*producer.getBody(), isSpeculatableScalar) &&
         getBodySize(producer) + getBodySize(consumer) <= kMaxFusedOps &&
         producer.getNumDpsInputs() + consumer.getNumDpsInputs() <=
             kMaxFusedInputs;
}

/// Whether `op` writes every element of `init`, whatever the sizes are. A
/// reduction does not: over nothing, it gives its initial value.
static bool overwrites(linalg::LinalgOp op, OpOperand &init) {
  AffineMap map = op.getMatchingIndexingMap(&init);
  SmallVector<int64_t> units;
  for (auto [dim, extent] : llvm::enumerate(op.getShape(&init)))
    if (extent == 1 && isa<AffineConstantExpr>(map.getResult(dim)))
      units.push_back(dim);
  return map.dropResults(units).isPermutation();
}

/// Upstream's fusion drops an initial value that the body does not read, even
/// where a part of it is the result. Such an op is kept from it.
static bool isSafeToFuse(Operation *root) {
  if (!isDynamicRoot(root))
    return false;
  auto op = cast<linalg::LinalgOp>(root);
  return llvm::all_of(op.getDpsInitsMutable(), [&](OpOperand &init) {
    return op.payloadUsesValueFromOperand(&init) || overwrites(op, init) ||
           init.get().getDefiningOp<tensor::EmptyOp>();
  });
}

static size_t countGenerics(func::FuncOp function) {
  size_t count = 0;
  function.walk([&](linalg::GenericOp) { ++count; });
  return count;
}

/// Copies each view that something other than a task needs.
static void materializeDynamicViews(RewriterBase &rewriter,
                                    func::FuncOp function) {
  function.walk([&](Operation *op) {
    if (!isDynamicView(op) || isa<tensor::EmptyOp>(op))
      return;
    auto needsMemory = [](OpOperand &use) {
      Operation *user = use.getOwner();
      return !isDynamicRoot(user) && !isDynamicView(user) &&
             !isa<tensor::DimOp>(user);
    };
    Value view = op->getResult(0);
    if (llvm::none_of(view.getUses(), needsMemory))
      return;
    rewriter.setInsertionPointAfter(op);
    auto copy = linalg::CopyOp::create(rewriter, op->getLoc(), view,
                                       createEmptyLike(rewriter, view));
    view.replaceUsesWithIf(copy.getResult(0), needsMemory);
  });
}

/// Removes the ops that have nothing to do, and the reads of tensors that have
/// no elements, whatever the sizes are.
static void bypassEmptyTensors(func::FuncOp function) {
  SizeAnalysis analysis(function);
  auto isEmpty = [&](Value value) {
    return isa<RankedTensorType>(value.getType()) &&
           llvm::is_contained(analysis.getExtents(value), 0);
  };
  function.walk([&](Operation *op) {
    if (!isDynamicRoot(op) && !isDynamicView(op))
      return;
    if (auto pad = dyn_cast<tensor::PadOp>(op);
        pad && isEmpty(pad.getSource())) {
      OpBuilder builder(pad.getContext());
      builder.setInsertionPointAfter(pad);
      auto uses = llvm::to_vector(llvm::make_pointer_range(pad->getUses()));
      auto fill = linalg::FillOp::create(builder, pad.getLoc(),
                                         pad.getConstantPaddingValue(),
                                         createEmptyLike(builder, pad));
      for (OpOperand *use : uses)
        use->set(fill.getResult(0));
    } else if (auto structured = dyn_cast<linalg::LinalgOp>(op);
               structured && llvm::any_of(op->getOperands(), isEmpty)) {
      op->replaceAllUsesWith(structured.getDpsInits());
    }
  });
  resolveExtents(function);
}

void autosched::fuseDynamicOps(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  IRRewriter rewriter(context);
  bypassEmptyTensors(function);
  // Each fusion leaves dead users behind, which hide the next one.
  for (bool hasChanged = true; hasChanged; resolveExtents(function)) {
    RewritePatternSet fusions(context);
    linalg::populateElementwiseOpsFusionPatterns(fusions, shouldFuse);
    size_t before = countGenerics(function);
    applyPatterns(function, findOps(function, isSafeToFuse),
                  std::move(fusions));
    eraseUnusedOps(function);
    hasChanged = countGenerics(function) < before;
  }
  materializeDynamicViews(rewriter, function);
  bypassEmptyTensors(function);
}
