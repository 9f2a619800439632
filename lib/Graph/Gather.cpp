//===- Gather.cpp - Recognises a view at indices that are data ------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Gather.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static Value stripCasts(Value value) {
  while (auto cast = value.getDefiningOp<arith::IndexCastOp>()) {
    if (!cast.getType().isIndex() && !cast.getType().isInteger(64))
      break;
    value = cast.getIn();
  }
  return value;
}

/// Returns the input that `value` is after a clamp to 0..`last`, or null.
static OpOperand *findClampedInput(linalg::GenericOp op, Value value,
                                   int64_t last) {
  auto lower = value.getDefiningOp<arith::MaxSIOp>();
  auto upper = lower ? lower.getLhs().getDefiningOp<arith::MinSIOp>() : nullptr;
  if (!upper || !isZeroInteger(lower.getRhs()) ||
      getConstantIntValue(upper.getRhs()) != last)
    return nullptr;
  auto element = dyn_cast<BlockArgument>(stripCasts(upper.getLhs()));
  if (!element || element.getOwner() != op.getBody() ||
      !isa<IntegerType>(element.getType()))
    return nullptr;
  OpOperand *input = op.getMatchingOpOperand(element);
  return op.isDpsInput(input) && isa<TensorType>(input->get().getType())
             ? input
             : nullptr;
}

std::optional<Gather> autosched::matchGather(Operation *op) {
  auto map = dyn_cast_if_present<linalg::GenericOp>(op);
  if (!map || map.getNumResults() != 1 ||
      !map.getIndexingMapsArray().back().isIdentity() ||
      !isMemoryEffectFree(map))
    return std::nullopt;
  auto extract = map.getBody()
                     ->getTerminator()
                     ->getOperand(0)
                     .getDefiningOp<tensor::ExtractOp>();
  if (!extract || extract->getBlock() != map.getBody())
    return std::nullopt;

  Gather gather{extract.getTensor(), {}};
  ArrayRef<int64_t> shape = map.getShape(map.getDpsInitOperand(0));
  int64_t loops = 0;
  for (auto [index, extent] : llvm::zip(
           extract.getIndices(), extract.getTensor().getType().getShape())) {
    Gather::Subscript &subscript = gather.subscripts.emplace_back();
    if (auto loop = stripCasts(index).getDefiningOp<linalg::IndexOp>();
        loop && shape[loop.getDim()] == extent) {
      subscript.loop = loop.getDim();
      ++loops;
    } else if (ShapedType::isDynamic(extent) ||
               !(subscript.loaded =
                     findClampedInput(map, stripCasts(index), extent - 1))) {
      return std::nullopt;
    }
  }
  if (loops < 2 || gather.subscripts.back().loaded)
    return std::nullopt;
  return gather;
}
