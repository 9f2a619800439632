//===- Regroup.cpp - Views of an op with its loops merged -----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "../Analysis/View.h"
#include "Builders.h"
#include "autosched/Transforms/Transposed.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

namespace {

/// Rewrites an op so that each of its loops is a group of the old ones, and
/// each operand a view that whole groups index.
class Regrouping {
public:
  Regrouping(RewriterBase &rewriter, GenericOp op, ArrayRef<LoopList> groups,
             unsigned numParallel)
      : rewriter(rewriter), op(op), groups(groups), numParallel(numParallel),
        extents(getLoopExtents(op)), sizes(getSizeArguments(op)) {}

  /// Returns the groups, of those in `order`, that index `operand`.
  LoopList getGroupsOf(unsigned operand, ArrayRef<unsigned> order) {
    AffineMap map = op.getIndexingMapsArray()[operand];
    return llvm::filter_to_vector<4>(order, [&](unsigned group) {
      return llvm::any_of(groups[group], [&](unsigned loop) {
        return map.isFunctionOfDim(loop);
      });
    });
  }

  /// `inputGroups` has the dimensions of each input's view.
  GenericOp apply(ArrayRef<LoopList> inputGroups);

private:
  Extents getGroupExtents(unsigned group) const {
    return llvm::map_to_vector<4>(groups[group],
                                  [&](unsigned loop) { return extents[loop]; });
  }

  /// Returns the old loops in terms of the groups `dims`.
  SmallVector<AffineExpr> splitGroups(ArrayRef<unsigned> dims);
  Value viewOperand(Value operand, AffineMap map, ArrayRef<unsigned> dims);
  Value viewResult(Value result, OpOperand &oldInit);

  RewriterBase &rewriter;
  GenericOp op;
  ArrayRef<LoopList> groups;
  unsigned numParallel;
  Extents extents;
  SmallVector<Value> sizes;
};

} // namespace

SmallVector<AffineExpr> Regrouping::splitGroups(ArrayRef<unsigned> dims) {
  SmallVector<AffineExpr> loops(extents.size(),
                                rewriter.getAffineConstantExpr(0));
  for (auto [dim, group] : llvm::enumerate(dims))
    for (auto [loop, index] :
         llvm::zip(groups[group], splitIndex(rewriter.getAffineDimExpr(dim),
                                             getGroupExtents(group))))
      loops[loop] = index;
  return loops;
}

Value Regrouping::viewOperand(Value operand, AffineMap map,
                              ArrayRef<unsigned> dims) {
  if (!isa<RankedTensorType>(operand.getType()))
    return operand;
  auto shape = llvm::map_to_vector<4>(dims, [&](unsigned group) {
    return multiply(getGroupExtents(group), op.getContext());
  });
  map = map.replaceDimsAndSymbols(splitGroups(dims), {}, shape.size(),
                                  sizes.size());

  Value fill;
  if (auto pad = operand.getDefiningOp<tensor::PadOp>()) {
    std::optional<View> view = getView(operand);
    if (view && !pad.getRegion().isAncestor(view->fill.getParentRegion())) {
      operand = view->source;
      map = view->map.replaceDimsAndSymbols(map.getResults(), {}, shape.size(),
                                            sizes.size());
      fill = view->fill;
    }
  }
  if (map.isIdentity() && getExtents(operand) == shape)
    return operand;
  Value view = createRead(rewriter, op.getLoc(), operand, shape,
                          map.getResults(), sizes, fill);
  view.getDefiningOp<ReadOp>().setInBounds(!sizes.empty() && !fill);
  return view;
}

Value Regrouping::viewResult(Value result, OpOperand &oldInit) {
  AffineMap oldMap = op.getMatchingIndexingMap(&oldInit);
  SmallVector<AffineExpr> indices;
  for (const LoopList &group : groups.take_front(numParallel)) {
    AffineExpr index = rewriter.getAffineConstantExpr(0);
    AffineExpr stride = rewriter.getAffineConstantExpr(1);
    for (unsigned loop : llvm::reverse(group)) {
      unsigned dim = *oldMap.getResultPosition(rewriter.getAffineDimExpr(loop));
      index = rewriter.getAffineDimExpr(dim) * stride + index;
      stride = stride * extents[loop];
    }
    indices.push_back(index);
  }
  Type type = oldInit.get().getType();
  if (result.getType() == type &&
      indices == getDims(op.getContext(), indices.size()))
    return result;
  Extents shape = getExtents(oldInit.get());
  auto view = createRead(rewriter, op.getLoc(), result, shape, indices, sizes)
                  .getDefiningOp<ReadOp>();
  if (!sizes.empty()) {
    // A dynamic extent may have turned out to be a constant.
    view.getResult().setType(cast<RankedTensorType>(type));
    view.setShape(getSizeMap(op, shape));
    view.setInBounds(true);
    view.setInverse(oldMap.replaceDimsAndSymbols(
        splitGroups(llvm::to_vector_of<unsigned>(llvm::seq(numParallel))), {},
        numParallel, sizes.size()));
  }
  return view;
}

GenericOp Regrouping::apply(ArrayRef<LoopList> inputGroups) {
  Signature signature(op);
  auto parallel = llvm::to_vector_of<unsigned, 4>(llvm::seq(numParallel));
  llvm::SetVector<Operation *> pads;
  for (auto [i, operand, map] :
       llvm::enumerate(signature.operands, signature.maps)) {
    if (auto pad = operand.getDefiningOp<tensor::PadOp>())
      pads.insert(pad);
    const LoopList &dims = i < signature.numInputs ? inputGroups[i] : parallel;
    operand = viewOperand(operand, map, dims);
    map = AffineMap::getMultiDimMapWithTargets(groups.size(), dims,
                                               op.getContext());
  }
  signature.iterators.assign(numParallel, utils::IteratorType::parallel);
  signature.iterators.resize(groups.size(), utils::IteratorType::reduction);
  GenericOp regrouped = signature.create(rewriter, op);

  SmallVector<Value> results;
  for (auto [result, init] :
       llvm::zip(regrouped.getResults(), op.getDpsInitsMutable()))
    results.push_back(viewResult(result, init));
  replaceAndErase(rewriter, op, results);
  for (Operation *pad : pads)
    if (pad->use_empty())
      rewriter.eraseOp(pad);
  return regrouped;
}

GenericOp autosched::regroupAsProduct(RewriterBase &rewriter, LinalgOp op,
                                      const Contraction &contraction,
                                      bool hasBatch) {
  SmallVector<LoopList> groups;
  LoopList batch;
  if (hasBatch) {
    groups.push_back(contraction.batch);
    batch.push_back(0);
  }
  unsigned m = groups.size(), n = m + 1, k = m + 2;
  groups.append({contraction.m, contraction.n, contraction.k});
  auto afterBatch = [&](ArrayRef<unsigned> dims) {
    LoopList all = batch;
    llvm::append_range(all, dims);
    return all;
  };

  GenericOp generic = normalize(rewriter, op);
  Regrouping regrouping(rewriter, generic, groups, /*numParallel=*/k);
  SmallVector<LoopList> inputGroups;
  for (unsigned input = 0; input < generic.getNumDpsInputs(); ++input)
    inputGroups.push_back(regrouping.getGroupsOf(input, afterBatch({m, k, n})));
  inputGroups[contraction.lhs] = afterBatch({m, k});
  inputGroups[contraction.rhs] = afterBatch({k, n});
  return regrouping.apply(inputGroups);
}

static llvm::Expected<GenericOp> viewAsProduct(RewriterBase &rewriter,
                                               LinalgOp op, bool transposes) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  llvm::Expected<Contraction> contraction = matchContraction(op);
  if (!contraction)
    return contraction.takeError();
  if (transposes) {
    std::swap(contraction->m, contraction->n);
    std::swap(contraction->lhs, contraction->rhs);
  }
  return regroupAsProduct(rewriter, op, *contraction,
                          !contraction->batch.empty());
}

llvm::Expected<GenericOp> autosched::viewAsContraction(RewriterBase &rewriter,
                                                       LinalgOp op) {
  return viewAsProduct(rewriter, op, /*transposes=*/false);
}

llvm::Expected<GenericOp>
autosched::viewAsTransposedContraction(RewriterBase &rewriter, LinalgOp op) {
  return viewAsProduct(rewriter, op, /*transposes=*/true);
}

GenericOp autosched::regroup(RewriterBase &rewriter, LinalgOp op,
                             ArrayRef<LoopList> groups, unsigned numParallel) {
  auto all = llvm::to_vector_of<unsigned>(llvm::seq(groups.size()));
  GenericOp generic = normalize(rewriter, op);
  Regrouping regrouping(rewriter, generic, groups, numParallel);
  SmallVector<LoopList> inputGroups;
  for (unsigned input = 0; input < generic.getNumDpsInputs(); ++input)
    inputGroups.push_back(regrouping.getGroupsOf(input, all));
  return regrouping.apply(inputGroups);
}

llvm::Expected<GenericOp> autosched::viewAsFlat(RewriterBase &rewriter,
                                                LinalgOp op) {
  if (llvm::Error error = checkOutsideKernel(op))
    return std::move(error);
  LoopRoles roles = getLoopRoles(op);
  if (!roles.coversResults)
    return refuse("the op's results must be indexed by its parallel loops");

  SmallVector<LoopList> groups = {roles.independent};
  if (!roles.sequential.empty())
    groups.push_back(getSweepOrder(op));
  return regroup(rewriter, op, groups, /*numParallel=*/1);
}
