//===- Fold.cpp - Folds constants and ops without elements ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Shapes.h"
#include "Steps.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;

template <typename... Ops>
static void addCanonicalizations(RewritePatternSet &patterns) {
  (Ops::getCanonicalizationPatterns(patterns, patterns.getContext()), ...);
}

template <typename... Dialects>
static void addDialectCanonicalizations(RewritePatternSet &patterns) {
  (patterns.getContext()
       ->getLoadedDialect<Dialects>()
       ->getCanonicalizationPatterns(patterns),
   ...);
}

static LogicalResult narrowConstant(arith::TruncFOp op,
                                    PatternRewriter &rewriter) {
  TypedAttr value = foldFloatOp(op);
  if (!value)
    return failure();
  rewriter.replaceOpWithNewOp<arith::ConstantOp>(op, value);
  return success();
}

static bool isOurs(Operation *op) {
  return isa<cf::AssertOp, affine::AffineApplyOp>(op) ||
         isa_and_present<arith::ArithDialect, linalg::LinalgDialect,
                         math::MathDialect, tensor::TensorDialect>(
             op->getDialect());
}

void autosched::foldConstants(func::FuncOp function) {
  // The patterns of linalg.generic are left out: they take any copy between
  // equal maps, such as that of a diagonal, for a copy of the whole tensor.
  RewritePatternSet patterns(function.getContext());
  addDialectCanonicalizations<linalg::LinalgDialect, tensor::TensorDialect>(
      patterns);
  addCanonicalizations<
      cf::AssertOp, linalg::PackOp, linalg::UnPackOp, tensor::CastOp,
      tensor::CollapseShapeOp, tensor::ConcatOp, tensor::DimOp, tensor::EmptyOp,
      tensor::ExpandShapeOp, tensor::ExtractOp, tensor::ExtractSliceOp,
      tensor::GenerateOp, tensor::InsertSliceOp, tensor::PadOp>(patterns);
  patterns.add(narrowConstant);

  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isOurs(op))
      ops.push_back(op);
  });
  // The driver starts from the end of the list, and shapes flow forwards.
  std::reverse(ops.begin(), ops.end());
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
      .setScope(&function.getBody());
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

static bool hasNoElements(Type type) {
  return isPlainTensor(type) &&
         llvm::is_contained(cast<ShapedType>(type).getShape(), 0);
}

void autosched::foldEmptyOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (structured && llvm::is_contained(structured.getStaticLoopRanges(), 0))
      return rewriter.replaceOp(op,
                                SmallVector<Value>(structured.getDpsInits()));
    if (isOurs(op) && op->getNumResults() == 1 &&
        hasNoElements(op->getResultTypes()[0]))
      rewriter.replaceOp(
          op, createEmpty(rewriter, op->getLoc(), op->getResultTypes()[0]));
  });
}
