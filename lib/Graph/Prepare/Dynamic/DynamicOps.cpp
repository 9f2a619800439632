//===- DynamicOps.cpp - Decompose and fuse ops of dynamic shape -----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dynamic.h"
#include "Elementwise.h"
#include "Prepare/Steps.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Linalg/Transforms/Transforms.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;
using namespace autosched;

bool autosched::isDynamicView(Operation *op) {
  if (!op || !isDynamic(op) || op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResultTypes()[0]))
    return false;
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return pad.getConstantPaddingValue() != nullptr;
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op)) {
    // Of a tensor in memory, these are free on the host.
    Operation *source = op->getOperand(0).getDefiningOp();
    return isDynamicView(source);
  }
  return isa<tensor::EmptyOp, linalg::FillOp, tensor::ExtractSliceOp>(op);
}

bool autosched::isDynamicRoot(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.hasPureTensorSemantics() &&
         !isDynamicView(op) && llvm::any_of(getUsedValues(op), [](Value value) {
           return isDynamic(value.getType()) ||
                  isDynamicView(value.getDefiningOp());
         });
}

Value autosched::createEmptyLike(OpBuilder &builder, Value tensor,
                                 Type element) {
  Location loc = tensor.getLoc();
  auto type = cast<RankedTensorType>(tensor.getType());
  return tensor::EmptyOp::create(
      builder, loc, element ? type.clone(element) : type,
      tensor::createDynamicDimValues(builder, loc, tensor));
}

Value autosched::createDynamicMap(
    OpBuilder &builder, Location loc, ValueRange inputs, Value init,
    function_ref<Value(ImplicitLocOpBuilder &, ValueRange)> compute) {
  int64_t rank = cast<RankedTensorType>(init.getType()).getRank();
  auto map = linalg::GenericOp::create(
      builder, loc, init.getType(), inputs, init,
      SmallVector<AffineMap>(inputs.size() + 1,
                             builder.getMultiDimIdentityMap(rank)),
      SmallVector<utils::IteratorType>(rank, utils::IteratorType::parallel),
      [&](OpBuilder &nested, Location, ValueRange elements) {
        ImplicitLocOpBuilder body(loc, nested);
        linalg::YieldOp::create(body, compute(body, elements));
      });
  return map.getResult(0);
}

static OpFoldResult add(OpBuilder &builder, Location loc, OpFoldResult first,
                        OpFoldResult second, int64_t sign = 1) {
  return affine::makeComposedFoldedAffineApply(
      builder, loc,
      builder.getAffineSymbolExpr(0) + builder.getAffineSymbolExpr(1) * sign,
      {first, second});
}

/// Returns `whole` with `part` at `offsets`: a choice between it and the padded
/// part.
static Value place(OpBuilder &builder, Location loc, Value part, Value whole,
                   ArrayRef<OpFoldResult> offsets) {
  auto type = cast<RankedTensorType>(whole.getType());
  SmallVector<OpFoldResult> ends, rests;
  for (auto [offset, size, total] :
       llvm::zip(offsets, tensor::getMixedSizes(builder, loc, part),
                 tensor::getMixedSizes(builder, loc, whole))) {
    ends.push_back(add(builder, loc, offset, size));
    rests.push_back(add(builder, loc, total, ends.back(), -1));
  }
  Value zero = arith::ConstantOp::create(
      builder, loc, builder.getZeroAttr(type.getElementType()));
  Value padded =
      tensor::PadOp::create(builder, loc, type, part, offsets, rests, zero);
  auto toValue = [&](OpFoldResult size) {
    return getValueOrCreateConstantIndexOp(builder, loc, size);
  };
  auto first = llvm::map_to_vector(offsets, toValue);
  auto last = llvm::map_to_vector(ends, toValue);
  return createDynamicMap(
      builder, loc, {padded, whole}, createEmptyLike(builder, whole),
      [&](ImplicitLocOpBuilder &b, ValueRange arguments) {
        Value chosen = arguments[0];
        for (auto [dim, begin, end] : llvm::enumerate(first, last)) {
          if (isZeroInteger(begin) && isZeroInteger(rests[dim]))
            continue;
          Value index = linalg::IndexOp::create(b, dim);
          Value isInside =
              arith::CmpIOp::create(b, arith::CmpIPredicate::ult,
                                    arith::SubIOp::create(b, index, begin),
                                    arith::SubIOp::create(b, end, begin));
          chosen = arith::SelectOp::create(b, isInside, chosen, arguments[1]);
        }
        return chosen;
      });
}

static Value decompose(OpBuilder &builder, tensor::ConcatOp op) {
  Location loc = op.getLoc();
  RankedTensorType type = op.getType();
  SmallVector<OpFoldResult> zeros(type.getRank(), builder.getIndexAttr(0));
  SmallVector<SmallVector<OpFoldResult>> offsets = {zeros};
  for (Value input : op.getInputs()) {
    offsets.push_back(zeros);
    offsets.back()[op.getDim()] =
        add(builder, loc, offsets.end()[-2][op.getDim()],
            tensor::getMixedSize(builder, loc, input, op.getDim()));
  }
  SmallVector<OpFoldResult> shape =
      tensor::getMixedSizes(builder, loc, op.getInputs().front());
  shape[op.getDim()] = offsets.back()[op.getDim()];
  SmallVector<Value> sizes;
  for (auto [dim, size] : llvm::enumerate(shape))
    if (type.isDynamicDim(dim))
      sizes.push_back(getValueOrCreateConstantIndexOp(builder, loc, size));
  Value whole = tensor::EmptyOp::create(builder, loc, type, sizes);
  for (auto [input, offset] : llvm::zip(op.getInputs(), offsets))
    whole = place(builder, loc, input, whole, offset);
  return whole;
}

static Value decompose(OpBuilder &builder, tensor::SplatOp op) {
  Value empty = tensor::EmptyOp::create(builder, op.getLoc(), op.getType(),
                                        op.getDynamicSizes());
  return linalg::FillOp::create(builder, op.getLoc(), op.getInput(), empty)
      .getResult(0);
}

static Value decompose(OpBuilder &builder, tensor::GenerateOp op) {
  Value empty = tensor::EmptyOp::create(builder, op.getLoc(), op.getType(),
                                        op.getDynamicExtents());
  return createDynamicMap(
      builder, op.getLoc(), {}, empty,
      [&](ImplicitLocOpBuilder &b, ValueRange) {
        Block &body = op.getBody().front();
        IRMapping mapping;
        for (BlockArgument index : body.getArguments())
          mapping.map(index, linalg::IndexOp::create(b, index.getArgNumber()));
        for (Operation &scalar : body.without_terminator())
          b.clone(scalar, mapping);
        return mapping.lookupOrDefault(body.getTerminator()->getOperand(0));
      });
}

static void decomposeDynamicOp(RewriterBase &rewriter, Operation *op) {
  bool gathersDynamic = isa<tensor::GenerateOp>(op) &&
                        llvm::any_of(getUsedValues(op), [](Value value) {
                          return isDynamic(value.getType());
                        });
  if ((!isDynamic(op) && !gathersDynamic) || op->getNumResults() == 0 ||
      !isa<RankedTensorType>(op->getResultTypes()[0]))
    return;
  rewriter.setInsertionPoint(op);
  bool hasZero = getElementTypeOrSelf(op->getResult(0)).isIntOrIndexOrFloat();
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    rewriter.replaceOp(op, *softmax.decomposeOperation(rewriter));
  } else if (auto splat = dyn_cast<tensor::SplatOp>(op)) {
    rewriter.replaceOp(op, decompose(rewriter, splat));
  } else if (auto generate = dyn_cast<tensor::GenerateOp>(op)) {
    rewriter.replaceOp(op, decompose(rewriter, generate));
  } else if (auto concat = dyn_cast<tensor::ConcatOp>(op); concat && hasZero) {
    rewriter.replaceOp(op, decompose(rewriter, concat));
  } else if (auto insert = dyn_cast<tensor::InsertSliceOp>(op)) {
    if (hasZero && insert.hasUnitStride() && insert.getDroppedDims().none())
      rewriter.replaceOp(op, place(rewriter, op->getLoc(), insert.getSource(),
                                   insert.getDest(), insert.getMixedOffsets()));
  } else if (isDynamicRoot(op) &&
             cast<linalg::LinalgOp>(op).isAllParallelLoops()) {
    generalize(rewriter, cast<linalg::LinalgOp>(op));
  }
}

static void applyTo(func::FuncOp function,
                    function_ref<bool(Operation *)> isTarget,
                    RewritePatternSet patterns) {
  SmallVector<Operation *> ops;
  function.walk([&](Operation *op) {
    if (isTarget(op))
      ops.push_back(op);
  });
  GreedyRewriteConfig config;
  config.setStrictness(GreedyRewriteStrictness::ExistingAndNewOps)
      .setScope(&function.getBody());
  (void)applyOpPatternsGreedily(ops, std::move(patterns), config);
}

static bool shouldFuse(OpOperand *use) {
  auto producer = use->get().getDefiningOp<linalg::GenericOp>();
  auto consumer = dyn_cast<linalg::GenericOp>(use->getOwner());
  if (!producer || !consumer || !isDynamicRoot(producer))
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

bool autosched::hasDynamicOps(func::FuncOp function) {
  WalkResult search = function.walk([](Operation *op) {
    return isDynamic(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return search.wasInterrupted();
}

void autosched::decomposeDynamicOps(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  RewritePatternSet conversions(context);
  linalg::populateElementwiseToLinalgConversionPatterns(conversions);
  applyTo(
      function,
      [](Operation *op) { return isDynamic(op) && isTensorArithmetic(op); },
      std::move(conversions));
  IRRewriter rewriter(context);
  function.walk([&](Operation *op) { decomposeDynamicOp(rewriter, op); });
}

void autosched::fuseDynamicOps(func::FuncOp function) {
  MLIRContext *context = function.getContext();
  IRRewriter rewriter(context);
  resolveExtents(function);
  // Each fusion leaves dead users behind, which hide the next one.
  for (bool hasChanged = true; hasChanged; resolveExtents(function)) {
    RewritePatternSet fusions(context);
    linalg::populateElementwiseOpsFusionPatterns(fusions, shouldFuse);
    size_t before = countGenerics(function);
    applyTo(function, isDynamicRoot, std::move(fusions));
    eraseUnusedOps(function);
    hasChanged = countGenerics(function) < before;
  }
  materializeDynamicViews(rewriter, function);
  resolveExtents(function);
}

Value autosched::createHostSize(OpBuilder &builder, Location loc,
                                AffineExpr size, const SizeAnalysis &analysis) {
  if (auto constant = dyn_cast<AffineConstantExpr>(size))
    return arith::ConstantIndexOp::create(builder, loc, constant.getValue());
  SmallVector<Value> operands;
  Extents renumbered;
  for (auto [number, symbol] : llvm::enumerate(analysis.getSymbols())) {
    renumbered.push_back(builder.getAffineSymbolExpr(operands.size()));
    if (size.isFunctionOfSymbol(number))
      operands.push_back(
          tensor::DimOp::create(builder, loc, symbol.first, symbol.second));
  }
  return builder.createOrFold<affine::AffineApplyOp>(
      loc, AffineMap::get(0, operands.size(), size.replaceSymbols(renumbered)),
      operands);
}

void autosched::resolveExtents(func::FuncOp function) {
  SizeAnalysis analysis(function);
  SmallVector<std::pair<Operation *, AffineExpr>> sizes;
  function.walk([&](Operation *op) {
    // Asking in program order keeps the recursion shallow.
    for (Value result : op->getResults())
      if (isa<TensorType>(result.getType()) && isDynamic(result.getType()))
        analysis.getExtents(result);
    if (op->getNumResults() != 1 || !op->getResultTypes()[0].isIndex())
      return;
    AffineExpr size = analysis.getSize(op->getResult(0));
    if (size && !op->hasTrait<OpTrait::ConstantLike>())
      sizes.emplace_back(op, size);
  });
  IRRewriter rewriter(function.getContext());
  for (auto [op, size] : sizes) {
    Operation *outer = op;
    while (isa<linalg::LinalgOp>(outer->getParentOp()))
      outer = outer->getParentOp();
    rewriter.setInsertionPoint(outer);
    rewriter.replaceOp(op,
                       createHostSize(rewriter, op->getLoc(), size, analysis));
  }
  eraseUnusedOps(function);
}

void Constraints::add(Operation *op, SizeAnalysis &analysis) {
  auto requireInside = [&](AffineExpr index, AffineExpr extent) {
    nonNegatives.insert(extent - 1 - index);
  };
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op)) {
    for (auto [offset, size, stride, extent] : llvm::zip(
             slice.getMixedOffsets(), slice.getMixedSizes(),
             slice.getMixedStrides(), analysis.getExtents(slice.getSource()))) {
      AffineExpr first = analysis.getSize(offset),
                 count = analysis.getSize(size),
                 step = analysis.getSize(stride);
      if (first && count && step) {
        nonNegatives.insert(first);
        requireInside(first + (count - 1) * step, extent);
      }
    }
  }
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return;
  SmallVector<std::pair<AffineExpr, AffineExpr>> accesses;
  for (OpOperand &operand : llvm::reverse(op->getOpOperands()))
    if (isa<TensorType>(operand.get().getType()))
      for (auto [index, extent] :
           llvm::zip(structured.getMatchingIndexingMap(&operand).getResults(),
                     analysis.getExtents(operand.get())))
        accesses.emplace_back(index, extent);
  Extents loops(structured.getNumLoops());
  for (auto [index, extent] : accesses) {
    if (auto loop = dyn_cast<AffineDimExpr>(index)) {
      AffineExpr &known = loops[loop.getPosition()];
      if (known && known != extent)
        equalities.insert({known, extent});
      known = known ? known : extent;
    }
  }
  for (AffineExpr &loop : loops)
    loop = loop - 1;
  for (auto [index, extent] : accesses)
    if (!isa<AffineDimExpr>(index))
      requireInside(index.replaceDims(loops), extent);
}

Extents Constraints::unify(unsigned count, MLIRContext *context) const {
  Extents meanings(count);
  bindSymbolsList(context, MutableArrayRef(meanings));
  for (auto [first, second] : equalities) {
    AffineExpr left = first.replaceSymbols(meanings),
               right = second.replaceSymbols(meanings);
    auto isFree = [](AffineExpr expr, AffineExpr other) {
      auto symbol = dyn_cast<AffineSymbolExpr>(expr);
      return symbol && !other.isFunctionOfSymbol(symbol.getPosition());
    };
    if (!isFree(right, left))
      std::swap(left, right);
    if (isFree(right, left))
      for (AffineExpr &meaning : meanings)
        meaning = meaning.replace(right, left);
  }
  return meanings;
}
