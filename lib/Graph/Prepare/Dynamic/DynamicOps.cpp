//===- DynamicOps.cpp - Recognises ops of dynamic shape -------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Dynamic.h"
#include "Elementwise.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Tensor/Utils/Utils.h"

using namespace mlir;
using namespace autosched;

bool autosched::isDynamicView(Operation *op) {
  if (!op || !isDynamic(op) || op->getNumResults() != 1 ||
      !isa<RankedTensorType>(op->getResultTypes()[0]))
    return false;
  if (auto pad = dyn_cast<tensor::PadOp>(op))
    return pad.getConstantPaddingValue() != nullptr;
  if (isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp, tensor::CastOp>(op)) {
    // Of a tensor in memory, these are free on the host.
    Operation *source = op->getOperand(0).getDefiningOp();
    return isDynamicView(source);
  }
  return isa<tensor::EmptyOp, linalg::FillOp, tensor::ExtractSliceOp>(op);
}

/// Whether `value` is an index that the host computes from a dynamic extent.
static bool followsFromExtent(Value value, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 8;
  Operation *op = value.getDefiningOp();
  if (!op || !value.getType().isIndex() || depth > kMaxDepth)
    return false;
  if (isa<tensor::DimOp>(op))
    return isDynamic(op);
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return followsFromExtent(operand, depth + 1);
  });
}

bool autosched::isDynamicRoot(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  return structured && structured.hasPureTensorSemantics() &&
         !isDynamicView(op) && llvm::any_of(getUsedValues(op), [](Value value) {
           return isDynamic(value.getType()) ||
                  isDynamicView(value.getDefiningOp()) ||
                  followsFromExtent(value);
         });
}

Value autosched::createEmptyLike(OpBuilder &builder, Value tensor,
                                 Type element) {
  Location loc = tensor.getLoc();
  auto type = cast<RankedTensorType>(tensor.getType());
  return tensor::EmptyOp::create(
      builder, loc, element ? type.clone(element) : type,
      tensor::createDynamicDimValues(builder, loc, tensor));
}

bool autosched::hasDynamicOps(func::FuncOp function) {
  WalkResult search = function.walk([](Operation *op) {
    return isDynamic(op) ? WalkResult::interrupt() : WalkResult::advance();
  });
  return search.wasInterrupted();
}
