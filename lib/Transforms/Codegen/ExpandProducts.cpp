//===- ExpandProducts.cpp - Orders the instructions of products -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// A product is a series of *rounds*, in each of which all of a wave's results
// get one instruction. Each round runs after the next one's reads have started.
// The accesses to LDS stay between the same barriers, so this comes after those
// are placed.
//
//===----------------------------------------------------------------------===//

#include "../Analysis/LdsAccesses.h"
#include "../Steps/Builders.h"
#include "../Steps/Rounds.h"
#include "Kernel.h"
#include "autosched/Device/Copies.h"
#include "autosched/Transforms/Passes.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

namespace autosched {
#define GEN_PASS_DEF_EXPANDPRODUCTSPASS
#include "autosched/Transforms/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

/// Whether the loop around `op` loads tiles for LDS.
static bool isBesideLoads(Operation *op) {
  return isa<scf::ForOp>(op->getParentOp()) &&
         llvm::any_of(*op->getBlock(), [](Operation &other) {
           auto read = dyn_cast<ReadOp>(other);
           return isa<CopyOp>(other) ||
                  (read && getLaneLayout(read.getType()) &&
                   getLayout(read).isCyclic);
         });
}

/// Returns the copies just before `op` that its reads would have to wait for.
static SmallVector<CopyOp> findDelayingCopies(Operation *op,
                                              const Device &device) {
  SmallVector<CopyOp> copies;
  std::optional<DirectCopy> row = findDirectCopy(device, device.asyncCopyBytes);
  while (row && row->isOrderedWithReads && (op = op->getPrevNode()) &&
         (isa<CopyOp>(op) || isDeferred(op)))
    if (auto copy = dyn_cast<CopyOp>(op))
      copies.insert(copies.begin(), copy);
  return copies;
}

/// Replaces `op`. If there is a `lag`, it runs first, and the last round takes
/// its place.
static void expand(RewriterBase &rewriter, GenericOp op, const Device &device,
                   std::optional<Round> &lag) {
  rewriter.setInsertionPoint(op);
  RoundBuilder rounds(rewriter, op, device);
  Value sum = op.getOutputs().front();
  if (int64_t group = rounds.getGroup(); group > 1) {
    for (int64_t first = 0; first < rounds.size(); first += group)
      sum = rounds.multiply(rounds.read(first), sum,
                            std::min(group, rounds.size() - first));
    return replaceAndErase(rewriter, op, sum);
  }

  auto hold = [&](Held held) {
    BoundaryOp::create(rewriter, op.getLoc(), held, /*priority=*/nullptr);
  };
  // The next tile's loads start beside the first round, and are waited for
  // beside the last. A short step needs all of its rounds to hide them. LLVM
  // would move each load next to its use, to save registers.
  bool hidesLoads = isBesideLoads(op);
  int64_t beside = rounds.size() >= 4, done = 0;
  auto multiply = [&](const Round &round) {
    if (hidesLoads && done == beside)
      hold(Held::Loads);
    sum = rounds.multiply(round, sum);
    if (++done == rounds.size() - beside && hidesLoads)
      hold(Held::Loads);
  };

  SmallVector<CopyOp> copies;
  if (lag)
    copies = findDelayingCopies(op, device);
  std::optional<Round> waiting = lag;
  for (int64_t number : llvm::seq(rounds.size())) {
    Round next = rounds.read(number);
    // They stay together, since the assembler pads each change from read to
    // copy.
    for (CopyOp copy : std::exchange(copies, {}))
      rewriter.moveOpBefore(copy, op);
    if (waiting) {
      multiply(*waiting);
      // LLVM would start all reads at once, in up to all the registers.
      hold(Held::Reads);
    }
    waiting = next;
  }
  if (lag)
    lag = waiting;
  else
    multiply(*waiting);
  replaceAndErase(rewriter, op, sum);
}

/// Returns the copies of a step that `lag_matrix` has marked, in their order,
/// if they alone touch result `number` of the innermost `loop`.
static SmallVector<GenericOp> findLaggingSteps(scf::ForOp loop,
                                               unsigned number) {
  SmallVector<GenericOp> steps;
  Value sum = loop.getYieldedValues()[number];
  auto lags = [&](GenericOp step) {
    return step && step->hasAttr(kLagsAttrName) && isMatrixStep(step) &&
           step->hasOneUse() &&
           (steps.empty() ||
            OperationEquivalence::isEquivalentTo(
                step, steps.front(),
                OperationEquivalence::ignoreValueEquivalence, nullptr,
                OperationEquivalence::IgnoreLocations));
  };
  for (GenericOp step; lags(step = sum.getDefiningOp<GenericOp>());
       sum = step.getOutputs().front())
    steps.insert(steps.begin(), step);
  if (sum != loop.getRegionIterArg(number) || !sum.hasOneUse() ||
      !loop.getOps<scf::ForOp>().empty())
    return {};
  return steps;
}

/// Lets `loop` carry the last round of `steps`, and multiplies what is left of
/// it afterwards. The first iteration multiplies zeros.
static void expandLagging(RewriterBase &rewriter, scf::ForOp loop,
                          unsigned number, ArrayRef<GenericOp> steps,
                          const Device &device) {
  RoundBuilder rounds(rewriter, steps.front(), device);
  if (rounds.getGroup() > 1 || rounds.isScaled())
    return;
  rewriter.setInsertionPoint(loop);
  std::optional<Round> lag = rounds.createZeros();
  loop = cast<scf::ForOp>(*loop.replaceWithAdditionalIterOperands(
      rewriter, ArrayRef(lag->tiles), /*replaceInitOperandUsesInLoop=*/false));

  rewriter.setInsertionPointAfter(loop);
  llvm::copy(loop.getResults().take_back(2), lag->tiles.begin());
  Value sum = rounds.multiply(*lag, loop.getResult(number));
  rewriter.replaceAllUsesExcept(loop.getResult(number), sum,
                                sum.getDefiningOp());

  llvm::copy(loop.getRegionIterArgs().take_back(2), lag->tiles.begin());
  for (GenericOp step : steps)
    expand(rewriter, step, device, lag);
  Operation *yield = loop.getBody()->getTerminator();
  rewriter.modifyOpInPlace(yield, [&] {
    yield->setOperands(yield->getNumOperands() - 2, 2, ArrayRef(lag->tiles));
  });
}

void autosched::expandProducts(RewriterBase &rewriter, KernelOp kernel,
                               const Device &device) {
  kernel.walk([&](scf::ForOp loop) {
    for (unsigned number : llvm::seq(loop.getNumResults()))
      if (auto steps = findLaggingSteps(loop, number); !steps.empty())
        return expandLagging(rewriter, loop, number, steps, device);
  });
  kernel.walk([&](GenericOp op) {
    std::optional<Round> none;
    if (isMatrixStep(op) && getLaneLayout(op.getType(0)))
      expand(rewriter, op, device, none);
  });
}

namespace {

struct ExpandProductsPass
    : autosched::impl::ExpandProductsPassBase<ExpandProductsPass> {
  void runOnOperation() override {
    IRRewriter rewriter(&getContext());
    getOperation()->walk([&](KernelOp kernel) {
      FailureOr<Device> device = getDevice(kernel);
      if (failed(device) || failed(checkKernel(kernel, *device)))
        return signalPassFailure();
      expandProducts(rewriter, kernel, *device);
    });
  }
};

} // namespace
