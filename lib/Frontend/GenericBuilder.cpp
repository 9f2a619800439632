//===- GenericBuilder.cpp - Builds a linalg.generic from its body ---------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "GenericBuilder.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::nn;

static Value getWidenedSource(Value value) {
  auto map = value.getDefiningOp<MapOp>();
  return map && map.getFunction() == Function::Cast &&
                 map.getInputType().getShape() == map.getType().getShape() &&
                 isWidening(map.getInputType().getElementType(),
                            map.getType().getElementType())
             ? map.getInputs()[0]
             : Value();
}

Tensor Lowering::get(Value original) {
  return {rewriter.getRemappedValue(original), getElementTypeOrSelf(original)};
}

Tensor Lowering::getNarrow(Value original) {
  Value source = getWidenedSource(original);
  return source ? getNarrow(source) : get(original);
}

Sizes Lowering::getSizes(Tensor tensor) {
  return tensor::getMixedSizes(*this, getLoc(), tensor.value);
}

Value Lowering::createEmpty(const Sizes &sizes, Type element) {
  return tensor::EmptyOp::create(*this, sizes, getSignless(element));
}

Value Lowering::createFill(const Sizes &sizes, Value element) {
  return linalg::FillOp::create(*this, element,
                                createEmpty(sizes, element.getType()))
      .getResult(0);
}

Position Lowering::getLoops(int64_t count, int64_t first) {
  return llvm::map_to_vector(
      llvm::seq(first, first + count),
      [&](int64_t loop) { return getAffineDimExpr(loop); });
}

Tensor Lowering::checkOnce(Value indices, OpFoldResult bound, unsigned kind,
                           function_ref<Tensor()> create) {
  Tensor &known =
      checked[{getInsertionBlock(), indices, bound.getOpaqueValue(), kind}];
  if (!known.value)
    known = create();
  return known;
}

Position nn::broadcast(RankedTensorType type, ArrayRef<int64_t> shape,
                       ArrayRef<AffineExpr> position) {
  Position own(position.take_back(type.getRank()));
  for (auto [index, from, to] :
       llvm::zip(own, type.getShape(), shape.take_back(type.getRank())))
    if (from == 1 && to != 1)
      index = getAffineConstantExpr(0, type.getContext());
  return own;
}

GenericBuilder::GenericBuilder(Lowering &outside, unsigned loops)
    : body(outside.getLoc(), outside.getContext()), outside(outside),
      loops(loops) {
  body.setInsertionPointToEnd(block.get());
}

AffineMap GenericBuilder::getMap(ArrayRef<AffineExpr> position) const {
  return AffineMap::get(loops, 0, position, outside.getContext());
}

Value GenericBuilder::load(Tensor tensor, ArrayRef<AffineExpr> position,
                           Type type) {
  Value &element = known[{tensor.value, getMap(position)}];
  if (!element) {
    element = block->insertArgument(inputs.size(), getSignless(tensor.element),
                                    body.getLoc());
    maps.insert(maps.begin() + inputs.size(), getMap(position));
    inputs.push_back(tensor.value);
  }
  return type ? convert(body, {element, tensor.element}, type) : element;
}

Value GenericBuilder::getIndex(AffineExpr expr, ValueRange symbols) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expr))
    return arith::ConstantIndexOp::create(body, constant.getValue());
  if (auto loop = dyn_cast<AffineDimExpr>(expr))
    return linalg::IndexOp::create(body, loop.getPosition());
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expr))
    return symbols[symbol.getPosition()];
  auto binary = cast<AffineBinaryOpExpr>(expr);
  if (expr.getKind() == AffineExprKind::CeilDiv)
    return getIndex(
        (binary.getLHS() + binary.getRHS() - 1).floorDiv(binary.getRHS()),
        symbols);
  Value lhs = getIndex(binary.getLHS(), symbols);
  Value rhs = getIndex(binary.getRHS(), symbols);
  switch (expr.getKind()) {
  case AffineExprKind::Add:
    return arith::AddIOp::create(body, lhs, rhs);
  case AffineExprKind::Mul:
    return arith::MulIOp::create(body, lhs, rhs);
  case AffineExprKind::Mod:
    return arith::RemUIOp::create(body, lhs, rhs);
  default:
    return arith::DivUIOp::create(body, lhs, rhs);
  }
}

bool nn::selectsDimensions(ViewOp op) {
  for (auto [index, extent] :
       llvm::zip(op.getMap().getResults(), op.getInputType().getShape())) {
    auto dim = dyn_cast<AffineDimExpr>(index);
    if (dim ? op.getType().getDimSize(dim.getPosition()) != extent
            : index != 0 || extent != 1)
      return false;
  }
  return true;
}

static SplatElementsAttr getSplat(Value value) {
  auto constant = value.getDefiningOp<nn::ConstantOp>();
  return constant ? dyn_cast<SplatElementsAttr>(constant.getValue()) : nullptr;
}

/// Whether `value` reads no memory, and is one number or takes only integer
/// arithmetic that cannot fail.
static bool followsFromPositions(Value value, unsigned depth) {
  if (getSplat(value) || value.getDefiningOp<nn::IndexOp>())
    return true;
  if (depth >= kMaxDepth)
    return false;
  if (auto view = value.getDefiningOp<ViewOp>())
    return selectsDimensions(view) &&
           followsFromPositions(view.getInputs()[0], depth + 1);
  auto map = value.getDefiningOp<MapOp>();
  if (!map)
    return false;
  bool isInteger = map.getInputType().getElementType().isInteger();
  bool divides =
      llvm::is_contained({Function::Div, Function::Rem}, map.getFunction());
  if (isInteger ? divides && !getSplat(map.getInputs()[1])
                : map.getType().getRank() != 0)
    return false;
  return llvm::all_of(map.getInputs(), [&](Value input) {
    return followsFromPositions(input, depth + 1);
  });
}

bool nn::isBroadcast(ViewOp view) {
  if (!view || !selectsDimensions(view))
    return false;
  int64_t last = -1;
  return llvm::all_of(view.getMap().getResults(), [&](AffineExpr index) {
    auto dim = dyn_cast<AffineDimExpr>(index);
    return !dim || std::exchange(last, dim.getPosition()) < dim.getPosition();
  });
}

/// Whether `value` has one reader, of its own shape, and is a gather that
/// cannot fail or a map of one. No later fusion joins gathers, as an
/// interpolation needs.
static bool leadsFromGather(Value value, unsigned depth) {
  auto reader =
      value.hasOneUse() ? dyn_cast<MapOp>(*value.user_begin()) : nullptr;
  if (!reader || depth >= kMaxDepth ||
      reader.getType().getShape() !=
          cast<ShapedType>(value.getType()).getShape())
    return false;
  if (auto gather = value.getDefiningOp<GatherOp>())
    return gather.getClamp();
  auto map = value.getDefiningOp<MapOp>();
  return map && isa<FloatType>(map.getType().getElementType()) &&
         llvm::any_of(map.getInputs(), [&](Value input) {
           return leadsFromGather(input, depth + 1);
         });
}

Element GenericBuilder::read(Value original, ArrayRef<AffineExpr> position,
                             unsigned depth) {
  std::pair key(original, getMap(position));
  Value element = known.lookup(key);
  if (SplatElementsAttr splat = getSplat(original); splat && !element)
    element = createSplatElement(body, splat);
  if (!element && (getWidenedSource(original) ||
                   isBroadcast(original.getDefiningOp<ViewOp>()) ||
                   followsFromPositions(original, depth) ||
                   leadsFromGather(original, depth)))
    element = compute(original.getDefiningOp(), position, depth + 1);
  if (!element)
    element = load(outside.get(original), position);
  known[key] = element;
  return {element, getElementTypeOrSelf(original)};
}

Value GenericBuilder::compute(Operation *op, ArrayRef<AffineExpr> position,
                              unsigned depth) {
  if (auto index = dyn_cast<nn::IndexOp>(op))
    return arith::IndexCastOp::create(
        body, body.getI64Type(),
        getIndex(index.getMap().getResult(0).replaceDims(position),
                 index.getSymbols()));

  if (auto view = dyn_cast<ViewOp>(op)) {
    Position source =
        llvm::map_to_vector(view.getMap().getResults(), [&](AffineExpr index) {
          return index.replaceDims(position);
        });
    if (selectsDimensions(view))
      return read(view.getInputs()[0], source, depth).value;
    auto indices = llvm::map_to_vector(source, [&](AffineExpr index) {
      return getIndex(index, view.getSymbols());
    });
    return tensor::ExtractOp::create(
        body, outside.get(view.getInputs()[0]).value, indices);
  }

  auto type = cast<RankedTensorType>(op->getResultTypes()[0]);
  auto readBroadcast = [&](Value input) {
    return read(input,
                broadcast(cast<RankedTensorType>(input.getType()),
                          type.getShape(), position),
                depth);
  };
  if (auto map = dyn_cast<MapOp>(op))
    return apply(body, map.getFunction(),
                 llvm::map_to_vector(map.getInputs(), readBroadcast),
                 type.getElementType());

  auto gather = cast<GatherOp>(op);
  return extract(gather, llvm::map_to_vector(gather.getInputs().drop_front(),
                                             readBroadcast));
}

Value GenericBuilder::addResult(Value init, ArrayRef<AffineExpr> position) {
  inits.push_back(init);
  maps.push_back(getMap(position));
  return block->addArgument(getElementTypeOrSelf(init), body.getLoc());
}

ValueRange GenericBuilder::finish(ValueRange elements) {
  linalg::YieldOp::create(body, elements);
  auto iterators = llvm::map_to_vector(llvm::seq(loops), [&](unsigned loop) {
    return maps.back().isFunctionOfDim(loop) ? utils::IteratorType::parallel
                                             : utils::IteratorType::reduction;
  });
  auto op = linalg::GenericOp::create(outside, ValueRange(inits).getTypes(),
                                      inputs, inits, maps, iterators);
  op.getRegion().push_back(block.release());
  return op.getResults();
}

Value GenericBuilder::finishMap(const Sizes &sizes, Value element) {
  addResult(outside.createEmpty(sizes, element.getType()),
            outside.getLoops(loops));
  return finish(element).front();
}
