//===- Functions.cpp - A module's functions, and what they refer to -------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "autosched/Graph/Functions.h"
#include "autosched/Dialect/IR/Dialect.h"

using namespace mlir;
using namespace autosched;

bool autosched::isHostFunction(func::FuncOp function) {
  return !function.isExternal() && !function->hasAttr(kTaskAttrName);
}

SmallVector<func::FuncOp> autosched::getHostFunctions(ModuleOp module) {
  return llvm::filter_to_vector(module.getOps<func::FuncOp>(), isHostFunction);
}

SetVector<StringAttr> autosched::getReferencedSymbols(Operation *root) {
  SetVector<StringAttr> names;
  root->walk([&](Operation *op) {
    op->getAttrDictionary().walk([&](SymbolRefAttr reference) {
      names.insert(reference.getRootReference());
    });
  });
  return names;
}

void autosched::eraseUnreachable(ModuleOp module,
                                 function_ref<bool(func::FuncOp)> mayErase) {
  SymbolTable symbols(module);
  SetVector<Operation *> reached;
  for (Operation &op : module)
    if (auto function = dyn_cast<func::FuncOp>(op);
        !function || !mayErase(function))
      reached.insert(&op);
  for (size_t next = 0; next < reached.size(); ++next)
    for (StringAttr name : getReferencedSymbols(reached[next]))
      if (Operation *symbol = symbols.lookup(name))
        reached.insert(symbol);
  for (Operation &op : llvm::make_early_inc_range(module))
    if (!reached.contains(&op))
      op.erase();
}
