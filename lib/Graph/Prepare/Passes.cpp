//===- Passes.cpp - The passes that make up the prepare stage -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Passes.h"

#include "Dialects.h"
#include "Rewrite.h"
#include "Steps.h"
#include "Supported.h"
#include "Unpacking.h"
#include "autosched/Graph/Functions.h"
#include "autosched/Graph/Mask.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace autosched;

/// Applies `step` to each host function, if the module passes `check`.
static LogicalResult
rewriteFunctions(ModuleOp module, function_ref<LogicalResult(ModuleOp)> check,
                 function_ref<void(func::FuncOp)> step) {
  if (failed(check(module)))
    return failure();
  for (func::FuncOp function : getHostFunctions(module)) {
    step(function);
    eraseUnusedOps(function);
  }
  return success();
}

static void mergeRepeatedOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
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

namespace autosched {
#define GEN_PASS_DEF_ARRANGEFACTORSPASS
#define GEN_PASS_DEF_BINDSIZESPASS
#define GEN_PASS_DEF_CHECKGATHERSPASS
#define GEN_PASS_DEF_CHOOSELAYOUTPASS
#define GEN_PASS_DEF_DECOMPOSEPASS
#define GEN_PASS_DEF_FINDNANPOSITIONSPASS
#define GEN_PASS_DEF_FOLDCONSTANTSPASS
#define GEN_PASS_DEF_FOLDEXTENSIONSPASS
#define GEN_PASS_DEF_FOLDPOSITIONSPASS
#define GEN_PASS_DEF_FUSEELEMENTWISEPASS
#define GEN_PASS_DEF_FUSEVECTORPRODUCTSPASS
#define GEN_PASS_DEF_INLINECALLSPASS
#define GEN_PASS_DEF_JOINTASKSPASS
#define GEN_PASS_DEF_KEEPPACKEDPASS
#define GEN_PASS_DEF_MARKLOOPSPASS
#define GEN_PASS_DEF_MATERIALIZEVIEWSPASS
#define GEN_PASS_DEF_MERGEPRODUCTSPASS
#define GEN_PASS_DEF_NARROWTENSORSPASS
#define GEN_PASS_DEF_NORMALIZEPASS
#define GEN_PASS_DEF_RAISEMEMREFSPASS
#define GEN_PASS_DEF_REPACKWEIGHTSPASS
#define GEN_PASS_DEF_REPEATMASKTESTSPASS
#define GEN_PASS_DEF_SPLITINVARIANTWORKPASS
#define GEN_PASS_DEF_WIDENSUMSPASS
#include "autosched/Graph/Passes.h.inc"

namespace {
struct InlineCallsPass : impl::InlineCallsPassBase<InlineCallsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if ((!entry.empty() && failed(keepEntry(module, entry))) ||
        failed(inlineCalls(module)))
      signalPassFailure();
  }
};

struct RaiseMemRefsPass : impl::RaiseMemRefsPassBase<RaiseMemRefsPass> {
  void runOnOperation() override {
    if (failed(raiseMemRefs(getOperation())))
      signalPassFailure();
  }
};

struct FoldConstantsPass : impl::FoldConstantsPassBase<FoldConstantsPass> {
  void runOnOperation() override {
    llvm::for_each(getHostFunctions(getOperation()), foldConstants);
  }
};

struct FindNanPositionsPass
    : impl::FindNanPositionsPassBase<FindNanPositionsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkSupported,
                                findPositionsAfterNan)))
      signalPassFailure();
  }
};

struct MarkLoopsPass : impl::MarkLoopsPassBase<MarkLoopsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkSupported, markLoops)))
      signalPassFailure();
  }
};

struct BindSizesPass : impl::BindSizesPassBase<BindSizesPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(checkSizes(sizes, module.getLoc())) ||
        failed(checkSizes(typicalSizes, module.getLoc())) ||
        failed(checkSupported(module)) ||
        llvm::any_of(getHostFunctions(module), [&](func::FuncOp function) {
          return (function.isPublic() &&
                  failed(stateBounds(function, minSizes, maxSizes,
                                     typicalSizes))) ||
                 failed(bindSizes(function, sizes));
        }))
      signalPassFailure();
  }
};

struct DecomposePass : impl::DecomposePassBase<DecomposePass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkSupported,
                                [](func::FuncOp function) {
                                  foldEmptyOps(function);
                                  decomposeOps(function);
                                  scatterInsertions(function);
                                  decomposePlacements(function);
                                  decomposeElementOps(function);
                                  mergeRepeatedOps(function);
                                  passScalarsAsTensors(function);
                                })))
      signalPassFailure();
  }
};

struct CheckGathersPass : impl::CheckGathersPassBase<CheckGathersPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  simplifyGathers(function);
                                  eraseUnusedOps(function);
                                  checkGathers(function);
                                })))
      signalPassFailure();
  }
};

struct NormalizePass : impl::NormalizePassBase<NormalizePass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed, normalizeOps)))
      signalPassFailure();
  }
};

struct FoldPositionsPass : impl::FoldPositionsPassBase<FoldPositionsPass> {
  void runOnOperation() override {
    if (failed(
            rewriteFunctions(getOperation(), checkDecomposed, foldPositions)))
      signalPassFailure();
  }
};

struct WidenSumsPass : impl::WidenSumsPassBase<WidenSumsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed, widenSums)))
      signalPassFailure();
  }
};

struct ArrangeFactorsPass : impl::ArrangeFactorsPassBase<ArrangeFactorsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  orderScores(function);
                                  groupRepeatedFactors(function);
                                  foldBroadcastFactors(function);
                                })))
      signalPassFailure();
  }
};

struct ChooseLayoutPass : impl::ChooseLayoutPassBase<ChooseLayoutPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<ImageLayout> chosen = parseLayout(layout, module.getLoc());
    if (failed(chosen) || failed(rewriteFunctions(module, checkDecomposed,
                                                  [&](func::FuncOp function) {
                                                    chooseLayout(function,
                                                                 *chosen);
                                                  })))
      signalPassFailure();
  }
};

struct RepackWeightsPass : impl::RepackWeightsPassBase<RepackWeightsPass> {
  void runOnOperation() override {
    if (failed(
            rewriteFunctions(getOperation(), checkDecomposed, repackWeights)))
      signalPassFailure();
  }
};

struct SplitInvariantWorkPass
    : impl::SplitInvariantWorkPassBase<SplitInvariantWorkPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                splitInvariantWork)))
      signalPassFailure();
  }
};

struct FuseElementwisePass
    : impl::FuseElementwisePassBase<FuseElementwisePass> {
  void runOnOperation() override {
    if (failed(
            rewriteFunctions(getOperation(), checkDecomposed, fuseElementwise)))
      signalPassFailure();
  }
};

struct FoldExtensionsPass : impl::FoldExtensionsPassBase<FoldExtensionsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  if (foldExtendedFactors(function))
                                    rearrangeFactors(function);
                                })))
      signalPassFailure();
  }
};

struct NarrowTensorsPass : impl::NarrowTensorsPassBase<NarrowTensorsPass> {
  using Base::Base;

  void runOnOperation() override {
    ModuleOp module = getOperation();
    FailureOr<Type> narrow = parsePrecision(precision, module.getLoc());
    if (failed(narrow))
      return signalPassFailure();
    if (!*narrow)
      return;
    if (failed(rewriteFunctions(module, checkDecomposed,
                                [&](func::FuncOp function) {
                                  narrowTensors(function, *narrow);
                                  rearrangeFactors(function);
                                })))
      return signalPassFailure();
    module->setAttr(kPrecisionAttrName, TypeAttr::get(*narrow));
  }
};

struct FuseVectorProductsPass
    : impl::FuseVectorProductsPassBase<FuseVectorProductsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  foldScatterViews(function);
                                  eraseUnusedOps(function);
                                  fuseVectorProducts(function);
                                })))
      signalPassFailure();
  }
};

struct MergeProductsPass : impl::MergeProductsPassBase<MergeProductsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  if (!mergeProducts(function))
                                    return;
                                  eraseUnusedOps(function);
                                  fuseElementwise(function);
                                })))
      signalPassFailure();
  }
};

struct KeepPackedPass : impl::KeepPackedPassBase<KeepPackedPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                keepWeightsPacked)))
      signalPassFailure();
  }
};

struct MaterializeViewsPass
    : impl::MaterializeViewsPassBase<MaterializeViewsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  repeatScatteredResults(function);
                                  eraseUnusedOps(function);
                                  foldScatterViews(function);
                                  eraseUnusedOps(function);
                                  padFirstLayers(function);
                                  materializeViews(function);
                                })))
      signalPassFailure();
  }
};

struct RepeatMaskTestsPass
    : impl::RepeatMaskTestsPassBase<RepeatMaskTestsPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  repeatMaskTests(function);
                                  if (countHiddenKeys(function))
                                    mergeRepeatedOps(function);
                                })))
      signalPassFailure();
  }
};

struct JoinTasksPass : impl::JoinTasksPassBase<JoinTasksPass> {
  void runOnOperation() override {
    if (failed(rewriteFunctions(getOperation(), checkDecomposed,
                                [](func::FuncOp function) {
                                  joinGathers(function);
                                  eraseUnusedOps(function);
                                  joinReductions(function);
                                  joinMaps(function);
                                  joinCounters(function);
                                })))
      signalPassFailure();
  }
};
} // namespace
} // namespace autosched
