//===- AccessPattern.cpp - How a view moves through memory ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Mapping.h"
#include "autosched/Graph/Gather.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Transforms/Analysis.h"

#include <numeric>

using namespace mlir;
using namespace autosched;

namespace {

/// Where in memory one element of a view comes from.
struct Address {
  Index offset;
  Guard guard;
};

/// The chain of lazy tensors from a view to the largest tensor behind it.
class Route {
public:
  /// If `isTuned`, dynamic extents have the sizes that the task is tuned for.
  Route(Value view, bool isTuned);

  Address trace(Indices indices);
  Stride getStride(unsigned dim);
  /// The weights that an op on the way unpacks from each stored element.
  int64_t countUnpacked() const;

  SmallVector<Value> chain;
  llvm::SetVector<Value> stored;

private:
  void find(Value tensor);
  Indices follow(const Gather &gather, const Indices &loops);

  IndexAlgebra algebra;
  Sizes sizes{algebra};
  SmallVector<Value> path;
  DenseSet<Value> visited;
  /// What stands for each index that a gather loads.
  DenseMap<OpOperand *, Index> loaded;
};

} // namespace

static int64_t getBytes(Value tensor) {
  Operation *parent = tensor.getParentBlock()->getParentOp();
  return llvm::product_of(getTunedShape(parent, getExtents(tensor))) *
         getElementBytes(tensor.getType());
}

Route::Route(Value view, bool isTuned) {
  Operation *parent = view.getParentBlock()->getParentOp();
  if (isTuned)
    for (Value size : getSizeArguments(parent))
      sizes.add(size, getTunedShape(parent, getSize(size, parent)).front());
  else
    sizes.addVariables(parent);
  find(view);
}

void Route::find(Value tensor) {
  if (!visited.insert(tensor).second)
    return;
  path.push_back(tensor);
  if (std::optional<Gather> gather = matchGather(tensor.getDefiningOp())) {
    find(gather->source);
  } else if (std::optional<SmallVector<Value>> sources =
                 getLazySources(tensor)) {
    for (Value source : *sources)
      find(source);
  } else {
    stored.insert(tensor);
    if (chain.empty() || getBytes(tensor) > getBytes(chain.back()))
      chain = path;
  }
  path.pop_back();
}

Indices Route::follow(const Gather &gather, const Indices &loops) {
  Indices indices;
  for (auto [subscript, size] :
       llvm::zip(gather.subscripts, sizes.getShape(gather.source))) {
    if (subscript.loaded && !loaded.contains(subscript.loaded))
      loaded[subscript.loaded] = algebra.createVariable(size);
    indices.push_back(subscript.loaded ? loaded[subscript.loaded]
                                       : loops[subscript.loop]);
  }
  return indices;
}

Address Route::trace(Indices indices) {
  Element element{std::move(indices), {}};
  for (auto [tensor, source] : llvm::zip(chain, llvm::drop_begin(chain))) {
    if (std::optional<View> view = getView(tensor)) {
      auto symbols = llvm::map_to_vector<4>(
          view->symbols, [&](Value symbol) { return sizes.lookup(symbol); });
      Mapping mapping(algebra, view->map, symbols, sizes.getShape(tensor),
                      sizes.getShape(source), view->isInBounds);
      element = mapping.follow(*view, element);
      continue;
    }
    if (std::optional<Gather> gather = matchGather(tensor.getDefiningOp())) {
      element.indices = follow(*gather, element.indices);
      continue;
    }
    linalg::LinalgOp op = getElementwiseProducer(tensor);
    AffineMap map =
        op.getIndexingMapsArray()[llvm::find(op->getOperands(), source) -
                                  op->operand_begin()];
    element.indices =
        algebra.apply(map, getLoopIndices(op, element.indices), {});
  }
  return {algebra.linearize(element.indices, sizes.getShape(chain.back())),
          element.guard};
}

int64_t Route::countUnpacked() const {
  for (Value tensor : chain)
    if (Operation *op = tensor.getDefiningOp();
        op && op->hasAttr(kUnpacksAttrName) && !isDynamic(op))
      return std::max<int64_t>(
          llvm::bit_floor<uint64_t>(llvm::product_of(getShape(tensor)) /
                                    llvm::product_of(getShape(chain.back()))),
          1);
  return 1;
}

Stride Route::getStride(unsigned dim) {
  Indices shape = sizes.getShape(chain.front());
  Stride stride;
  if (shape[dim] == 1)
    return stride;
  Indices corner(shape.size());
  int64_t origin = trace(corner).offset.constant;
  auto getDistance = [&](int64_t steps) {
    corner[dim] = steps;
    return std::abs(trace(corner).offset.constant - origin);
  };
  // A step within a stored element counts as one to the next.
  int64_t shared = std::gcd(countUnpacked(), shape[dim].getDivisor());
  while (shared > 1 && (shape[dim] == shared || getDistance(shared - 1) != 0))
    shared /= 2;
  stride.elements = getDistance(shared);

  Indices anywhere = llvm::map_to_vector<4>(
      shape, [&](const Index &size) { return algebra.createVariable(size); });
  AtomId variable = anywhere[dim].terms.front().atom;
  auto varies = [&](const Index &index) {
    bool found = false;
    algebra.walk(index, [&](AtomId atom) { found |= atom == variable; });
    return found;
  };
  Address address = trace(anywhere);
  stride.checks = llvm::count_if(address.guard, varies);
  algebra.walk(address.offset, [&](AtomId atom) {
    stride.divisions += varies(algebra.getAtom(atom).operand);
  });

  constexpr int64_t kLongestVector = 16;
  for (int64_t width = 2;
       width <= kLongestVector && shape[dim].getDivisor() % width == 0;
       width *= 2) {
    Indices lane = anywhere;
    lane[dim] =
        algebra.createVariable(algebra.floorDiv(shape[dim], width)) * width;
    Address first = trace(lane);
    if (first.offset.getDivisor() % llvm::divideCeilSigned(width, shared) != 0)
      break;
    bool isContiguous =
        llvm::all_of(llvm::seq<int64_t>(1, width), [&](int64_t i) {
          lane[dim] = lane[dim] + 1;
          Address next = trace(lane);
          return next.offset == first.offset + i / shared &&
                 next.guard == first.guard;
        });
    if (!isContiguous)
      break;
    stride.vector = width;
  }
  return stride;
}

AccessPattern autosched::analyzeAccess(Value view) {
  AccessPattern pattern;
  if (!isa<ShapedType>(view.getType()))
    return pattern;
  Route route(view, /*isTuned=*/false);
  pattern.strides.resize(getShape(view).size());
  if (route.chain.empty())
    return pattern;
  int64_t bytes = getElementBytes(route.chain.back().getType());
  pattern.elementBytes = llvm::divideCeilSigned(bytes, route.countUnpacked());
  pattern.packing = llvm::divideCeilSigned(route.countUnpacked(), bytes);
  pattern.isVerbatim =
      llvm::all_of(ArrayRef(route.chain).drop_back(), [](Value tensor) {
        std::optional<View> link = getView(tensor);
        return link ? isZeroFill(link->fill)
                    : matchGather(tensor.getDefiningOp()) ||
                          getForwardedInput(getElementwiseProducer(tensor));
      });
  for (Value tensor : route.stored)
    pattern.sourceBytes += getBytes(tensor);
  for (auto [dim, stride] : llvm::enumerate(pattern.strides))
    stride = route.getStride(dim);
  if (!getSizeArguments(view.getParentBlock()->getParentOp()).empty()) {
    Route tuned(view, /*isTuned=*/true);
    for (auto [dim, stride] : llvm::enumerate(pattern.strides))
      stride.elements = tuned.getStride(dim).elements;
  }
  return pattern;
}
