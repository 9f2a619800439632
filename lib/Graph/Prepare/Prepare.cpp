//===- Prepare.cpp - Turns any linalg into plain, fused linalg ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Prepare/Dynamic/Dynamic.h"
#include "Rewrite.h"
#include "Steps.h"
#include "Supported.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Functions.h"
#include "autosched/Graph/Mask.h"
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
#include "mlir/Transforms/CSE.h"

namespace autosched {
#define GEN_PASS_DEF_PREPAREPASS
#include "autosched/Graph/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;

static void mergeRepeatedOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
}

static void decomposeAndNormalize(func::FuncOp function) {
  foldEmptyOps(function);
  decomposeOps(function);
  decomposePlacements(function);
  decomposeElementOps(function);
  mergeRepeatedOps(function);
  passScalarsAsTensors(function);
  simplifyGathers(function);
  eraseUnusedOps(function);
  checkGathers(function, [](Operation *) { return true; });
  normalizeOps(function);
  widenSums(function, [](Operation *) { return true; });
}

static void arrangeOperands(func::FuncOp function, ImageLayout layout) {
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

/// `narrow` is the type that f32 tensors are stored in, or null.
static void prepareStaticOps(func::FuncOp function, ImageLayout layout,
                             Type narrow) {
  decomposeAndNormalize(function);
  arrangeOperands(function, layout);
  fuse(function);
  if (foldExtendedFactors(function))
    rearrangeFactors(function);
  if (narrow) {
    narrowTensors(function, narrow);
    rearrangeFactors(function);
  }
  if (mergeProducts(function)) {
    eraseUnusedOps(function);
    fuseElementwise(function);
  }
  materializeViews(function);
  eraseUnusedOps(function);
  repeatMaskTests(function);
}

static void prepareDynamicOps(func::FuncOp function, Type narrow) {
  if (!hasDynamicOps(function))
    return;
  decomposeDynamicOps(function);
  foldEmptyOps(function);
  widenSums(function, isDynamicRoot);
  if (narrow)
    narrowDynamicFactors(function, narrow);
  fuseDynamicOps(function);
  checkGathers(function, isDynamicRoot);
  eraseNeedlessAssertions(function);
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

static FailureOr<ImageLayout> parseLayout(StringRef name, Location loc) {
  if (name == "auto")
    return ImageLayout::Auto;
  if (name == "nchw")
    return ImageLayout::Nchw;
  if (name == "nhwc")
    return ImageLayout::Nhwc;
  return emitError(loc) << "layout must be auto, nchw or nhwc, not '" << name
                        << "'";
}

static LogicalResult checkSizes(ArrayRef<int64_t> sizes, Location loc) {
  for (int64_t size : sizes)
    if (size < 1 || size > kMaxDynamicElements)
      return emitError(loc, "sizes must be from 1 to 2^30");
  return success();
}

namespace {
struct PreparePass : autosched::impl::PreparePassBase<PreparePass> {
  using Base::Base;

  LogicalResult prepare(ModuleOp module) {
    Location loc = module.getLoc();
    FailureOr<ImageLayout> chosen = parseLayout(layout, loc);
    FailureOr<Type> narrow = parsePrecision(precision, loc);
    if (failed(chosen) || failed(narrow) || failed(checkSizes(sizes, loc)))
      return failure();

    if (!entry.empty() && failed(keepEntry(module, entry)))
      return failure();
    if (failed(inlineCalls(module)) || failed(raiseMemRefs(module)))
      return failure();
    SmallVector<func::FuncOp> functions = getHostFunctions(module);
    llvm::for_each(functions, foldConstants);
    if (failed(checkSupported(module)))
      return failure();

    llvm::for_each(functions, findPositionsAfterNan);
    for (func::FuncOp function : functions)
      prepareDynamicOps(function, *narrow);
    if (failed(outlineDynamicTasks(functions, sizes)))
      return failure();

    for (func::FuncOp function : functions)
      prepareStaticOps(function, *chosen, *narrow);
    if (*narrow)
      module->setAttr(kPrecisionAttrName, TypeAttr::get(*narrow));
    return success();
  }

  void runOnOperation() override {
    if (failed(prepare(getOperation())))
      signalPassFailure();
  }
};
} // namespace
