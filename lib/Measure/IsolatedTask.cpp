//===- IsolatedTask.cpp - One task as a program of its own ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Dialect/IR/Dialect.h"
#include "autosched/Measure/Candidate.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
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

  auto entry = func::FuncOp::create(builder, loc, kCandidateEntryName,
                                    task.getFunctionType());
  if (ArrayAttr argumentAttrs = task.getAllArgAttrs())
    entry.setAllArgAttrs(argumentAttrs);
  builder.setInsertionPointToEnd(entry.addEntryBlock());
  auto call = func::CallOp::create(builder, loc, copy, entry.getArguments());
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
