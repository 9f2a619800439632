//===- Variants.cpp - Copies of a dynamic task for some sizes -------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Variants.h"
#include "Constraints.h"
#include "Describe.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/SizeAlgebra.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Graph/Subtasks.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;
using namespace autosched;

Extents SizeFacts::getMargins(MLIRContext *context) const {
  Extents margins;
  for (auto [symbol, multiple] : llvm::enumerate(multiples))
    if (multiple > 1)
      margins.push_back(-(getAffineSymbolExpr(symbol, context) % multiple));
  for (auto [size, most] : bounds)
    margins.push_back(simplifySize(most - size));
  return margins;
}

SmallVector<int64_t> autosched::findUsefulMultiples(func::FuncOp task,
                                                    int64_t bytes) {
  SmallVector<int64_t> multiples(getSizeArguments(task).size(), 1);
  SmallVector<Value> tensors(task.getArguments());
  llvm::append_range(tensors, task.front().getTerminator()->getOperands());
  for (Value tensor : tensors) {
    Type element = getElementTypeOrSelf(tensor);
    if (!isDynamic(tensor.getType()) || !element.isIntOrFloat())
      continue;
    Extents shape = getExtents(tensor);
    llvm::erase(shape, 1);
    // The length of a vector leaves no row out of line.
    if (shape.size() < 2)
      continue;
    AffineExpr row = simplifySize(shape.back());
    int64_t vector = llvm::bit_floor<uint64_t>(std::max<int64_t>(
        8 * bytes / std::max(element.getIntOrFloatBitWidth(), 8U), 1));
    for (auto [symbol, multiple] : llvm::enumerate(multiples))
      if (row.isFunctionOfSymbol(symbol) && !row.isMultipleOf(vector))
        multiple = std::max(multiple, vector);
  }
  if (llvm::product_of(multiples) == 1)
    multiples.clear();
  return multiples;
}

Extents autosched::findRowLengths(func::FuncOp task) {
  SetVector<AffineExpr> lengths;
  if (getRoot(task).getNumReductionLoops() > 0)
    return {};
  for (auto op : task.getOps<linalg::LinalgOp>()) {
    Size length = 1;
    for (auto [size, iterator] :
         llvm::zip_equal(getLoopSizes(op), op.getIteratorTypesArray()))
      if (linalg::isReductionIterator(iterator))
        length = length * size;
    if (!length.isStatic())
      lengths.insert(length.getExpr(task.getContext()));
  }
  return Extents(lengths.getArrayRef());
}

/// Writes each size that is a multiple of `m` as `m * (size floordiv m)`.
static void showMultiples(func::FuncOp task, ArrayRef<int64_t> multiples) {
  Extents meanings = getSymbolList(multiples.size(), task.getContext());
  auto builder = OpBuilder::atBlockBegin(&task.front());
  for (auto [argument, meaning, multiple] :
       llvm::zip_equal(getSizeArguments(task), meanings, multiples)) {
    meaning = meaning.floorDiv(multiple) * multiple;
    if (multiple == 1 || argument.use_empty())
      continue;
    auto uses = llvm::to_vector(llvm::make_pointer_range(argument.getUses()));
    Value rounded = createSize(builder, task.getLoc(), meaning);
    for (OpOperand *use : uses)
      use->set(rounded);
  }
  auto restate = [&](Attribute map) {
    return AffineMapAttr::get(getSizeMap(
        task, llvm::map_to_vector(
                  cast<AffineMapAttr>(map).getValue().getResults(),
                  [&](AffineExpr size) {
                    return simplifySize(size.replaceSymbols(meanings));
                  })));
  };
  for (unsigned index : llvm::seq(task.getNumArguments()))
    if (Attribute shape = task.getArgAttr(index, kShapeAttrName))
      task.setArgAttr(index, kShapeAttrName, restate(shape));
  for (unsigned index : llvm::seq(task.getNumResults()))
    if (Attribute shape = task.getResultAttr(index, kShapeAttrName))
      task.setResultAttr(index, kShapeAttrName, restate(shape));
  task->setAttr(kRequiresAttrName, restate(task->getAttr(kRequiresAttrName)));
}

func::FuncOp autosched::createVariant(func::FuncOp task,
                                      ArrayRef<int64_t> sizes,
                                      const SizeFacts &facts) {
  MLIRContext *context = task.getContext();
  func::FuncOp variant = task.clone();
  std::string name = llvm::formatv("{0}_at_{1:$[x]}", task.getName(),
                                   llvm::iterator_range(sizes));
  variant->setAttr(kSizesAttrName, DenseI64ArrayAttr::get(context, sizes));
  Extents margins;
  if (auto required = task->getAttrOfType<AffineMapAttr>(kRequiresAttrName))
    margins.assign(required.getValue().getResults());
  margins.append(SizeFacts{.bounds = facts.bounds}.getMargins(context));
  variant->setAttr(kRequiresAttrName,
                   AffineMapAttr::get(getSizeMap(task, margins)));
  if (!facts.bounds.empty())
    name += "_bounded";
  if (!facts.multiples.empty()) {
    showMultiples(variant, facts.multiples);
    name += "_aligned";
  }
  variant.setName(name);
  variant->setAttr(kTaskAttrName,
                   TaskAttr::get(context, /*weight=*/0, countFlops(variant)));
  return variant;
}

std::pair<func::FuncOp, AffineExpr>
autosched::createVariantWithoutKeys(func::FuncOp task) {
  std::optional<Size> length = getSharedLength(getRoot(task));
  auto required = task->getAttrOfType<AffineMapAttr>(kRequiresAttrName);
  if (!length || !required)
    return {};
  AffineExpr keys = length->getExpr(task.getContext());
  // A bound that the user states may be the same margin, and is then there
  // twice.
  Extents margins(required.getValue().getResults());
  AffineExpr *needsKey = llvm::find(margins, simplifySize(keys - 1));
  if (needsKey == margins.end())
    return {};
  margins.erase(needsKey);
  OwningOpRef<func::FuncOp> variant = task.clone();
  (*variant)->setAttr(kRequiresAttrName,
                      AffineMapAttr::get(getSizeMap(task, margins)));
  if (getSizeRange(*variant, keys).low > 0)
    return {};

  // A sum of no products is its initial value.
  linalg::LinalgOp root = getRoot(*variant);
  IRRewriter rewriter(root);
  Value init = root.getDpsInits().front();
  Value empty = tensor::EmptyOp::create(
      rewriter, root.getLoc(), init.getType(),
      llvm::map_to_vector(
          llvm::filter_to_vector(getExtents(init),
                                 [](AffineExpr extent) {
                                   return !isa<AffineConstantExpr>(extent);
                                 }),
          [&](AffineExpr extent) {
            return createSize(rewriter, root.getLoc(), extent);
          }));
  rewriter.replaceOpWithNewOp<linalg::CopyOp>(root, init, empty)
      ->setAttr(kRootAttrName, rewriter.getUnitAttr());
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(variant->front())))
    if (isOpTriviallyDead(&op))
      op.erase();
  variant->setName((task.getName() + "_without_keys").str());
  (*variant)->setAttr(kTaskAttrName, TaskAttr::get(task.getContext(),
                                                   /*weight=*/0, /*flops=*/0));
  return {variant.release(), keys};
}
