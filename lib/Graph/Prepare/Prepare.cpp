//===- Prepare.cpp - Turns any linalg into plain, fused linalg ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Dynamic/Dynamic.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Passes.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/Iterators.h"
#include "mlir/Transforms/CSE.h"

namespace autosched {
#define GEN_PASS_DEF_PREPAREPASS
#include "autosched/Graph/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

void autosched::eraseUnusedOps(func::FuncOp function) {
  function.getBody().walk<WalkOrder::PostOrder, ReverseIterator>(
      [](Operation *op) {
        if (isOpTriviallyDead(op))
          op->erase();
      });
}

static void mergeRepeatedOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

static void arrangeOperands(func::FuncOp function, Layout layout) {
  orderScores(function);
  foldBroadcastFactors(function);
  eraseUnusedOps(function);
  chooseLayout(function, layout);
  repackWeights(function);
  eraseUnusedOps(function);
  normalizeOps(function);
}

static void fuse(func::FuncOp function) {
  splitInvariantWork(function);
  eraseUnusedOps(function);
  fuseElementwise(function);
}

/// Brings the ops back into form after the types of factors have changed.
static void rearrangeFactors(func::FuncOp function) {
  eraseUnusedOps(function);
  repackWeights(function);
  eraseUnusedOps(function);
  normalizeOps(function);
  fuseElementwise(function);
}

/// Returns the type that f32 tensors are stored in, or null for f32 itself.
static FailureOr<Type> parsePrecision(StringRef name, Location loc) {
  Builder builder(loc.getContext());
  if (name == "f32")
    return Type();
  if (name == "f16")
    return Type(builder.getF16Type());
  if (name == "bf16")
    return Type(builder.getBF16Type());
  return emitError(loc) << "precision must be f32, f16 or bf16, not '" << name
                        << "'";
}

static FailureOr<Layout> parseLayout(StringRef name, Location loc) {
  if (name == "auto")
    return Layout::Auto;
  if (name == "nchw")
    return Layout::Nchw;
  if (name == "nhwc")
    return Layout::Nhwc;
  return emitError(loc) << "layout must be auto, nchw or nhwc, not '" << name
                        << "'";
}

namespace {
struct PreparePass : autosched::impl::PreparePassBase<PreparePass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Layout> chosen = parseLayout(layout, module.getLoc());
    FailureOr<Type> narrow = parsePrecision(precision, module.getLoc());
    if (failed(chosen) || failed(narrow) ||
        (!entry.empty() && failed(keepEntry(module, entry))))
      return signalPassFailure();
    inlineCalls(module);
    if (failed(raiseMemRefs(module)))
      return signalPassFailure();
    SmallVector<func::FuncOp> functions = getHostFunctions(module);
    for (func::FuncOp function : functions)
      foldConstants(function);
    if (failed(checkSupported(module)))
      return signalPassFailure();
    if (llvm::any_of(sizes, [](int64_t size) {
          return size < 1 || size > kMaxDynamicElements;
        })) {
      emitError(module.getLoc(), "sizes must be from 1 to 2^30");
      return signalPassFailure();
    }
    for (func::FuncOp function :
         llvm::make_filter_range(functions, hasDynamicOps)) {
      decomposeDynamicOps(function);
      widenSums(function, isDynamicRoot);
      if (*narrow)
        narrowDynamicFactors(function, *narrow);
      fuseDynamicOps(function);
    }
    if (failed(outlineDynamicTasks(functions, sizes)))
      return signalPassFailure();

    for (func::FuncOp function : functions) {
      foldEmptyOps(function);
      decomposeOps(function);
      decomposePlacements(function);
      decomposeElementOps(function);
      mergeRepeatedOps(function);
      passScalarsAsTensors(function);
      simplifyGathers(function);
      eraseUnusedOps(function);
      normalizeOps(function);
      widenSums(function, [](Operation *) { return true; });
      arrangeOperands(function, *chosen);
      fuse(function);
      if (foldBatchNorms(function))
        fuse(function);
      if (foldExtendedFactors(function))
        rearrangeFactors(function);
      if (*narrow) {
        narrowTensors(function, *narrow);
        rearrangeFactors(function);
      }
      if (mergeProducts(function)) {
        eraseUnusedOps(function);
        fuseElementwise(function);
      }
      materializeViews(function);
      eraseUnusedOps(function);
    }
    if (*narrow)
      module->setAttr(kPrecisionAttrName, TypeAttr::get(*narrow));
  }
};
} // namespace
