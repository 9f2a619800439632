//===- Fold.cpp - Folds constants and ops without elements ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Rewrite.h"
#include "Shapes.h"
#include "Steps.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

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

/// Upstream folds the amounts only if that makes the result's type more static.
static LogicalResult foldPadAmounts(tensor::PadOp op,
                                    PatternRewriter &rewriter) {
  auto lows = getConstantIntValues(op.getMixedLowPad());
  auto highs = getConstantIntValues(op.getMixedHighPad());
  if (op->getNumOperands() == 1 || !lows || !highs ||
      tensor::PadOp::inferResultType(op.getSourceType(), *lows, *highs) !=
          op.getType())
    return failure();
  rewriter.modifyOpInPlace(op, [&] {
    op.getLowMutable().clear();
    op.getHighMutable().clear();
    op.setStaticLow(*lows);
    op.setStaticHigh(*highs);
  });
  return success();
}

/// ONNX passes a new shape as a tensor, and leaves the type dynamic.
static LogicalResult foldReshapeType(tensor::ReshapeOp op,
                                     PatternRewriter &rewriter) {
  DenseIntElementsAttr extents;
  if (op.getResultType().hasStaticShape() ||
      isDynamic(op.getSource().getType()) || !isPlainTensor(op.getSource()) ||
      !matchPattern(op.getShape(), m_Constant(&extents)))
    return failure();
  auto shape = llvm::map_to_vector(extents, std::mem_fn(&APInt::getSExtValue));
  if (llvm::any_of(shape, [](int64_t extent) { return extent < 0; }) ||
      countElements(Shape(ArrayRef(shape))) != countElements(op.getSource()))
    return failure();
  Type type = RankedTensorType::get(shape, getElementTypeOrSelf(op.getType()));
  if (!tensor::CastOp::areCastCompatible(type, op.getType()))
    return failure();
  rewriter.replaceOpWithNewOp<tensor::CastOp>(
      op, op.getType(),
      tensor::ReshapeOp::create(rewriter, op.getLoc(), type, op.getOperands()));
  return success();
}

static LogicalResult foldAllocation(bufferization::AllocTensorOp op,
                                    PatternRewriter &rewriter) {
  if (op.getCopy() || op.getMemorySpace() || isDynamic(op.getType()) ||
      !isPlainTensor(op))
    return failure();
  rewriter.replaceOp(op, createEmptyLike(rewriter, op.getLoc(), op));
  return success();
}

/// Whether `op` may be folded. Host code of other dialects stays as it is.
static bool isOurs(Operation *op) {
  return isa<affine::AffineApplyOp, bufferization::AllocTensorOp, cf::AssertOp>(
             op) ||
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
  patterns.add(narrowConstant)
      .add(foldPadAmounts)
      .add(foldReshapeType)
      .add(foldAllocation);

  // Upstream folds `x ^ x` to a constant even if its shape is dynamic.
  SmallVector<Operation *> ops = findOps(function, [](Operation *op) {
    return isOurs(op) && !(isTensorArithmetic(op) && isDynamic(op));
  });
  // The driver starts from the end of the list, and shapes flow forwards.
  std::reverse(ops.begin(), ops.end());
  applyPatterns(function, ops, std::move(patterns));
}

static bool hasNoElements(Value value) {
  return isPlainTensor(value) &&
         llvm::is_contained(cast<ShapedType>(value.getType()).getShape(), 0);
}

void autosched::foldEmptyOps(func::FuncOp function) {
  IRRewriter rewriter(function.getContext());
  function.walk([&](Operation *op) {
    rewriter.setInsertionPoint(op);
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (structured && llvm::any_of(op->getOperands(), hasNoElements))
      return rewriter.replaceOp(op,
                                SmallVector<Value>(structured.getDpsInits()));
    if (auto scatter = dyn_cast<ScatterOp>(op);
        scatter && llvm::any_of(op->getOperands(), hasNoElements))
      return rewriter.replaceOp(op, scatter.getDest());
    if (isOurs(op) && op->getNumResults() == 1 &&
        hasNoElements(op->getResult(0)))
      rewriter.replaceOp(
          op, createEmptyLike(rewriter, op->getLoc(), op->getResult(0)));
  });
}
