//===- HostSizes.cpp - The dynamic sizes of a host function ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "HostSizes.h"
#include "Dynamic.h"
#include "Elementwise.h"
#include "Prepare/Rewrite.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

/// Unless the user names them, extents are large enough for real tiles, and
/// tensors small enough to be measured quickly.
static constexpr int64_t kUsualSize = 256, kUsualWindow = 3,
                         kUsualElements = 1 << 23;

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

bool autosched::isExactSize(Value value, SizeAnalysis &analysis) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<tensor::DimOp>(op))
    return true;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivUIOp>(op) &&
      !isNeverNegative(analysis.getSize(op->getOperand(0))))
    return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return isExactSize(operand, analysis);
  });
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
    if (size && !op->hasTrait<OpTrait::ConstantLike>() &&
        isExactSize(op->getResult(0), analysis))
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
  SmallVector<unsigned> reductions;
  structured.getReductionDims(reductions);
  for (AffineExpr index : llvm::make_first_range(accesses))
    for (unsigned loop : reductions)
      if (index.getKind() == AffineExprKind::Add && index.isFunctionOfDim(loop))
        windows.insert(loops[loop]);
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

static int64_t evaluate(AffineExpr size, ArrayRef<int64_t> values) {
  return toShape(size.replaceSymbols(toExtents(values, size.getContext())))
      .front();
}

/// Moves one of `values`, from number `first` on, just far enough for `margin`
/// not to be negative: up if that helps, else down.
static void meet(AffineExpr margin, MutableArrayRef<int64_t> values,
                 unsigned first) {
  for (int64_t limit : {kMaxDynamicElements, int64_t(1)})
    for (int64_t &value : values.drop_front(first)) {
      int64_t failing = std::exchange(value, limit), best = limit;
      if (evaluate(margin, values) < 0) {
        value = failing;
        continue;
      }
      while (std::abs(best - failing) > 1) {
        value = std::midpoint(best, failing);
        (evaluate(margin, values) < 0 ? failing : best) = value;
      }
      value = best;
      return;
    }
  // It may take several together.
  for (auto [number, value] : llvm::drop_begin(llvm::enumerate(values), first))
    if (margin.isFunctionOfSymbol(number))
      value = std::max<int64_t>(value / 2, 1);
}

/// Changes `values`, from number `first` on, until no margin is negative.
/// Returns whether that worked.
static bool meetAll(ArrayRef<AffineExpr> margins,
                    MutableArrayRef<int64_t> values, unsigned first) {
  // Meeting one margin may break an earlier one.
  for (size_t round = 0; round < values.size() + 32; ++round) {
    bool holds = true;
    for (AffineExpr margin : margins)
      if (evaluate(margin, values) < 0) {
        holds = false;
        meet(margin, values, first);
      }
    if (holds)
      return true;
  }
  return false;
}

FailureOr<SmallVector<int64_t>>
autosched::chooseTunedSizes(func::FuncOp function, SizeAnalysis &analysis,
                            ArrayRef<int64_t> named) {
  MLIRContext *context = function.getContext();
  size_t argumentSymbols = analysis.getSymbols().size();
  bool namesEach = named.size() > 1;
  if (namesEach && named.size() != argumentSymbols)
    return emitError(function.getLoc())
           << "sizes= has " << named.size() << " values, but the arguments of @"
           << function.getName() << " have " << argumentSymbols
           << " dynamic extents";
  Constraints constraints;
  SetVector<AffineExpr> volumes, extents;
  function.walk([&](Operation *op) {
    if (!isDynamicRoot(op) && !isDynamicView(op))
      return;
    constraints.add(op, analysis);
    for (Value value : getUsedValues(op)) {
      if (!isDynamic(value.getType()))
        continue;
      Extents shape = analysis.getExtents(value);
      if (llvm::is_contained(shape, 0))
        continue;
      volumes.insert(multiply(shape, context));
      extents.insert_range(shape);
    }
  });
  Extents meanings = constraints.unify(analysis.getSymbols().size(), context);
  SmallVector<AffineExpr> margins(constraints.nonNegatives.getArrayRef());
  for (AffineExpr extent : extents)
    margins.push_back(extent - 1);
  for (auto [first, second] : constraints.equalities)
    margins.append({first - second, second - first});
  for (AffineExpr &margin : margins)
    margin =
        simplifyAffineExpr(margin.replaceSymbols(meanings), 0, meanings.size());

  // `size` is that of the symbols which are neither named nor tied to another,
  // as far as the ops allow.
  bool fits = true;
  auto solve = [&](int64_t size) {
    SmallVector<int64_t> free(meanings.size(), size);
    for (AffineExpr window : constraints.windows)
      if (auto symbol =
              dyn_cast<AffineSymbolExpr>(window.replaceSymbols(meanings));
          symbol && named.empty())
        free[symbol.getPosition()] = kUsualWindow;
    if (namesEach)
      llvm::copy(named, free.begin());
    SmallVector<int64_t> moved = free;
    fits = meetAll(margins, moved, namesEach ? named.size() : 0);
    return llvm::to_vector(llvm::map_range(meanings, [&](AffineExpr meaning) {
      return evaluate(meaning, fits ? moved : free);
    }));
  };
  auto allHave = [&](ArrayRef<int64_t> sizes, int64_t least, int64_t most) {
    return llvm::all_of(volumes, [&](AffineExpr volume) {
      int64_t elements = evaluate(volume, sizes);
      return least <= elements && elements <= most;
    });
  };
  int64_t size = named.empty() ? kUsualSize : named.front();
  while (named.empty() && size > 1 && !allHave(solve(size), 0, kUsualElements))
    size /= 2;

  SmallVector<int64_t> sizes = solve(size);
  ArrayRef<int64_t> ofArguments = ArrayRef(sizes).take_front(argumentSymbols);
  if ((namesEach && (!fits || named != ofArguments)) ||
      !allHave(sizes, 1, kMaxDynamicElements))
    return emitError(function.getLoc())
           << "@" << function.getName()
           << " cannot be tuned for these sizes: its ops' extents must agree, "
              "windows and slices stay inside their tensors, and each tensor "
              "have from 1 to 2^30 elements; name others with sizes=";
  function->setAttr(kSizesAttrName,
                    DenseI64ArrayAttr::get(context, ofArguments));
  return sizes;
}
