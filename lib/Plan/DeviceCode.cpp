//===- DeviceCode.cpp - Tells device code from host code ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "DeviceCode.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;
using namespace autosched;
using namespace autosched::plan;

Value plan::getAliasedOperand(Operation *op) {
  if (!isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp, tensor::ReshapeOp,
           tensor::CastOp, tensor::ExtractSliceOp, tensor::FromElementsOp,
           tensor::SplatOp, tensor::ExtractOp>(op) ||
      op->getNumOperands() == 0)
    return nullptr;
  // A slice of every element with other strides is a reversal.
  if (auto slice = dyn_cast<tensor::ExtractSliceOp>(op);
      slice && !slice.hasUnitStride())
    return nullptr;

  Value source = op->getOperand(0);
  Type from = source.getType(), to = op->getResult(0).getType();
  if (!isBufferType(from) || !isBufferType(to) ||
      getBufferType(from).getNumElements() !=
          getBufferType(to).getNumElements())
    return nullptr;
  return source;
}

static bool hasOnlyBuffers(TypeRange inputs, TypeRange results) {
  return llvm::all_of(inputs, isBufferType) &&
         llvm::all_of(results, isBufferType);
}

static bool isNumericConstant(Operation *op) {
  Attribute value;
  return matchPattern(op, m_Constant(&value)) &&
         isa<IntegerAttr, FloatAttr, DenseElementsAttr,
             DenseResourceElementsAttr>(value);
}

func::FuncOp DeviceCodeAnalysis::getCallee(func::CallOp call) {
  return symbols.lookupNearestSymbolFrom<func::FuncOp>(call,
                                                       call.getCalleeAttr());
}

bool DeviceCodeAnalysis::isDeviceCode(Operation *op) {
  if (!hasOnlyBuffers(op->getOperandTypes(), op->getResultTypes()))
    return false;
  if (auto call = dyn_cast<func::CallOp>(op))
    return isDeviceFunction(getCallee(call));
  return isa<LaunchOp, tensor::EmptyOp>(op) || isNumericConstant(op) ||
         getAliasedOperand(op);
}

Operation *DeviceCodeAnalysis::getFirstHostOp(func::FuncOp function) {
  // The provisional entry makes a recursive function host code.
  if (auto [known, isNew] = firstHostOps.try_emplace(function, function);
      !isNew)
    return known->second;
  if (function.isExternal())
    return function;

  for (Operation &op : function.front())
    if (!isa<func::ReturnOp>(op) && !isDeviceCode(&op))
      return firstHostOps[function] = &op;
  if (!hasOnlyBuffers(function.getArgumentTypes(), function.getResultTypes()))
    return function;
  return firstHostOps[function] = nullptr;
}

bool DeviceCodeAnalysis::needsDevice(Operation *op) {
  auto call = dyn_cast<func::CallOp>(op);
  return call ? isReplaced(getCallee(call)) : isa<LaunchOp>(op);
}

bool DeviceCodeAnalysis::isReplaced(func::FuncOp function) {
  if (auto known = replaced.find(function); known != replaced.end())
    return known->second;
  bool result = isDeviceFunction(function) &&
                (function.isPublic() ||
                 llvm::any_of(function.front(),
                              [&](Operation &op) { return needsDevice(&op); }));
  return replaced[function] = result;
}
