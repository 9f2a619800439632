//===- Gathers.cpp - Lowers reads at indices that are data ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Patterns.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

static Value stripViews(Value value) {
  while (isa_and_present<ViewOp, ReshapeOp>(value.getDefiningOp()))
    value = value.getDefiningOp()->getOperand(0);
  return value;
}

static bool isPosition(Value index) {
  while (auto view = index.getDefiningOp<ViewOp>())
    index = view.getInputs()[0];
  return index.getDefiningOp<nn::IndexOp>() != nullptr;
}

/// Whether `index` comes from sorting no more than `extent` elements.
static bool isRankWithin(Value index, OpFoldResult extent) {
  auto sort = stripViews(index).getDefiningOp<SortOp>();
  if (!sort || stripViews(index) != sort.getPosition())
    return false;
  std::optional<int64_t> count = getConstantIntValue(sort.getSymbols()[0]);
  return count && count <= getConstantIntValue(extent);
}

static Value createSize(ImplicitLocOpBuilder &b, OpFoldResult extent) {
  return b.createOrFold<arith::IndexCastOp>(
      b.getI64Type(), getValueOrCreateConstantIndexOp(b, b.getLoc(), extent));
}

Value nn::wrapIndex(ImplicitLocOpBuilder &b, Value index, OpFoldResult extent) {
  Value isNegative = arith::CmpIOp::create(b, arith::CmpIPredicate::slt, index,
                                           createNumber(b, index.getType(), 0));
  return arith::SelectOp::create(
      b, isNegative, arith::AddIOp::create(b, index, createSize(b, extent)),
      index);
}

Value nn::bringInRange(ImplicitLocOpBuilder &b, Element element,
                       OpFoldResult extent, bool wraps, bool checks) {
  Type type = b.getI64Type();
  Value index = convert(b, element, type);
  Value size = createSize(b, extent), zero = createNumber(b, type, 0);
  if (wraps)
    index = wrapIndex(b, index, extent);
  if (checks) {
    std::string message = "an index is out of range";
    if (std::optional<int64_t> known = getConstantIntValue(extent))
      message += " for a dimension of size " + std::to_string(*known);
    cf::AssertOp::create(
        b, arith::CmpIOp::create(b, arith::CmpIPredicate::ult, index, size),
        message);
  }
  Value last = b.createOrFold<arith::SubIOp>(size, createNumber(b, type, 1));
  return arith::MaxSIOp::create(b, arith::MinSIOp::create(b, index, last),
                                zero);
}

/// Reads through transposes, which a gather would need in memory.
static Value extractFrom(Lowering &outside, ImplicitLocOpBuilder &body,
                         Value original, SmallVector<Value> indices) {
  for (Value &index : indices)
    index = body.createOrFold<arith::IndexCastOp>(body.getIndexType(), index);
  while (auto view = original.getDefiningOp<ViewOp>()) {
    if (!view.getMap().isPermutation() || !selectsDimensions(view))
      break;
    indices = applyPermutationMap<Value>(view.getMap(), indices);
    original = view.getInputs()[0];
  }
  return tensor::ExtractOp::create(body, outside.get(original).value, indices);
}

Value GenericBuilder::extract(GatherOp op, ArrayRef<Element> indices) {
  SmallVector<Value> inside;
  for (auto [index, input, extent] :
       llvm::zip(indices, op.getInputs().drop_front(),
                 outside.getSizes(outside.get(op.getInputs()[0]))))
    inside.push_back(
        isPosition(input)
            ? index.value
            : bringInRange(body, index, extent, op.getWrap(),
                           !op.getClamp() && !isRankWithin(input, extent)));
  return extractFrom(outside, body, op.getInputs()[0], inside);
}

/// Returns the indices along `dim` of the source of `op`, wrapped and checked.
static Tensor getCheckedIndices(Lowering &b, GatherOp op, unsigned dim) {
  Value source = op.getInputs()[0], input = op.getInputs()[dim + 1];
  OpFoldResult extent = b.getSizes(b.get(source))[dim];
  bool checks = !op.getClamp() && !isRankWithin(input, extent);
  auto create = [&]() -> Tensor {
    Tensor index = b.get(input);
    int64_t rank = index.getType().getRank();
    GenericBuilder generic(b, rank);
    Value inside =
        bringInRange(generic.body, generic.read(input, b.getLoops(rank)),
                     extent, op.getWrap(), checks);
    return {generic.finishMap(b.getSizes(index), inside), inside.getType()};
  };
  // Scatters use the kinds below 4.
  return b.checkOnce(input, isa<Attribute>(extent) ? extent : source,
                     4 * (dim + 1) + 2 * op.getWrap() + checks, create);
}

/// Reads the source of `op` where `load` says of each tensor of checked
/// indices, or `compute` of an input that is a position.
static Value extractChecked(Lowering &b, ImplicitLocOpBuilder &body,
                            GatherOp op, function_ref<Value(Value)> compute,
                            function_ref<Value(Tensor)> load) {
  SmallVector<Value> indices;
  for (auto [dim, input, extent] : llvm::enumerate(
           op.getInputs().drop_front(), b.getSizes(b.get(op.getInputs()[0]))))
    indices.push_back(
        isPosition(input)
            ? compute(input)
            : bringInRange(
                  body, {load(getCheckedIndices(b, op, dim)), b.getI64Type()},
                  extent, /*wraps=*/false, /*checks=*/false));
  return extractFrom(b, body, op.getInputs()[0], indices);
}

/// Whether `readAt` computes the elements of `op` where they are read.
static bool isComputedInPlace(Operation *op) {
  if (auto view = dyn_cast_if_present<ViewOp>(op))
    return selectsDimensions(view);
  auto map = dyn_cast_if_present<MapOp>(op);
  // A division of integers is checked, and so stays an op of its own anyway.
  return (map && !(map.getType().getElementType().isInteger() &&
                   llvm::is_contained({Function::Div, Function::Rem},
                                      map.getFunction()))) ||
         isa_and_present<GatherOp>(op);
}

namespace {
enum class Reader : uint8_t { Other, Fold, Product };
} // namespace

/// Returns what `value` leads to, through ops that have no other reader.
static Reader findReader(Value value, bool isInPlace = true,
                         unsigned depth = 0) {
  if (!value.hasOneUse() || depth >= kMaxDepth)
    return Reader::Other;
  Operation *user = *value.user_begin();
  if (isa<ContractOp, AttentionOp>(user))
    return Reader::Product;
  auto scatter = dyn_cast<ScatterOp>(user);
  if (scatter ? scatter.getFunction() && scatter.getInputs()[2] == value
              : isa<SegmentsOp>(user) && user->getOperand(0) == value)
    return isInPlace ? Reader::Fold : Reader::Other;
  if (!isa<MapOp, ViewOp, ReshapeOp>(user))
    return Reader::Other;
  return findReader(user->getResult(0), isInPlace && isComputedInPlace(user),
                    depth + 1);
}

Element GenericBuilder::readAt(Value original, ValueRange indices,
                               unsigned depth) {
  Operation *op = original.getDefiningOp();
  auto type = cast<RankedTensorType>(original.getType());
  Type element = type.getElementType();
  auto dims = llvm::map_to_vector(llvm::seq(type.getRank()), [&](int64_t dim) {
    return body.getAffineSymbolExpr(dim);
  });
  auto locate = [&](ArrayRef<AffineExpr> position) {
    return llvm::map_to_vector(position, [&](AffineExpr index) {
      return getIndex(index.replaceDims(dims), indices);
    });
  };
  auto readInput = [&](Value input, ArrayRef<AffineExpr> position) {
    return readAt(input, locate(position), depth + 1);
  };
  auto readBroadcast = [&](Value input) {
    return readInput(input, broadcast(cast<RankedTensorType>(input.getType()),
                                      type.getShape(), dims));
  };

  if (auto index = dyn_cast_if_present<nn::IndexOp>(op);
      index && index.getSymbols().empty())
    return {
        arith::IndexCastOp::create(
            body, element,
            getIndex(index.getMap().getResult(0).replaceDims(dims), indices)),
        element};
  if (auto constant = dyn_cast_if_present<nn::ConstantOp>(op))
    if (auto splat = dyn_cast<SplatElementsAttr>(constant.getValue()))
      return {createSplatElement(body, splat), element};
  if (auto view = dyn_cast_if_present<ViewOp>(op); isComputedInPlace(view))
    return readInput(view.getInputs()[0], view.getMap().getResults());
  if (depth <= kMaxDepth && isComputedInPlace(op) && original.hasOneUse()) {
    auto load = [&](Tensor tensor) -> Value {
      return tensor::ExtractOp::create(
          body, tensor.value,
          locate(broadcast(tensor.getType(), type.getShape(), dims)));
    };
    if (auto gather = dyn_cast<GatherOp>(op))
      return {extractChecked(
                  outside, body, gather,
                  [&](Value input) { return readBroadcast(input).value; },
                  load),
              element};
    auto map = cast<MapOp>(op);
    return {apply(body, map.getFunction(),
                  llvm::map_to_vector(map.getInputs(), readBroadcast), element),
            element};
  }
  return {tensor::ExtractOp::create(body, outside.get(original).value, indices),
          element};
}

Value nn::lower(Lowering &b, GatherOp op) {
  RankedTensorType type = op.getType();
  Position all = b.getLoops(type.getRank());
  ValueRange inputs = op.getInputs().drop_front();
  GenericBuilder generic(b, all.size());
  Reader reader = findReader(op);
  // A product reads whole matrices in place, such as experts or pages of keys.
  if (reader != Reader::Fold &&
      (reader != Reader::Product || llvm::count_if(inputs, isPosition) < 2))
    return generic.finishMap(b.getResultSizes(op), generic.compute(op, all));

  // An op that checks would have to run for every element, and be stored.
  auto compute = [&](Value input) {
    return generic
        .read(input, broadcast(cast<RankedTensorType>(input.getType()),
                               type.getShape(), all))
        .value;
  };
  auto load = [&](Tensor tensor) {
    return generic.load(tensor,
                        broadcast(tensor.getType(), type.getShape(), all));
  };
  return generic.finishMap(b.getResultSizes(op),
                           extractChecked(b, generic.body, op, compute, load));
}
