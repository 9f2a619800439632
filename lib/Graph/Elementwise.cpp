//===- Elementwise.cpp - Questions about elementwise ops and views --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Shapes.h"
#include "Unpacking.h"
#include "autosched/Graph/Marks.h"
#include "autosched/Graph/Task.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;
using namespace autosched;

linalg::GenericOp autosched::asElementwise(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  return generic && isLazyProducer(generic) && !isUnpacking(op) ? generic
                                                                : nullptr;
}

linalg::GenericOp autosched::asMap(Operation *op) {
  auto generic = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!generic || !generic.isAllParallelLoops() || !worksOnPlainTensors(op) ||
      isUnpacking(op))
    return nullptr;
  auto isInOrder = [&](OpOperand &init) {
    return generic.getMatchingIndexingMap(&init).isIdentity();
  };
  // A schedule may run the body at positions that it then masks out.
  return llvm::all_of(generic.getDpsInitsMutable(), isInOrder) &&
                 llvm::all_of(*generic.getBody(), isSpeculatableScalar)
             ? generic
             : nullptr;
}

bool autosched::mustBeRoot(Operation *op) {
  return isa_and_present<linalg::LinalgOp>(op) && !isLazyProducer(op);
}

bool autosched::canHaveEpilogue(Operation *op) {
  if (!mustBeRoot(op) || asMap(op))
    return false;
  auto root = cast<linalg::LinalgOp>(op);
  return llvm::all_equal(
      ArrayRef(root.getIndexingMapsArray()).drop_front(root.getNumDpsInputs()));
}

bool autosched::isView(Operation *op) {
  return isReshape(op) ||
         (isa_and_present<tensor::PadOp, tensor::ExtractSliceOp>(op) &&
          isLazyProducer(op));
}

bool autosched::isTensorArithmetic(Operation *op) {
  return OpTrait::hasElementwiseMappableTraits(op) &&
         llvm::any_of(op->getResultTypes(), llvm::IsaPred<TensorType>);
}

bool autosched::worksOnPlainTensors(Operation *op) {
  auto isPlain = [](Value value) {
    return !isa<ShapedType>(value.getType()) || isPlainTensor(value);
  };
  return llvm::all_of(op->getOperands(), isPlain) &&
         llvm::all_of(op->getResults(), isPlain);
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
  return op.getNumOperands() == 2 && op.getNumResults() == 1 &&
         isa<linalg::YieldOp>(first) &&
         isa<TensorType>(op.getInputs()[0].getType()) &&
         first.getOperand(0) == op.getBody()->getArgument(0);
}

bool autosched::isBroadcast(linalg::GenericOp op) {
  return isForwarding(op) && isSmaller(countElements(op.getInputs()[0]),
                                       countElements(op.getResult(0)));
}

int64_t autosched::getBodySize(linalg::LinalgOp op) {
  int64_t size = 0;
  op.getBlock()->walk([&](Operation *nested) {
    size += !isa<arith::ConstantOp, linalg::YieldOp>(nested);
  });
  return size;
}

bool autosched::hasCheapBody(linalg::LinalgOp op) {
  return llvm::all_of(op.getBlock()->without_terminator(), isCheap);
}

bool autosched::isCheap(Operation &op) {
  if (isa<linalg::IndexOp, math::AbsFOp, math::AbsIOp, math::FmaOp>(op))
    return true;
  StringRef name = op.getName().stripDialect();
  return isa<arith::ArithDialect>(op.getDialect()) && !name.contains("div") &&
         !name.starts_with("rem");
}

bool autosched::isUnpacking(Operation *op) {
  auto map = dyn_cast_if_present<linalg::GenericOp>(op);
  return map && op->hasAttr(kUnpacksAttrName) && map.getNumResults() == 1 &&
         map.getIndexingMapsArray().back().isIdentity() &&
         llvm::all_of(*map.getBody(), [](Operation &nested) {
           return isSpeculatableScalar(nested) ||
                  isa<tensor::ExtractOp>(nested);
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

ScalarSources autosched::findSources(linalg::GenericOp op, Value scalar) {
  ScalarSources sources{.loops = llvm::SmallBitVector(op.getNumLoops())};
  SetVector<Value> reached;
  reached.insert(scalar);
  for (size_t next = 0; next < reached.size(); ++next) {
    Value value = reached[next];
    if (value.getParentBlock() != op.getBody())
      continue;
    if (auto argument = dyn_cast<BlockArgument>(value)) {
      OpOperand *input = op.getMatchingOpOperand(argument);
      sources.inputs.push_back(input);
      sources.loops |=
          getUnusedDimsBitVector(op.getMatchingIndexingMap(input)).flip();
      continue;
    }
    reached.insert_range(getUsedValues(value.getDefiningOp()));
    value.getDefiningOp()->walk(
        [&](linalg::IndexOp index) { sources.loops.set(index.getDim()); });
  }
  return sources;
}

SetVector<Value> autosched::getUsedValues(Operation *op) {
  SetVector<Value> values(op->operand_begin(), op->operand_end());
  getUsedValuesDefinedAbove(op->getRegions(), values);
  return values;
}
