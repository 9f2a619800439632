//===- ExpandMath.cpp - Applies the math library to ops -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Stages.h"
#include "Functions.h"
#include "autosched/Target/Passes.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Transforms/DialectConversion.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

namespace autosched {

using ElementFunction = std::function<Scalar(ArrayRef<Scalar>)>;

static unsigned getFloatWidth(Type type) {
  auto real = dyn_cast<FloatType>(getElementTypeOrSelf(type));
  return real ? real.getWidth() : 0;
}

static bool isSupportedType(Type type) {
  auto vector = dyn_cast<VectorType>(type);
  return getFloatWidth(type) <= 64 &&
         (vector ? !vector.isScalable() : !isa<ShapedType>(type));
}

/// Replaces `op` by `function` of each element of its operands. A GPU would
/// take a vector apart anyway, and scalars allow branches.
static LogicalResult replaceByElements(Operation *op, PatternRewriter &rewriter,
                                       const ElementFunction &function) {
  Type type = op->getResult(0).getType();
  if (!isSupportedType(type) ||
      !llvm::all_of(op->getOperandTypes(), isSupportedType))
    return rewriter.notifyMatchFailure(op, "unsupported type");

  ImplicitLocOpBuilder builder(op->getLoc(), rewriter);
  auto vectorType = dyn_cast<VectorType>(type);
  ArrayRef<int64_t> shape =
      vectorType ? vectorType.getShape() : ArrayRef<int64_t>();
  SmallVector<int64_t> strides = computeStrides(shape);
  SmallVector<Value> elements;
  for (int64_t i = 0; i < ShapedType::getNumElements(shape); ++i) {
    Scalars operands;
    for (Value operand : op->getOperands())
      operands.emplace_back(builder,
                            isa<VectorType>(operand.getType())
                                ? builder.createOrFold<vector::ExtractOp>(
                                      operand, delinearize(i, strides))
                                : operand);
    elements.push_back(function(operands).getValue());
  }
  if (vectorType)
    rewriter.replaceOpWithNewOp<vector::FromElementsOp>(op, type, elements);
  else
    rewriter.replaceOp(op, elements);
  return success();
}

/// Extends a float narrower than f32.
static Scalar widen(Scalar x) {
  unsigned width = getFloatWidth(x.getType());
  if (width == 0 || width >= 32)
    return x;
  return isByteFloat(x.getType()) ? extendByteFloat(x)
                                  : x.convertTo(x.getBuilder().getF32Type());
}

static Scalar narrow(Scalar x, Type type) {
  return isByteFloat(type) ? truncateToByteFloat(x, cast<FloatType>(type))
                           : x.convertTo(type);
}

/// Replaces `op` by `function`, which sees no float narrower than f32.
static LogicalResult replaceWidened(Operation *op, PatternRewriter &rewriter,
                                    const ElementFunction &function) {
  Type type = getElementTypeOrSelf(op->getResult(0));
  return replaceByElements(op, rewriter, [&](ArrayRef<Scalar> operands) {
    return narrow(function(llvm::map_to_vector(operands, widen)), type);
  });
}

namespace {
struct ExpandFunction : RewritePattern {
  ExpandFunction(MLIRContext *context, StringRef name, ElementFunction function)
      : RewritePattern(name, /*benefit=*/2, context),
        function(std::move(function)) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    return replaceWidened(op, rewriter, function);
  }

  ElementFunction function;
};

/// LLVM has no 8-bit floats, so whatever does more than move them uses f32.
struct ComputeByteFloatsInF32 : OpTraitRewritePattern<OpTrait::Elementwise> {
  using OpTraitRewritePattern::OpTraitRewritePattern;

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    auto isNarrow = [](Type type) {
      return isByteFloat(getElementTypeOrSelf(type));
    };
    if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
        isa<arith::SelectOp, arith::BitcastOp, arith::ScalingExtFOp,
            arith::ScalingTruncFOp>(op) ||
        op->getNumResults() != 1 ||
        !(isNarrow(op->getResult(0).getType()) ||
          llvm::any_of(op->getOperandTypes(), isNarrow)))
      return failure();
    if (auto cast = dyn_cast<arith::TruncFOp>(op))
      if (cast.getRoundingmode().value_or(
              arith::RoundingMode::to_nearest_even) !=
          arith::RoundingMode::to_nearest_even)
        return rewriter.notifyMatchFailure(op, "unsupported rounding mode");

    Type type = getElementTypeOrSelf(op->getResult(0));
    return replaceWidened(op, rewriter, [&](ArrayRef<Scalar> operands) {
      if (isa<arith::ExtFOp, arith::TruncFOp>(op))
        return operands[0];
      ImplicitLocOpBuilder &builder = operands[0].getBuilder();
      Operation *wide = builder.OpBuilder::create(
          op->getLoc(), op->getName().getIdentifier(),
          llvm::map_to_vector(operands, [](Scalar x) { return x.getValue(); }),
          isByteFloat(type) ? builder.getF32Type() : type, op->getAttrs());
      return operands[0].wrap(wide->getResult(0));
    });
  }
};
} // namespace

static LogicalResult splitSincos(math::SincosOp op, PatternRewriter &rewriter) {
  Value sine = math::SinOp::create(rewriter, op.getLoc(), op.getOperand());
  Value cosine = math::CosOp::create(rewriter, op.getLoc(), op.getOperand());
  rewriter.replaceOp(op, {sine, cosine});
  return success();
}

/// The smallest normal number is that of the operand's own type.
static LogicalResult expandIsNormal(math::IsNormalOp op,
                                    PatternRewriter &rewriter) {
  auto type = cast<FloatType>(getElementTypeOrSelf(op.getOperand()));
  return replaceWidened(op, rewriter, [&](ArrayRef<Scalar> x) {
    APFloat least = APFloat::getSmallestNormalized(type.getFloatSemantics());
    return (abs(x[0]) >= least.convertToDouble()) & (abs(x[0]) < kInfinity);
  });
}

template <typename Op>
static void addFunction(RewritePatternSet &patterns, ElementFunction function) {
  patterns.add<ExpandFunction>(patterns.getContext(), Op::getOperationName(),
                               std::move(function));
}

template <typename Op>
static void addUnary(RewritePatternSet &patterns, Scalar (*function)(Scalar)) {
  addFunction<Op>(patterns, [=](ArrayRef<Scalar> x) { return function(x[0]); });
}

template <typename Op>
static void addBinary(RewritePatternSet &patterns,
                      Scalar (*function)(Scalar, Scalar)) {
  addFunction<Op>(patterns,
                  [=](ArrayRef<Scalar> x) { return function(x[0], x[1]); });
}

static void populatePatterns(RewritePatternSet &patterns) {
  addUnary<math::AcosOp>(patterns, acos);
  addUnary<math::AcoshOp>(patterns, acosh);
  addUnary<math::AsinOp>(patterns, asin);
  addUnary<math::AsinhOp>(patterns, asinh);
  addUnary<math::AtanOp>(patterns, atan);
  addUnary<math::AtanhOp>(patterns, atanh);
  addUnary<math::CbrtOp>(patterns, cbrt);
  addUnary<math::CosOp>(patterns, cos);
  addUnary<math::CoshOp>(patterns, cosh);
  addUnary<math::ErfOp>(patterns, erf);
  addUnary<math::ErfcOp>(patterns, erfc);
  addUnary<math::ExpOp>(patterns, exp);
  addUnary<math::Exp2Op>(patterns, exp2);
  addUnary<math::ExpM1Op>(patterns, expm1);
  addUnary<math::LogOp>(patterns, log);
  addUnary<math::Log10Op>(patterns, log10);
  addUnary<math::Log1pOp>(patterns, log1p);
  addUnary<math::Log2Op>(patterns, log2);
  addUnary<math::SinOp>(patterns, sin);
  addUnary<math::SinhOp>(patterns, sinh);
  addUnary<math::TanOp>(patterns, tan);
  addUnary<math::TanhOp>(patterns, tanh);
  addUnary<math::RsqrtOp>(patterns, [](Scalar x) { return 1 / sqrt(x); });
  addUnary<math::IsNaNOp>(patterns, [](Scalar x) { return notEqual(x, x); });
  addUnary<math::IsInfOp>(patterns,
                          [](Scalar x) { return equal(abs(x), kInfinity); });
  addUnary<math::IsFiniteOp>(patterns,
                             [](Scalar x) { return abs(x) < kInfinity; });
  addBinary<math::Atan2Op>(patterns, atan2);
  addBinary<math::PowFOp>(patterns, pow);
  addBinary<math::FPowIOp>(patterns, powOfInteger);
  addBinary<math::IPowIOp>(patterns, integerPow);
  addBinary<arith::RemFOp>(patterns, fmod);
  addFunction<math::ClampFOp>(patterns, [](ArrayRef<Scalar> x) {
    Scalar below =
        x[0].create<arith::MinimumFOp>(x[0].getValue(), x[2].getValue());
    return below.create<arith::MaximumFOp>(below.getValue(), x[1].getValue());
  });
  patterns.add(splitSincos, /*benefit=*/2).add(expandIsNormal, /*benefit=*/2);
  patterns.add<ComputeByteFloatsInF32>(patterns.getContext());

  arith::populateCeilFloorDivExpandOpsPatterns(patterns);
  arith::populateExpandF4E2M1Patterns(patterns);
  arith::populateExpandF8E8M0Patterns(patterns);
  arith::populateExpandScalingExtTruncPatterns(patterns);
}

static LogicalResult expandComplex(Operation *root) {
  RewritePatternSet patterns(root->getContext());
  populateComplexToStandardConversionPatterns(patterns);
  ConversionTarget target(*root->getContext());
  target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
  target.addLegalOp<complex::CreateOp, complex::ImOp, complex::ReOp>();
  return applyPartialConversion(root, target, std::move(patterns));
}

LogicalResult expandMath(Operation *root) {
  auto findComplex = [](Operation *op) {
    return isa_and_present<complex::ComplexDialect>(op->getDialect())
               ? WalkResult::interrupt()
               : WalkResult::advance();
  };
  if (root->walk(findComplex).wasInterrupted() && failed(expandComplex(root)))
    return failure();
  RewritePatternSet patterns(root->getContext());
  populatePatterns(patterns);
  (void)applyPatternsGreedily(root, std::move(patterns));
  return success();
}

#define GEN_PASS_DEF_EXPANDMATHPASS
#include "autosched/Target/Passes.h.inc"

namespace {
struct ExpandMathPass : impl::ExpandMathPassBase<ExpandMathPass> {
  void runOnOperation() override {
    if (failed(expandMath(getOperation())))
      signalPassFailure();
  }
};
} // namespace
} // namespace autosched
