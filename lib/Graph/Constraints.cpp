//===- Constraints.cpp - What ops ask of dynamic sizes --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Constraints.h"
#include "Elementwise.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

Extents autosched::getSymbolList(unsigned count, MLIRContext *context) {
  Extents symbols(count);
  bindSymbolsList(context, MutableArrayRef(symbols));
  return symbols;
}

void autosched::substitute(MutableArrayRef<AffineExpr> sizes, AffineExpr symbol,
                           AffineExpr value) {
  for (AffineExpr &size : sizes)
    size = simplifySize(size.replace(symbol, value));
}

void Constraints::addEquality(AffineExpr first, AffineExpr second) {
  if (first && second && simplifySize(first) != simplifySize(second))
    equalities.insert({first, second});
}

/// Asks that the ranked tensors among `values` agree, but in dimension `free`.
static void addAgreement(Constraints &constraints, ValueRange values,
                         SizeAnalysis &analysis, int64_t free = -1) {
  auto tensors = llvm::filter_to_vector(values, [](Value value) {
    return isa<RankedTensorType>(value.getType());
  });
  for (Value other : tensors)
    for (auto [dim, first, second] : llvm::enumerate(
             analysis.getExtents(tensors.front()), analysis.getExtents(other)))
      if (int64_t(dim) != free)
        constraints.addEquality(first, second);
}

void Constraints::add(Operation *op, SizeAnalysis &analysis) {
  auto requireInside = [&](AffineExpr index, AffineExpr extent) {
    nonNegatives.insert(extent - 1 - index);
  };
  if (isTensorArithmetic(op) || isa<linalg::SoftmaxOp>(op))
    return addAgreement(*this, op->getOperands(), analysis);
  if (auto concat = dyn_cast<tensor::ConcatOp>(op))
    return addAgreement(*this, concat.getInputs(), analysis,
                        int64_t(concat.getDim()));
  if (auto expand = dyn_cast<tensor::ExpandShapeOp>(op);
      expand && worksOnPlainTensors(op)) {
    Extents shape = analysis.getExtents(expand);
    for (auto [extent, group] :
         llvm::zip_equal(analysis.getExtents(expand.getSrc()),
                         expand.getReassociationIndices()))
      addEquality(extent,
                  multiply(ArrayRef(shape).slice(group[0], group.size()),
                           op->getContext()));
  }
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
      addEquality(known, extent);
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

bool Constraints::dependsOn(AffineExpr size, unsigned symbol,
                            ArrayRef<AffineExpr> meanings) const {
  SetVector<unsigned> reached;
  auto reach = [&](const auto &source) {
    for (unsigned other : llvm::seq(meanings.size()))
      if (source.isFunctionOfSymbol(other))
        reached.insert(other);
  };
  reach(size);
  for (size_t next = 0; next < reached.size(); ++next)
    if (const auto *entry = derived.find(reached[next]); entry != derived.end())
      reach(entry->second.replaceSymbols(meanings));
  return reached.contains(symbol);
}

Extents Constraints::unify(unsigned count, MLIRContext *context) const {
  Extents meanings = getSymbolList(count, context);
  for (auto [first, second] : equalities) {
    AffineExpr left = simplifySize(first.replaceSymbols(meanings)),
               right = simplifySize(second.replaceSymbols(meanings));
    auto isFree = [&](AffineExpr expr, AffineExpr other) {
      auto symbol = dyn_cast<AffineSymbolExpr>(expr);
      return symbol && !derived.contains(symbol.getPosition()) &&
             !dependsOn(other, symbol.getPosition(), meanings);
    };
    if (!isFree(right, left))
      std::swap(left, right);
    if (isFree(right, left))
      substitute(meanings, right, left);
  }
  return meanings;
}

Extents Constraints::getMargins() const {
  Extents margins(nonNegatives.getArrayRef());
  for (auto [first, second] : equalities)
    margins.append({first - second, second - first});
  return margins;
}
