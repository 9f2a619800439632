//===- Elementwise.cpp - Questions about elementwise ops and views --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Shapes.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

#include <cmath>

using namespace mlir;
using namespace autosched;

linalg::GenericOp autosched::asElementwise(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && isLazyProducer(generic) ? generic : nullptr;
}

bool autosched::mustBeRoot(Operation *op) {
  return isa_and_present<linalg::LinalgOp>(op) && !isLazyProducer(op);
}

bool autosched::isView(Operation *op) {
  return isReshape(op) ||
         (isa_and_present<tensor::PadOp, tensor::ExtractSliceOp>(op) &&
          isLazyProducer(op));
}

bool autosched::worksOnPlainTensors(Operation *op) {
  auto isPlain = [](Type type) {
    return !isa<ShapedType>(type) || isPlainTensor(type);
  };
  return llvm::all_of(op->getOperandTypes(), isPlain) &&
         llvm::all_of(op->getResultTypes(), isPlain);
}

bool autosched::isSpeculatableScalar(Operation &op) {
  return !op.walk([](Operation *nested) {
              return isPure(nested) && !isa<tensor::ExtractOp>(nested)
                         ? WalkResult::advance()
                         : WalkResult::interrupt();
            }).wasInterrupted();
}

bool autosched::isForwarding(linalg::GenericOp op) {
  Operation &first = op.getBody()->front();
  return op.getNumDpsInputs() == 1 && isa<linalg::YieldOp>(first) &&
         isa<TensorType>(op.getInputs()[0].getType()) &&
         first.getOperand(0) == op.getBody()->getArgument(0);
}

bool autosched::isBroadcast(linalg::GenericOp op) {
  return isForwarding(op) && countElements(getShape(op.getInputs()[0])) <
                                 countElements(getShape(op.getResult(0)));
}

int64_t autosched::getBodySize(linalg::LinalgOp op) {
  int64_t size = 0;
  op.getBlock()->walk([&](Operation *nested) {
    size += !isa<arith::ConstantOp, linalg::YieldOp>(nested);
  });
  return size;
}

bool autosched::hasCheapBody(linalg::LinalgOp op) {
  return llvm::all_of(op.getBlock()->without_terminator(), [](Operation &op) {
    if (isa<linalg::IndexOp, math::AbsFOp, math::AbsIOp, math::FmaOp>(op))
      return true;
    StringRef name = op.getName().stripDialect();
    return isa<arith::ArithDialect>(op.getDialect()) && !name.contains("div") &&
           !name.starts_with("rem");
  });
}

TypedAttr autosched::getSplatValue(Value tensor) {
  tensor = stripReshapes(tensor);
  Attribute value;
  if (auto fill = tensor.getDefiningOp<linalg::FillOp>())
    matchPattern(fill.value(), m_Constant(&value));
  else if (SplatElementsAttr splat; matchPattern(tensor, m_Constant(&splat)))
    value = splat.getSplatValue<Attribute>();
  Type element = getElementTypeOrSelf(tensor);
  return value && arith::ConstantOp::isBuildableWith(value, element)
             ? cast<TypedAttr>(value)
             : nullptr;
}

TypedAttr autosched::foldFloatOp(Operation *op) {
  auto narrowing = dyn_cast<arith::TruncFOp>(op);
  APFloat value(0.0);
  if ((narrowing ? narrowing.getRoundingmode().has_value()
                 : !isa<math::RsqrtOp>(op)) ||
      !isa<Float32Type, Float16Type, BFloat16Type>(op->getResultTypes()[0]) ||
      !matchPattern(op->getOperand(0), m_ConstantFloat(&value)))
    return nullptr;
  if (!narrowing)
    value = APFloat(1 / std::sqrt(value.convertToDouble()));
  auto type = cast<FloatType>(op->getResultTypes()[0]);
  bool isInexact = false;
  value.convert(type.getFloatSemantics(), APFloat::rmNearestTiesToEven,
                &isInexact);
  return FloatAttr::get(type, value);
}

Value autosched::createEmpty(OpBuilder &builder, Location loc, Type type) {
  return tensor::EmptyOp::create(builder, loc, type, ValueRange());
}

Value autosched::createFill(OpBuilder &builder, Location loc, TypedAttr value,
                            ArrayRef<int64_t> shape) {
  Value scalar = arith::ConstantOp::create(builder, loc, value);
  Value empty = tensor::EmptyOp::create(builder, loc, shape, value.getType());
  return linalg::FillOp::create(builder, loc, scalar, empty).getResult(0);
}

linalg::GenericOp autosched::generalize(RewriterBase &rewriter,
                                        linalg::LinalgOp op) {
  if (auto generic = dyn_cast<linalg::GenericOp>(*op))
    return generic;
  rewriter.setInsertionPoint(op);
  auto generic = linalg::GenericOp::create(
      rewriter, op.getLoc(), op->getResultTypes(), op.getDpsInputs(),
      op.getDpsInits(), op.getIndexingMapsArray(), op.getIteratorTypesArray());
  generic.getRegion().takeBody(op->getRegion(0));
  rewriter.replaceOp(op, generic);
  return generic;
}

Value autosched::appendInput(linalg::GenericOp op, Value tensor,
                             AffineMap map) {
  unsigned position = op.getNumDpsInputs();
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  maps.insert(maps.begin() + position, map);
  op.setIndexingMapsAttr(Builder(op).getAffineMapArrayAttr(maps));
  op.getInputsMutable().append(tensor);
  return op.getBody()->insertArgument(position, getElementTypeOrSelf(tensor),
                                      tensor.getLoc());
}

SetVector<Value> autosched::getUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}

void autosched::replaceAndPrune(RewriterBase &rewriter, Operation *op,
                                ValueRange replacements) {
  rewriter.replaceAllOpUsesWith(op, replacements);
  SetVector<Operation *> worklist;
  worklist.insert(op);
  while (!worklist.empty()) {
    Operation *candidate = worklist.pop_back_val();
    if (candidate != op && !isOpTriviallyDead(candidate))
      continue;
    for (Value value : getUsedValues(candidate))
      if (Operation *producer = value.getDefiningOp())
        worklist.insert(producer);
    rewriter.eraseOp(candidate);
  }
}
