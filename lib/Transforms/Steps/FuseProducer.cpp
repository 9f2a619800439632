//===- FuseProducer.cpp - Computes a tile of a product where it is read ---===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "MaskReduction.h"
#include "Masks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;
using utils::IteratorType;

namespace {

/// Replaces one view by the ops that compute it.
class Fusion {
public:
  Fusion(RewriterBase &rewriter, ReadOp view, int64_t granule,
         SmallVectorImpl<GenericOp> &products)
      : rewriter(rewriter), view(view), loc(view.getLoc()),
        rank(view.getType().getRank()), granule(granule), products(products) {}

  void run();

private:
  Value createTile(const TileSource &source);
  Value createElementwise(const TileSource &source);
  Value createProduct(const TileSource &source, LinalgOp op);
  GenericOp padReduction(GenericOp product);

  RewriterBase &rewriter;
  ReadOp view;
  Location loc;
  unsigned rank;
  int64_t granule;
  SmallVectorImpl<GenericOp> &products;
  std::vector<std::pair<TileSource, Value>> tiles;
};

} // namespace

/// Moves the views behind `value` out of `loop`, as far as they are the same in
/// every iteration. A factor that stays out of LDS is then loaded only once.
static void hoist(RewriterBase &rewriter, Value value, scf::ForOp loop) {
  Operation *op = value.getDefiningOp();
  if (!isa_and_present<ReadOp, arith::ConstantOp>(op) || !loop->isAncestor(op))
    return;
  for (Value operand : op->getOperands())
    hoist(rewriter, operand, loop);
  if (llvm::all_of(op->getOperands(), [&](Value operand) {
        return loop.isDefinedOutsideOfLoop(operand);
      }))
    rewriter.moveOpBefore(op, loop);
}

GenericOp Fusion::padReduction(GenericOp product) {
  int64_t depth = product.getStaticLoopRanges().back();
  if (depth % granule == 0)
    return product;
  SmallVector<Value> fills;
  rewriter.setInsertionPoint(product);
  product = maskReduction(rewriter, product, rank, fills);
  for (auto [input, fill] : llvm::zip(product.getDpsInputOperands(), fills)) {
    SmallVector<int64_t> shape(getShape(input->get()));
    shape[*product.getMatchingIndexingMap(input).getResultPosition(
        rewriter.getAffineDimExpr(rank))] = llvm::alignTo(depth, granule);
    Value padded =
        createRead(rewriter, loc, input->get(), shape,
                   getDims(loc.getContext(), shape.size()), {}, fill);
    rewriter.modifyOpInPlace(product, [&] { input->set(padded); });
  }
  rewriter.setInsertionPointAfter(product);
  return product;
}

Value Fusion::createProduct(const TileSource &source, LinalgOp op) {
  unsigned columns = rank - 1, rows = rank - 2, reduction = rank;
  std::array factors = {source.follow(op->getOpOperand(0)),
                        source.follow(op->getOpOperand(1))};
  unsigned lhs =
      factors[0].dependsOn(columns) && !factors[1].dependsOn(columns);

  Signature signature(op);
  for (auto [input, factor] : llvm::enumerate(factors)) {
    // The left factor ends in rows x k, and the right one in k x columns.
    auto dims = llvm::to_vector_of<unsigned>(llvm::seq(rank));
    dims.insert(dims.end() - (input == lhs ? 0 : 1), reduction);
    if (unsigned other = input == lhs ? columns : rows;
        other < rank && !factor.dependsOn(other))
      llvm::erase(dims, other);
    signature.operands[input] = factor.createView(
        rewriter, loc, dims, /*hasZeros=*/input != lhs && isDynamic(op));
    signature.maps[input] =
        AffineMap::getMultiDimMapWithTargets(rank + 1, dims, loc.getContext());
  }
  signature.operands.back() =
      source.follow(*op.getDpsInitOperand(0)).createView(rewriter, loc);
  signature.maps.back() =
      rewriter.getMultiDimIdentityMap(rank + 1).getMajorSubMap(rank);
  signature.iterators.assign(rank, IteratorType::parallel);
  signature.iterators.push_back(IteratorType::reduction);
  GenericOp product = signature.create(rewriter, op);
  if (lhs != 0)
    swapInputs(rewriter, product);

  product = padReduction(product);
  if (auto loop = product->getParentOfType<scf::ForOp>())
    for (Value input : product.getInputs())
      hoist(rewriter, input, loop);
  products.push_back(product);
  return product.getResult(0);
}

Value Fusion::createElementwise(const TileSource &source) {
  GenericOp op;
  {
    // Other tiles may still read the original.
    OpBuilder::InsertionGuard restore(rewriter);
    Operation *original = source.getTensor().getDefiningOp();
    rewriter.setInsertionPointAfter(original);
    op = normalize(rewriter, cast<LinalgOp>(rewriter.clone(*original)));
  }
  Signature signature(op);
  AffineMap identity = rewriter.getMultiDimIdentityMap(rank);
  for (auto [use, operand, map] :
       llvm::zip(op->getOpOperands(), signature.operands, signature.maps)) {
    map = identity.getSubMap({});
    if (!isa<TensorType>(operand.getType()))
      continue;
    map = identity;
    operand = op.payloadUsesValueFromOperand(&use)
                  ? createTile(source.follow(use))
                  : createUniformTile(rewriter, loc, getShape(view),
                                      getElementTypeOrSelf(operand));
  }
  signature.iterators.assign(rank, IteratorType::parallel);
  Value tile = signature.create(rewriter, op).getResult(0);
  rewriter.eraseOp(op);
  return tile;
}

Value Fusion::createTile(const TileSource &source) {
  for (const auto &[known, tile] : tiles)
    if (known == source)
      return tile;
  Value tile;
  if (LinalgOp product = getProduct(source.getTensor()))
    tile = createProduct(source, product);
  else if (!findProducts(source).empty())
    tile = createElementwise(source);
  else
    tile = source.createView(rewriter, loc);
  return tiles.emplace_back(source, tile).second;
}

void Fusion::run() {
  TileSource source(view.getResult());
  rewriter.setInsertionPoint(view);
  Value tile = createTile(source);
  if (SmallVector<AffineExpr> margins = source.getMargins(); !margins.empty())
    tile = createMask(rewriter, loc, tile, margins, source.getSymbols(),
                      rewriter.getZeroAttr(getElementTypeOrSelf(tile)))
               .getResult(0);
  rewriter.replaceAllUsesWith(view, tile);
  eraseUnusedViews(rewriter, view);
}

/// Returns the views from which the inputs of `op` are computed in its kernel.
static SmallVector<ReadOp> findViews(LinalgOp op) {
  auto kernel = op->getParentOfType<KernelOp>();
  llvm::SetVector<Value> reached(llvm::from_range, op.getDpsInputs());
  SmallVector<ReadOp> views;
  for (size_t next = 0; next < reached.size(); ++next) {
    Operation *producer = reached[next].getDefiningOp();
    if (auto view = dyn_cast_if_present<ReadOp>(producer)) {
      if (kernel->isAncestor(view) && view.getType().getRank() > 0 &&
          !isDynamic(view.getType()))
        views.push_back(view);
    } else if (producer && kernel->isAncestor(producer)) {
      producer->walk(
          [&](Operation *user) { reached.insert_range(user->getOperands()); });
    }
  }
  return views;
}

llvm::Expected<SmallVector<GenericOp>>
autosched::fuseProducer(RewriterBase &rewriter, LinalgOp op, int64_t granule) {
  if (llvm::Error error = checkInsideKernel(op))
    return std::move(error);
  if (llvm::Error error = checkSizes("the granule", granule))
    return std::move(error);
  if (op->getParentOfType<KernelOp>().getThreads())
    return refuse("no op of the kernel may be bound to threads yet");
  SmallVector<ReadOp> views;
  for (ReadOp view : findViews(op)) {
    std::vector<TileSource> found = findProducts(TileSource(view.getResult()));
    for (const TileSource &source : found) {
      LinalgOp product = getProduct(source.getTensor());
      SmallVector<int64_t> extents = toShape(getLoopExtents(product));
      for (unsigned loop : getLoopRoles(product).sequential)
        if (ShapedType::isDynamic(extents[loop]))
          return refuse("the producer's reduction must not be dynamic");
    }
    if (!found.empty())
      views.push_back(view);
  }
  if (views.empty())
    return refuse("no input of the op is computed, element by element, from a "
                  "product that has no kernel yet");

  SmallVector<GenericOp> products;
  for (ReadOp view : views)
    Fusion(rewriter, view, granule, products).run();
  return products;
}
