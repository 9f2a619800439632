//===- IsolatedTask.cpp - One task as a program of its own ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Measure/Candidate.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Transform/IR/TransformDialect.h"
#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

std::string autosched::printIsolatedTask(func::FuncOp task) {
  Location loc = task.getLoc();
  OwningOpRef<ModuleOp> isolated = ModuleOp::create(loc);
  auto builder = OpBuilder::atBlockEnd(isolated->getBody());
  (*isolated)->setAttr(transform::TransformDialect::kWithNamedSequenceAttrName,
                       builder.getUnitAttr());
  for (StringRef name : {kDeviceAttrName, kNumericsAttrName})
    if (Attribute value = task->getParentOp()->getAttr(name))
      (*isolated)->setAttr(name, value);

  auto copy = cast<func::FuncOp>(builder.clone(*task));
  copy.setSymName(kCandidateTaskName);
  copy.setPrivate();

  // An entry's sizes come from shapes, so each gets a tensor without elements.
  SmallVector<Type> inputs(task.getArgumentTypes());
  SmallVector<int64_t> extents;
  for (auto [type, argument] : llvm::zip(inputs, task.getArguments())) {
    if (type.isIndex()) {
      type =
          RankedTensorType::get({ShapedType::kDynamic, 0}, builder.getI8Type());
      extents.append(getTunedShape(task, getSize(argument, task)));
    } else if (isDynamic(type)) {
      for (auto [dim, extent] :
           llvm::enumerate(getTunedShape(task, getExtents(argument))))
        if (cast<ShapedType>(type).isDynamicDim(dim))
          extents.push_back(extent);
    }
  }
  auto entry = func::FuncOp::create(
      builder, loc, kCandidateEntryName,
      builder.getFunctionType(inputs, task.getResultTypes()));
  if (!extents.empty())
    entry->setAttr(kSizesAttrName, builder.getDenseI64ArrayAttr(extents));
  builder.setInsertionPointToEnd(entry.addEntryBlock());
  SmallVector<Value> operands(entry.getArguments());
  for (auto [index, operand, type] :
       llvm::enumerate(operands, task.getArgumentTypes())) {
    if (Attribute mark = task.getArgAttr(index, kParameterAttrName))
      entry.setArgAttr(index, kParameterAttrName, mark);
    if (type.isIndex())
      operand = tensor::DimOp::create(builder, loc, operand, 0);
  }
  auto call = func::CallOp::create(builder, loc, copy, operands);
  func::ReturnOp::create(builder, loc, call.getResults());

  // The user's --mlir-print-* and --mlir-elide-* flags must not apply.
  OpPrintingFlags flags;
  flags.enableDebugInfo(false).assumeVerified();
  flags.elideLargeElementsAttrs(INT64_MAX).elideLargeResourceString(INT64_MAX);
  std::string text;
  llvm::raw_string_ostream stream(text);
  isolated->print(stream, flags);
  return text;
}
