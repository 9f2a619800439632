//===- LibraryCalls.cpp - Lowers math and 8-bit floats to library calls ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Conversion/ArithAndMathToAPFloat/ArithToAPFloat.h"
#include "mlir/Conversion/ArithAndMathToAPFloat/MathToAPFloat.h"
#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Conversion/MathToFuncs/MathToFuncs.h"
#include "mlir/Conversion/MathToLibm/MathToLibm.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Math/Transforms/Passes.h"
#include "mlir/IR/TypeUtilities.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

static bool computesOnSmallFloats(Operation *op) {
  auto isSmallFloat = [](Type type) {
    auto element = dyn_cast<FloatType>(getElementTypeOrSelf(type));
    return element && element.getWidth() <= 8;
  };
  return isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect()) &&
         !isa<arith::ConstantOp, arith::SelectOp, arith::BitcastOp>(op) &&
         (llvm::any_of(op->getOperandTypes(), isSmallFloat) ||
          llvm::any_of(op->getResultTypes(), isSmallFloat));
}

/// Upstream's passes would send every float of a module through APFloat, so the
/// ops that need it are outlined into a module of their own.
static LogicalResult emulateSmallFloats(ModuleOp module) {
  OwningOpRef<ModuleOp> helpers = ModuleOp::create(module.getLoc());
  unsigned numHelpers = 0;
  module.walk([&](Operation *op) {
    if (!computesOnSmallFloats(op))
      return;
    ImplicitLocOpBuilder builder(op->getLoc(), op->getContext());
    builder.setInsertionPointToEnd(helpers->getBody());
    auto helper = func::FuncOp::create(
        builder, "autosched_cpu_float" + std::to_string(numHelpers++),
        builder.getFunctionType(op->getOperandTypes(), op->getResultTypes()));
    builder.setInsertionPoint(op);
    op->replaceAllUsesWith(
        func::CallOp::create(builder, helper, op->getOperands()));

    builder.setInsertionPointToStart(helper.addEntryBlock());
    op->moveBefore(func::ReturnOp::create(builder, op->getResults()));
    op->setOperands(helper.getArguments());
  });
  if (numHelpers == 0)
    return success();

  PassManager passes(module.getContext());
  passes.addPass(createMathToAPFloatConversionPass());
  passes.addPass(createArithToAPFloatConversionPass());
  if (failed(passes.run(*helpers)))
    return failure();
  module.getBody()->getOperations().splice(module.end(),
                                           helpers->getBody()->getOperations());
  return success();
}

LogicalResult autosched::reference::lowerToLibraryCalls(ModuleOp module) {
  MLIRContext *context = module.getContext();
  PassManager passes(context);
  passes.addPass(createConvertComplexToStandardPass());
  passes.addPass(createConvertMathToFuncs());
  // libm has none of these.
  passes.addPass(math::createMathExpandOpsPass({{"rsqrt", "clampf"}}));
  if (failed(emulateSmallFloats(module)) || failed(passes.run(module)))
    return failure();

  // Upstream's pass refuses the ops that are better left to LLVM.
  RewritePatternSet patterns(context);
  populateMathToLibmConversionPatterns(patterns);
  return applyPatternsGreedily(module, std::move(patterns));
}
