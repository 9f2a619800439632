//===- LowerNN.cpp - Lowers the nn dialect to linalg ----------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Frontend/Passes.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Func/Transforms/FuncConversions.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Iterators.h"

namespace autosched {
#define GEN_PASS_DEF_LOWERNNPASS
#include "autosched/Frontend/Passes.h.inc"
} // namespace autosched

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

Value nn::refuse(Lowering &b, Function function, Type element) {
  b.emitError() << "'" << stringifyFunction(function) << "' does not apply to "
                << element;
  return nullptr;
}

namespace {
/// Producers are looked at as they were, which the conversion allows since it
/// erases nothing before its end.
template <typename Op>
struct Lower : OpConversionPattern<Op> {
  Lower(const TypeConverter &types, MLIRContext *context,
        CheckedIndices &checked)
      : OpConversionPattern<Op>(types, context), checked(checked) {}

  LogicalResult
  matchAndRewrite(Op op, typename Op::Adaptor,
                  ConversionPatternRewriter &rewriter) const override {
    Lowering builder(op.getLoc(), rewriter, checked);
    Results results{lower(builder, op)};
    if (!results.front())
      return failure();
    rewriter.replaceOp(op, results);
    return success();
  }

  CheckedIndices &checked;
};

struct LowerNNPass : autosched::impl::LowerNNPassBase<LowerNNPass> {
  void runOnOperation() override {
    TypeConverter types;
    types.addConversion(getSignless);
    CheckedIndices checked;
    RewritePatternSet patterns(&getContext());
    patterns.add<
        Lower<AttentionOp>, Lower<CheckOp>, Lower<ConcatOp>,
        Lower<nn::ConstantOp>, Lower<ContractOp>, Lower<ConvOp>, Lower<FindOp>,
        Lower<GatherOp>, Lower<nn::IndexOp>, Lower<InsertOp>, Lower<MapOp>,
        Lower<NormalizeOp>, Lower<PadOp>, Lower<PoolOp>, Lower<RandomOp>,
        Lower<ReduceOp>, Lower<ReshapeOp>, Lower<ScanOp>, Lower<ScatterOp>,
        Lower<SearchOp>, Lower<SegmentsOp>, Lower<SizeOp>, Lower<SliceOp>,
        Lower<SoftmaxOp>, Lower<SortOp>, Lower<ViewOp>>(types, &getContext(),
                                                        checked);
    populateFunctionOpInterfaceTypeConversionPattern<func::FuncOp>(patterns,
                                                                   types);
    populateCallOpTypeConversionPattern(patterns, types);
    populateReturnOpTypeConversionPattern(patterns, types);

    ConversionTarget target(getContext());
    target.addIllegalDialect<NNDialect>();
    target.markUnknownOpDynamicallyLegal([&](Operation *op) {
      auto function = dyn_cast<func::FuncOp>(op);
      return function ? types.isSignatureLegal(function.getFunctionType())
                      : types.isLegal(op);
    });
    if (failed(applyPartialConversion(getOperation(), target,
                                      std::move(patterns))))
      return signalPassFailure();

    // What its readers compute themselves is left unused.
    getOperation()->walk<WalkOrder::PostOrder, ReverseIterator>(
        [](Operation *op) {
          if (isOpTriviallyDead(op))
            op->erase();
        });
  }
};
} // namespace
