//===- BoundLoop.cpp - Skips the iterations that a mask hides -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/Index.h"
#include "../Analysis/View.h"
#include "Grid.h"
#include "Masks.h"
#include "autosched/Transforms/Product.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

namespace {

/// Bounds on a margin throughout a tile.
struct Bounds {
  AffineExpr least, greatest;
};

/// Its expressions have these symbols: the task's sizes, loaded indices, the
/// workgroup's position, and last the iteration.
class LoopBounder {
public:
  LoopBounder(RewriterBase &rewriter, scf::ForOp loop);

  void run();

private:
  /// Returns nothing if `margin` depends on other values.
  std::optional<Bounds> bound(AffineExpr margin, ValueRange own,
                              ArrayRef<int64_t> shape) const;
  Bounds bound(AffineExpr expr, ArrayRef<int64_t> shape) const;
  bool haveOneQuotient(Bounds bounds, int64_t divisor) const;
  /// Returns the least of `values`.
  Value createMin(ArrayRef<AffineExpr> values, ValueRange operands);

  void addMargin(Bounds bounds);
  void addMask(GenericOp mask);
  void addFactors(GenericOp step);
  void setBounds();

  RewriterBase &rewriter;
  scf::ForOp loop;
  KernelOp kernel;
  Location loc;
  SmallVector<Value> symbols;
  /// No iteration before one of these, or from one of those on, has an effect.
  SmallVector<AffineExpr> starts, ends;
};

} // namespace

LoopBounder::LoopBounder(RewriterBase &rewriter, scf::ForOp loop)
    : rewriter(rewriter), loop(loop), kernel(loop->getParentOfType<KernelOp>()),
      loc(loop.getLoc()), symbols(getSizeArguments(loop)) {
  for (LoadIndexOp load : loop->getBlock()->getOps<LoadIndexOp>())
    if (load->isBeforeInBlock(loop))
      symbols.push_back(load);
  llvm::append_range(symbols, kernel.getPosition());
  symbols.push_back(loop.getInductionVar());
}

bool LoopBounder::haveOneQuotient(Bounds bounds, int64_t divisor) const {
  IndexAlgebra algebra;
  auto variables = llvm::map_to_vector(
      symbols, [&](Value) { return algebra.createVariable(INT32_MAX); });
  return llvm::all_equal(
      algebra.apply(AffineMap::get(0, symbols.size(),
                                   {bounds.least.floorDiv(divisor),
                                    bounds.greatest.floorDiv(divisor)},
                                   loc.getContext()),
                    {}, variables));
}

Bounds LoopBounder::bound(AffineExpr expr, ArrayRef<int64_t> shape) const {
  AffineExpr zero = rewriter.getAffineConstantExpr(0);
  if (auto dim = dyn_cast<AffineDimExpr>(expr))
    return {zero, zero + (shape[dim.getPosition()] - 1)};
  if (expr.isSymbolicOrConstant())
    return {expr, expr};
  auto binary = cast<AffineBinaryOpExpr>(expr);
  Bounds lhs = bound(binary.getLHS(), shape),
         rhs = bound(binary.getRHS(), shape);
  // Otherwise the right operand is a constant, or a size.
  auto constant = dyn_cast<AffineConstantExpr>(binary.getRHS());
  if (expr.getKind() == AffineExprKind::Mul && constant &&
      constant.getValue() < 0)
    std::swap(lhs.least, lhs.greatest);
  if (expr.getKind() == AffineExprKind::Mod &&
      !(constant && haveOneQuotient(lhs, constant.getValue())))
    return {zero, binary.getRHS() - 1};
  return {getAffineBinaryOpExpr(expr.getKind(), lhs.least, rhs.least),
          getAffineBinaryOpExpr(expr.getKind(), lhs.greatest, rhs.greatest)};
}

std::optional<Bounds> LoopBounder::bound(AffineExpr margin, ValueRange own,
                                         ArrayRef<int64_t> shape) const {
  SmallVector<AffineExpr> renamed;
  for (Value symbol : own) {
    const Value *found = llvm::find(symbols, symbol);
    if (found == symbols.end())
      return std::nullopt;
    renamed.push_back(rewriter.getAffineSymbolExpr(found - symbols.begin()));
  }
  return bound(margin.replaceSymbols(renamed), shape);
}

Value LoopBounder::createMin(ArrayRef<AffineExpr> values, ValueRange operands) {
  return rewriter.createOrFold<affine::AffineMinOp>(
      loc, AffineMap::get(0, operands.size(), values, loc.getContext()),
      operands);
}

void LoopBounder::addMargin(Bounds bounds) {
  unsigned last = symbols.size() - 1;
  AffineExpr iteration = rewriter.getAffineSymbolExpr(last);
  auto simplify = [&](AffineExpr expr) {
    return simplifyAffineExpr(expr, 0, symbols.size());
  };
  auto at = [&](int64_t number) {
    return bounds.greatest.replace(iteration,
                                   rewriter.getAffineConstantExpr(number));
  };
  auto slope = dyn_cast<AffineConstantExpr>(simplify(at(1) - at(0)));
  if (!slope || simplify(bounds.greatest - at(0) - iteration * slope) != 0)
    return;
  if (slope.getValue() > 0)
    starts.push_back(-at(0).floorDiv(slope));
  if (slope.getValue() < 0)
    ends.push_back(at(0).floorDiv(-slope) + 1);
}

/// Most tiles have nothing hidden, and skip the mask.
void LoopBounder::addMask(GenericOp mask) {
  Value tile = mask.getOutputs().front();
  SmallVector<AffineExpr> least;
  for (Value input : mask.getInputs()) {
    auto test = input.getDefiningOp<ReadOp>();
    if (std::optional<Bounds> bounds =
            test ? bound(test.getMap().getResult(0), test.getSymbols(),
                         getShape(tile))
                 : std::nullopt) {
      addMargin(*bounds);
      least.push_back(bounds->least);
    }
  }
  if (least.size() != mask.getInputs().size())
    return;

  rewriter.setInsertionPoint(mask);
  Value margin = createMin(least, symbols);
  Value isSeen =
      arith::CmpIOp::create(rewriter, loc, arith::CmpIPredicate::sge, margin,
                            arith::ConstantIndexOp::create(rewriter, loc, 0));
  auto branch = scf::IfOp::create(rewriter, loc, tile.getType(), isSeen,
                                  /*withElseRegion=*/true);
  rewriter.replaceAllUsesWith(mask.getResult(0), branch.getResult(0));
  rewriter.setInsertionPointToStart(branch.thenBlock());
  scf::YieldOp::create(rewriter, loc, tile);
  rewriter.setInsertionPointToStart(branch.elseBlock());
  rewriter.moveOpBefore(mask,
                        scf::YieldOp::create(rewriter, loc, mask.getResult(0)));
}

/// A sum of products gains nothing where a factor is zero.
void LoopBounder::addFactors(GenericOp step) {
  std::optional<Product> product =
      llvm::expectedToOptional(matchProduct(step, getNumerics(step)));
  if (!product || product->factors[0].zeroPoint ||
      product->factors[1].zeroPoint)
    return;
  for (const Factor &factor : product->factors) {
    Value tile = step.getOperand(factor.input);
    TileSource source(tile);
    SmallVector<AffineExpr> margins = source.getMargins();
    if (auto op = dyn_cast_if_present<GenericOp>(
            getElementwiseProducer(source.getTensor()).getOperation());
        op && !kernel->isAncestor(op))
      for (const MaskTest &test : findMaskTests(op, Hidden::Zero))
        margins.push_back(getMargin(source, test.margin));
    for (AffineExpr margin : margins)
      if (std::optional<Bounds> bounds =
              bound(margin, source.getSymbols(), getShape(tile)))
        addMargin(*bounds);
  }
}

void LoopBounder::setBounds() {
  AffineExpr zero = rewriter.getAffineConstantExpr(0), s0, s1;
  bindSymbols(loc.getContext(), s0, s1);
  ValueRange outer = ArrayRef(symbols).drop_back();
  Value all = loop.getUpperBound();
  rewriter.setInsertionPoint(loop);
  // Only minima can be emitted, so a maximum is found by negating twice.
  SmallVector<AffineExpr> negated = {zero};
  for (AffineExpr start : starts)
    negated.push_back(-start);
  Value start = createMin(-s0, createMin(negated, outer));
  Value end = ends.empty() ? all : createMin(ends, outer);
  Value excess =
      createMin({s0 - s1, zero}, {start, createMin({s0, s1}, {end, all})});
  Value count = createMin({-s0, s1}, {excess, all});
  if (isZeroInteger(count))
    return;
  rewriter.modifyOpInPlace(loop, [&] { loop.setUpperBound(count); });
  if (isZeroInteger(start))
    return;
  rewriter.setInsertionPointToStart(loop.getBody());
  Value block = createMin(s0 + s1, {start, loop.getInductionVar()});
  rewriter.replaceAllUsesExcept(loop.getInductionVar(), block,
                                block.getDefiningOp());
}

void LoopBounder::run() {
  for (GenericOp op : llvm::to_vector(loop.getOps<GenericOp>()))
    if (op->hasAttr(kMaskAttrName))
      addMask(op);
    else if (llvm::equal(op.getOutputs(), loop.getRegionIterArgs()) &&
             llvm::equal(op.getResults(), loop.getYieldedValues()))
      addFactors(op);
  if (starts.empty() && ends.empty())
    return;
  setBounds();

  // Under a lower triangle the last rows take longest, so they start first.
  size_t rank = kernel.getGrid().size();
  if (rank < 2 || llvm::none_of(
                      ends,
                      [&](AffineExpr end) {
                        return end.isFunctionOfSymbol(symbols.size() - 3);
                      }))
    return;
  Value row = kernel.getPosition()[rank - 2];
  SmallVector<Value> operands = getSizeArguments(loop);
  operands.push_back(row);
  AffineExpr rows = getGrid(kernel)[rank - 2];
  rewriter.setInsertionPointToStart(kernel.getBody());
  auto uses = llvm::to_vector(llvm::make_pointer_range(row.getUses()));
  Value reversed = createMin(
      rows - 1 - rewriter.getAffineSymbolExpr(operands.size() - 1), operands);
  for (OpOperand *use : uses)
    rewriter.modifyOpInPlace(use->getOwner(), [&] { use->set(reversed); });
}

llvm::Error autosched::boundLoop(RewriterBase &rewriter, scf::ForOp loop) {
  if (!loop->getParentOfType<KernelOp>())
    return refuse("the loop must be in a kernel");
  if (!isZeroInteger(loop.getLowerBound()) || !isOneInteger(loop.getStep()) ||
      !isMemoryEffectFree(loop))
    return refuse("the loop must be bounded before it is unrolled, and before "
                  "its operands are promoted to LDS");
  LoopBounder(rewriter, loop).run();
  return llvm::Error::success();
}
