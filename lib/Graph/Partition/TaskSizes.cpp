//===- TaskSizes.cpp - Gives a dynamic task its own symbols ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskSizes.h"
#include "Classify.h"
#include "Constraints.h"
#include "autosched/Dialect/IR/SizeOps.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Subtasks.h"
#include "autosched/Graph/Task.h"

using namespace mlir;
using namespace autosched;

static Extents getSimpleExtents(Value tensor) {
  return llvm::map_to_vector<4>(getSizes(tensor), [&](Size size) {
    return size.getExpr(tensor.getContext());
  });
}

/// In the order of their first mention, so that equal tasks number them alike.
static SetVector<AffineExpr> findSymbols(func::FuncOp task,
                                         ValueRange arguments) {
  Extents mentioned;
  for (SizeOp size : task.getOps<SizeOp>())
    mentioned.push_back(size.getValue().getResult(0));
  for (Value argument : arguments)
    mentioned.append(getSimpleExtents(argument));
  SetVector<AffineExpr> symbols;
  for (AffineExpr size : mentioned)
    size.walk([&](AffineExpr part) {
      if (isa<AffineSymbolExpr>(part))
        symbols.insert(part);
    });
  return symbols;
}

/// Returns the sizes that must not be negative for the inner products of `root`
/// to run in its loop.
static Shape findMargins(linalg::LinalgOp root) {
  std::optional<Size> length = getSharedLength(root);
  if (!length)
    return {};
  Shape margins;
  for (linalg::LinalgOp op : findInnerReductions(root))
    if (isSumOfProducts(op))
      for (Size extent : getSizes(op->getResult(0)))
        margins.push_back(kMaxMaskedExtent - extent);
  // A workgroup loads its first block before it knows that there is one.
  if (!countElements(root->getResult(0)).divide(*length))
    margins.push_back(*length - 1);
  return margins;
}

/// Returns the sizes that the caller must check not to be negative.
static Extents findRequirements(func::FuncOp task) {
  SizeAnalysis analysis(task);
  Constraints constraints;
  for (Operation &op : task.front())
    constraints.add(&op, analysis);
  for (Size margin : findMargins(getRoot(task)))
    constraints.nonNegatives.insert(margin.getExpr(task.getContext()));
  SetVector<AffineExpr> required;
  for (AffineExpr margin : constraints.getMargins())
    if (AffineExpr simple = simplifySize(margin); !isNeverNegative(simple))
      required.insert(simple);
  return Extents(required.getArrayRef());
}

Shape autosched::declareSizes(func::FuncOp task, ValueRange arguments,
                              func::FuncOp host) {
  SetVector<AffineExpr> symbols = findSymbols(task, arguments);
  if (symbols.empty())
    return {};
  auto tuned = host->getAttrOfType<DenseI64ArrayAttr>(kSymbolsAttrName);
  Block &body = task.front();
  IRRewriter rewriter(task.getContext());
  Shape sizes;
  Extents renumbered(tuned.size(), rewriter.getAffineConstantExpr(0));
  for (AffineExpr symbol : symbols) {
    renumbered[cast<AffineSymbolExpr>(symbol).getPosition()] =
        rewriter.getAffineSymbolExpr(sizes.size());
    sizes.emplace_back(symbol, tuned);
    body.addArgument(rewriter.getIndexType(), task.getLoc());
  }
  task.setType(
      rewriter.getFunctionType(body.getArgumentTypes(), task.getResultTypes()));
  task->setAttr(kSizesAttrName,
                rewriter.getDenseI64ArrayAttr(
                    llvm::map_to_vector(sizes, std::mem_fn(&Size::getTuned))));

  auto localize = [&](AffineExpr size) {
    return simplifySize(size.replaceSymbols(renumbered));
  };
  auto toAttribute = [&](ArrayRef<AffineExpr> extents) {
    return AffineMapAttr::get(getSizeMap(task, extents));
  };
  for (auto [position, argument] : llvm::enumerate(arguments))
    if (isDynamic(argument.getType()))
      task.setArgAttr(position, kShapeAttrName,
                      toAttribute(llvm::map_to_vector(
                          getSimpleExtents(argument), localize)));
  // Whether the host shares a size says nothing about the task.
  DenseMap<AffineExpr, Value> created;
  for (SizeOp size : llvm::make_early_inc_range(task.getOps<SizeOp>())) {
    AffineExpr own = localize(size.getValue().getResult(0));
    rewriter.setInsertionPoint(size);
    Value &value = created[own];
    if (!value)
      value = createSize(rewriter, size.getLoc(), own);
    rewriter.replaceOp(size, value);
  }
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    if (isDynamic(result.get().getType()))
      task.setResultAttr(result.getOperandNumber(), kShapeAttrName,
                         toAttribute(getSimpleExtents(result.get())));
  Extents margins = findRequirements(task);
  for (AffineExpr symbol : symbols) {
    auto [low, high] = getSizeRange(host, symbol);
    if (low > 0)
      margins.push_back(localize(symbol - low));
    if (high < kMaxDynamicElements)
      margins.push_back(localize(high - symbol));
  }
  task->setAttr(kRequiresAttrName, toAttribute(margins));
  return sizes;
}
