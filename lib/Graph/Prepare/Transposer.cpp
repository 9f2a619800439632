//===- Transposer.cpp - Stores operands in another order ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Transposer.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;
using namespace autosched;

Order autosched::sortDimensions(ArrayRef<std::optional<int64_t>> keys) {
  Order order(llvm::to_vector(llvm::seq<int64_t>(keys.size())));
  auto slots = llvm::filter_to_vector(
      order, [&](int64_t dim) { return keys[dim].has_value(); });
  auto sorted = slots;
  llvm::sort(sorted, [&](int64_t a, int64_t b) {
    return std::pair(*keys[a], a) < std::pair(*keys[b], b);
  });
  for (auto [slot, dim] : llvm::zip_equal(slots, sorted))
    order[slot] = dim;
  return order;
}

static Shape getStrides(ArrayRef<Size> shape) {
  return llvm::map_to_vector<4>(llvm::seq(shape.size()), [&](size_t dim) {
    return countElements(shape.drop_front(dim + 1));
  });
}

std::optional<Order> autosched::carryThroughReshape(const Order &order,
                                                    ArrayRef<Size> from,
                                                    ArrayRef<Size> to) {
  // A run of dimensions that stay together, as the strides that it spans.
  struct Run {
    Size inner, outer;
  };
  SmallVector<Run> runs;
  Shape strides = getStrides(from);
  for (int64_t dim : order) {
    if (from[dim] == 1)
      continue;
    Size outer = strides[dim] * from[dim];
    if (runs.empty() || runs.back().inner != outer)
      runs.push_back({outer, outer});
    runs.back().inner = strides[dim];
  }

  SmallVector<std::optional<int64_t>> keys;
  for (auto [extent, stride] : llvm::zip_equal(to, getStrides(to))) {
    keys.emplace_back();
    if (extent == 1)
      continue;
    const Run *home = llvm::find_if(runs, [&](const Run &run) {
      return stride.divide(run.inner) && run.outer.divide(stride * extent);
    });
    if (home == runs.end())
      return std::nullopt;
    keys.back() = home - runs.begin();
  }
  return sortDimensions(keys);
}

std::optional<int64_t> autosched::findDimension(AffineMap map, unsigned loop) {
  for (auto [dim, expr] : llvm::enumerate(map.getResults()))
    if (expr.isFunctionOfDim(loop))
      return dim;
  return std::nullopt;
}

Value Transposer::transposeView(Operation *view, const Order &order) {
  Location loc = view->getLoc();
  Value source = view->getOperand(0);
  Shape own = getSizes(view->getResult(0));
  SmallVector<Size> shape = applyPermutation(own, order);
  std::optional<Order> carried = order;
  if (isReshape(view))
    carried = carryThroughReshape(order, own, getSizes(source));
  if (!carried || carried->size() != getSizes(source).size())
    return nullptr;

  source = transpose(source, *carried);
  builder.setInsertionPoint(view);
  if (auto pad = dyn_cast<tensor::PadOp>(view)) {
    // The constant may be defined in the old pad's own region.
    Value padding =
        builder.clone(*pad.getConstantPaddingValue().getDefiningOp())
            ->getResult(0);
    return tensor::PadOp::create(
        builder, loc, getTensorType(shape, padding.getType()), source,
        applyPermutation(pad.getMixedLowPad(), order),
        applyPermutation(pad.getMixedHighPad(), order), padding);
  }
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(view))
    return tensor::ExtractSliceOp::create(
        builder, loc, source, applyPermutation(slice.getMixedOffsets(), order),
        applyPermutation(slice.getMixedSizes(), order),
        applyPermutation(slice.getMixedStrides(), order));
  return reshapeTo(builder, loc, source, shape);
}

Value Transposer::create(Value tensor, const Order &order) {
  Operation *producer = tensor.getDefiningOp();
  if (isView(producer))
    if (Value view = transposeView(producer, order))
      return view;

  builder.setInsertionPointAfterValue(tensor);
  SmallVector<Size> shape = applyPermutation(getSizes(tensor), order);
  if (isa_and_present<tensor::EmptyOp>(producer))
    return createEmpty(builder, tensor.getLoc(), shape,
                       getElementTypeOrSelf(tensor));
  AffineMap read = AffineMap::getPermutationMap(invertPermutationVector(order),
                                                builder.getContext());
  MapBuilder map(tensor.getLoc(), shape);
  linalg::GenericOp move = asElementwise(producer);
  return map.finish(builder, move && isForwarding(move)
                                 ? map.compute(move, read)
                                 : map.read(tensor, read));
}

Value Transposer::transpose(Value tensor, const Order &order) {
  if (isIdentityPermutation(order))
    return tensor;
  std::pair key(tensor,
                AffineMap::getPermutationMap(order, builder.getContext()));
  if (Value result = known.lookup(key))
    return result;
  Value result = create(tensor, order);
  return known[key] = result;
}

void Transposer::reorder(linalg::GenericOp op, OpOperand &operand,
                         const Order &order) {
  if (isIdentityPermutation(order))
    return;
  Shape shape = getSizes(operand.get());
  AffineMap permutation = AffineMap::getPermutationMap(order, op.getContext());
  operand.set(transpose(operand.get(), order));
  setIndexingMap(op, operand,
                 permutation.compose(op.getMatchingIndexingMap(&operand)));
  if (op.isDpsInit(&operand))
    retypeResult(builder, op, operand, [&](Value result) {
      MapBuilder back(op.getLoc(), shape);
      return back.finish(builder, back.read(result, permutation));
    });
}
