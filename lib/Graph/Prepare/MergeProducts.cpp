//===- MergeProducts.cpp - Stacks products that share their data ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The projections to queries, keys and values each fill a fraction of a GPU.
// With their weights stacked, once, they are one launch that reads the data
// once. A new outermost loop says which product an element belongs to.
//
//===----------------------------------------------------------------------===//

#include "Classify.h"
#include "Elementwise.h"
#include "MapBuilder.h"
#include "Rewrite.h"
#include "Steps.h"
#include "autosched/Dialect/IR/SizeRange.h"
#include "autosched/Support/Remarks.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;
using linalg::LinalgOp;

/// Each element computes the epilogues of all, and keeps one.
static constexpr size_t kMaxMerged = 4;
/// A product with more results than this fills a GPU by itself.
static constexpr int64_t kMaxResults = 1 << 20;

namespace {
struct Product {
  LinalgOp op;
  unsigned weights;
  /// Null if there is none.
  GenericOp epilogue;

  Value getResult() const {
    return epilogue ? epilogue->getResult(0) : op->getResult(0);
  }
  Value getData() const { return op->getOperand(1 - weights); }
};
} // namespace

/// Whether tasks alone read `tensor`, so that it may be a slice of another.
static bool isReadByTasks(Value tensor) {
  return llvm::all_of(tensor.getUses(), [](OpOperand &use) {
    Operation *user = use.getOwner();
    return isView(user) ? isReadByTasks(user->getResult(0))
                        : isa<LinalgOp>(user);
  });
}

/// One cut serves all sizes, and the small ones have most to lose.
static int64_t countLeastResults(LinalgOp op) {
  return getSizeRange(op,
                      countElements(op->getResult(0)).getExpr(op.getContext()))
      .low;
}

static std::optional<Product> matchProduct(LinalgOp op,
                                           Invariance &invariance) {
  std::optional<unsigned> weights = findWeights(op, invariance);
  if (!weights || op.getNumDpsInputs() != 2 || op.hasIndexSemantics() ||
      !op.hasOnlyProjectedPermutations() || !isMemoryEffectFree(op) ||
      !getSplatValue(op.getDpsInits()[0]) ||
      countLeastResults(op) > kMaxResults)
    return std::nullopt;
  Product product{op, *weights};
  Value result = op->getResult(0);
  for (OpOperand &use : result.getUses()) {
    GenericOp map = asElementwise(use.getOwner());
    if (!map || !map.getMatchingIndexingMap(&use).isIdentity())
      continue;
    // The merged epilogue could not be this one, which would cost a kernel.
    if (!llvm::all_equal(result.getUsers()) || !hasCheapBody(map) ||
        !invariance.runTogether(op, map) ||
        !llvm::all_of(getUsedValues(map),
                      [&](Value value) {
                        return value == result ||
                               value == map.getOutputs()[0] ||
                               invariance.isInvariant(value);
                      }) ||
        llvm::any_of(map.getDpsInputOperands(), [&](OpOperand *input) {
          return input->get() == result &&
                 !map.getMatchingIndexingMap(input).isIdentity();
        }))
      return std::nullopt;
    product.epilogue = map;
  }
  if (!isReadByTasks(product.getResult()))
    return std::nullopt;
  return product;
}

static bool areAlike(Product first, Product second) {
  return first.weights == second.weights &&
         first.op->getBlock() == second.op->getBlock() &&
         first.getResult().getType() == second.getResult().getType() &&
         llvm::equal(first.op->getOperandTypes(),
                     second.op->getOperandTypes()) &&
         getLoopSizes(first.op) == getLoopSizes(second.op) &&
         getSizes(first.getData()) == getSizes(second.getData()) &&
         first.op.getIndexingMapsArray() == second.op.getIndexingMapsArray() &&
         getSplatValue(first.op.getDpsInits()[0]) ==
             getSplatValue(second.op.getDpsInits()[0]) &&
         OperationEquivalence::isRegionEquivalentTo(
             &first.op->getRegion(0), &second.op->getRegion(0),
             OperationEquivalence::IgnoreLocations);
}

/// Moves the ops behind the invariant `value` above `op`.
static void hoistAbove(Value value, Operation *op) {
  Operation *producer = value.getDefiningOp();
  if (!producer || producer->getBlock() != op->getBlock() ||
      producer->isBeforeInBlock(op))
    return;
  for (Value operand : getUsedValues(producer))
    hoistAbove(operand, op);
  producer->moveBefore(op);
}

/// Returns a tensor whose first index chooses among `count` of `shape`.
/// `compute` gives an element of one, at a map of the loops.
static Value
stack(OpBuilder &builder, Location loc, size_t count, ArrayRef<Size> shape,
      function_ref<Value(MapBuilder &, size_t, AffineMap)> compute) {
  Shape stacked = {int64_t(count)};
  llvm::append_range(stacked, shape);
  MapBuilder map(loc, stacked);
  OpBuilder &body = map.getBody();
  AffineMap within = map.getIdentity().dropResult(0);
  Value element = compute(map, 0, within);
  for (size_t index = 1; index < count; ++index) {
    Value isChosen = arith::CmpIOp::create(
        body, loc, arith::CmpIPredicate::eq,
        map.getIndex(body.getAffineDimExpr(0)),
        arith::ConstantIndexOp::create(body, loc, int64_t(index)));
    element = arith::SelectOp::create(body, loc, isChosen,
                                      compute(map, index, within), element);
  }
  return map.finish(builder, element);
}

static Value createStackedProduct(OpBuilder &builder,
                                  ArrayRef<Product> products) {
  Product first = products.front();
  Location loc = builder.getFusedLoc(llvm::map_to_vector(
      products, [](const Product &product) { return product.op->getLoc(); }));
  SmallVector<Value> inputs = first.op.getDpsInputs();
  inputs[first.weights] = stack(
      builder, loc, products.size(), getSizes(inputs[first.weights]),
      [&](MapBuilder &map, size_t index, AffineMap at) {
        return map.read(products[index].op->getOperand(first.weights), at);
      });
  SmallVector<AffineMap> maps = first.op.getIndexingMapsArray();
  for (auto [position, map] : llvm::enumerate(maps)) {
    map = map.shiftDims(1);
    if (position != 1 - first.weights)
      map = map.insertResult(builder.getAffineDimExpr(0), 0);
  }
  SmallVector<utils::IteratorType> iterators = {utils::IteratorType::parallel};
  iterators.append(first.op.getIteratorTypesArray());
  Shape shape = {int64_t(products.size())};
  llvm::append_range(shape, getSizes(first.getResult()));
  Value init =
      createFill(builder, loc, getSplatValue(first.op.getDpsInits()[0]), shape);
  auto merged = GenericOp::create(builder, loc, init.getType(), inputs, init,
                                  maps, iterators);
  IRMapping mapping;
  first.op->getRegion(0).cloneInto(&merged.getRegion(), mapping);
  return merged.getResult(0);
}

static void merge(ArrayRef<Product> products) {
  Operation *first = products.front().op;
  explain("fusion", first, "is the first of ", products.size(),
          " products that become one");
  for (const Product &product : products) {
    hoistAbove(product.op->getOperand(product.weights), first);
    if (product.epilogue)
      for (Value value : getUsedValues(product.epilogue))
        if (value != product.op->getResult(0))
          hoistAbove(value, first);
  }
  OpBuilder builder(first);
  Location loc = first->getLoc();
  Shape shape = getSizes(first->getResult(0));
  Value sums = createStackedProduct(builder, products);
  Value results = stack(
      builder, loc, products.size(), shape,
      [&](MapBuilder &map, size_t index, AffineMap at) {
        const Product &product = products[index];
        Value sum = map.read(sums, map.getIdentity());
        if (!product.epilogue)
          return sum;
        return map.compute(
            product.epilogue, at, [&](OpOperand &input, AffineMap) {
              return input.get() == product.op->getResult(0) ? sum : Value();
            });
      });

  SmallVector<OpFoldResult> offsets(shape.size() + 1, builder.getIndexAttr(0));
  SmallVector<OpFoldResult> strides(shape.size() + 1, builder.getIndexAttr(1));
  SmallVector<OpFoldResult> sizes =
      createIndices(builder, loc, getSizes(results));
  sizes.front() = builder.getIndexAttr(1);
  for (auto [index, product] : llvm::enumerate(products)) {
    offsets.front() = builder.getIndexAttr(int64_t(index));
    Value slice = tensor::ExtractSliceOp::create(builder, loc, results, offsets,
                                                 sizes, strides);
    product.getResult().replaceAllUsesWith(
        reshapeTo(builder, loc, slice, shape));
  }
}

bool autosched::mergeProducts(func::FuncOp function) {
  Invariance invariance(function);
  SmallVector<SmallVector<Product>> groups;
  DenseMap<Value, SmallVector<size_t>> groupsOfData;
  function.walk([&](LinalgOp op) {
    std::optional<Product> product = matchProduct(op, invariance);
    if (!product)
      return;
    SmallVector<size_t> &known =
        groupsOfData[stripReshapes(product->getData())];
    for (size_t index : known)
      if (groups[index].size() < kMaxMerged &&
          areAlike(groups[index].front(), *product))
        return groups[index].push_back(*product);
    known.push_back(groups.size());
    groups.push_back({*product});
  });
  llvm::erase_if(groups,
                 [](ArrayRef<Product> group) { return group.size() < 2; });
  llvm::for_each(groups, merge);
  return !groups.empty();
}
