//===- ProductChain.cpp - Products that can share one loop ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "ProductChain.h"
#include "Classify.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Graph/Softmax.h"
#include "autosched/Graph/Subtasks.h"

using namespace mlir;
using namespace autosched;
using linalg::LinalgOp;

/// A workgroup holds whole rows of the first product's factors.
static constexpr int64_t kMaxDepth = 512;
/// The columns of one tile of the result. Each tile repeats the first product.
static constexpr int64_t kMaxTileWidth = 256;

static Size multiplyLoops(LinalgOp op, ArrayRef<unsigned> loops) {
  Shape extents = getLoopSizes(op);
  return countElements(
      llvm::map_to_vector(loops, [&](unsigned loop) { return extents[loop]; }));
}

Size ChainedProduct::getSize(ArrayRef<unsigned> loops) const {
  return multiplyLoops(op, loops);
}

/// Returns the loops, longer than 1, that index `operand`, in its order.
static SmallVector<unsigned, 4> getLoops(OpOperand &operand) {
  auto op = cast<LinalgOp>(operand.getOwner());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  SmallVector<unsigned, 4> loops;
  for (auto [dim, size] : llvm::enumerate(getSizes(operand.get())))
    if (size != 1)
      loops.push_back(map.getDimPosition(dim));
  return loops;
}

static bool indexes(unsigned loop, OpOperand &operand) {
  return llvm::is_contained(getLoops(operand), loop);
}

/// Sorts the loops of the first product. Until `shareRows`, all rows count as
/// batches.
static std::optional<ChainedProduct> matchFirst(LinalgOp op, Size length) {
  ChainedProduct first{.op = op, .batch = getLoops(op->getOpOperand(2))};
  if (first.batch.empty())
    return std::nullopt;
  first.columns = {first.batch.pop_back_val()};
  first.lhs = indexes(first.columns[0], op->getOpOperand(0));
  for (auto [loop, extent] : llvm::enumerate(getLoopSizes(op)))
    if (extent != 1 && !indexes(loop, op->getOpOperand(2)))
      first.depth.push_back(loop);
  if (multiplyLoops(op, first.columns) != length ||
      indexes(first.columns[0], first.getLhs()))
    return std::nullopt;
  return first;
}

/// The same for the second product, whose input `lhs` comes from the first.
static std::optional<ChainedProduct> matchSecond(LinalgOp op, unsigned lhs) {
  ChainedProduct product{
      .op = op, .lhs = lhs, .batch = getLoops(op->getOpOperand(lhs))};
  if (product.batch.empty())
    return std::nullopt;
  product.depth = {product.batch.pop_back_val()};
  OpOperand &result = op->getOpOperand(2);
  for (unsigned loop : getLoops(result))
    if (!indexes(loop, product.getLhs()))
      product.columns.push_back(loop);
  for (auto [loop, extent] : llvm::enumerate(getLoopSizes(op)))
    if (extent != 1 && indexes(loop, result) == (loop == product.depth[0]))
      return std::nullopt;
  return product;
}

/// Makes rows of the most trailing batch loops that share both right factors.
static void shareRows(ChainedProduct &first, ChainedProduct &second) {
  auto listShared = [](const ChainedProduct &product) {
    Shape sizes = {1};
    for (unsigned loop : llvm::reverse(product.batch)) {
      if (indexes(loop, product.getRhs()))
        break;
      sizes.push_back(sizes.back() * multiplyLoops(product.op, loop));
    }
    return sizes;
  };
  Shape sizes = listShared(first);
  while (!llvm::is_contained(listShared(second), sizes.back()))
    sizes.pop_back();
  for (ChainedProduct *product : {&first, &second})
    while (multiplyLoops(product->op, product->rows) != sizes.back())
      product->rows.insert(product->rows.begin(),
                           product->batch.pop_back_val());
}

static bool isUsedOnlyWithin(Operation *op, const ProductChain &chain) {
  return llvm::all_of(op->getUses(), [&](OpOperand &use) {
    Operation *user = use.getOwner();
    return &use == &chain.second.getLhs() || chain.parts.contains(user) ||
           (isReshape(user) && isUsedOnlyWithin(user, chain));
  });
}

/// If `rows` are a softmax of this `length`, adds that to `chain` and returns
/// what it reads. Else returns `rows`.
static Value takeSoftmax(Value rows, Size length, ProductChain &chain) {
  std::optional<Softmax> softmax = matchSoftmax(rows);
  if (!softmax || softmax->length != length.getExpr(rows.getContext()))
    return rows;
  chain.hasSoftmax = true;
  chain.parts = softmax->parts;
  return softmax->logits;
}

/// Adds the product that gives `rows` to `chain`, with its epilogue.
static bool takeProduct(Value rows, Size length, ProductChain &chain) {
  chain.epilogue = asElementwise(rows.getDefiningOp());
  LinalgOp op = chain.epilogue ? findProductOfEpilogue(chain.epilogue)
                               : rows.getDefiningOp<LinalgOp>();
  std::optional<ChainedProduct> first =
      isPlainProduct(op) ? matchFirst(op, length) : std::nullopt;
  if (!first)
    return false;
  chain.first = *first;
  if (chain.epilogue)
    chain.parts.insert(chain.epilogue);
  chain.parts.insert(op);
  Size depth = first->getSize(first->depth);
  return depth.isStatic() && depth.getTuned() <= kMaxDepth;
}

/// A softmax between the products takes a kernel and several trips through
/// memory. Two products alone are best tuned apart, unless what passes between
/// them dwarfs their operands.
static bool isWorthOneTask(const ProductChain &chain) {
  if (chain.hasSoftmax)
    return true;
  const ChainedProduct &first = chain.first, &second = chain.second;
  return second.getSize(second.columns).getTuned() <= kMaxTileWidth &&
         !isSmallToStore(first.op->getResult(0),
                         {first.getLhs().get(), first.getRhs().get(),
                          second.getRhs().get(), second.op->getResult(0)}) &&
         !matchProductChain(first.op);
}

static std::optional<ProductChain> matchChain(LinalgOp op, unsigned lhs) {
  std::optional<ChainedProduct> second = matchSecond(op, lhs);
  if (!second || !second->getSize(second->columns).isStatic())
    return std::nullopt;
  Size length = second->getSize(second->depth);
  if (length.isStatic() && length.getTuned() < kMinRowLength)
    return std::nullopt;
  ProductChain chain{.second = *second};
  Value rows = takeSoftmax(stripReshapes(op->getOperand(lhs)), length, chain);
  auto isPrivate = [&](Operation *part) {
    return part->getBlock() == op->getBlock() && isUsedOnlyWithin(part, chain);
  };
  if (!takeProduct(rows, length, chain) ||
      !llvm::all_of(chain.parts, isPrivate) || !isWorthOneTask(chain))
    return std::nullopt;
  shareRows(chain.first, chain.second);
  return chain;
}

std::optional<ProductChain> autosched::matchProductChain(LinalgOp op) {
  if (!isPlainProduct(op))
    return std::nullopt;
  std::optional<ProductChain> chain = matchChain(op, 0);
  if (chain && chain->hasSoftmax)
    return chain;
  std::optional<ProductChain> other = matchChain(op, 1);
  return other ? other : chain;
}

std::vector<ProductChain> autosched::findMaskedChains(Operation *scope) {
  std::vector<ProductChain> chains;
  if (getNumerics(scope).getReorder())
    scope->walk([&](LinalgOp op) {
      if (std::optional<ProductChain> chain = matchProductChain(op);
          chain && chain->hasSoftmax && chain->epilogue)
        chains.push_back(std::move(*chain));
    });
  return chains;
}
