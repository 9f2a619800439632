//===- LoopOutlining.cpp - Gives each loop nest a function of its own -----===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Lowering.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/RegionUtils.h"

using namespace mlir;

/// Returns a function, in no module yet, that runs a copy of `loop`, and sets
/// `arguments` to what it must be called with.
static func::FuncOp wrapLoop(scf::ForOp loop, SmallVector<Value> &arguments) {
  llvm::SetVector<Value> used(loop->operand_begin(), loop->operand_end());
  getUsedValuesDefinedAbove(loop.getRegion(), used);
  SmallVector<Operation *> constants;
  for (Value value : used) {
    if (matchPattern(value, m_Constant()))
      constants.push_back(value.getDefiningOp());
    else
      arguments.push_back(value);
  }

  ImplicitLocOpBuilder builder(loop.getLoc(), loop.getContext());
  auto function = func::FuncOp::create(
      builder, autosched::reference::kLoopNamePrefix,
      builder.getFunctionType(ValueRange(arguments).getTypes(),
                              loop.getResultTypes()));
  function.setPrivate();
  builder.setInsertionPointToStart(function.addEntryBlock());
  IRMapping mapping;
  mapping.map(arguments, function.getArguments());
  for (Operation *constant : constants)
    builder.clone(*constant, mapping);
  func::ReturnOp::create(builder, builder.clone(*loop, mapping)->getResults());
  return function;
}

void autosched::reference::outlineLoops(ModuleOp module) {
  SmallVector<scf::ForOp> loops;
  for (auto function : module.getOps<func::FuncOp>())
    llvm::append_range(loops, function.getOps<scf::ForOp>());

  SymbolTable symbols(module);
  unsigned numOutlined = 0;
  DenseMap<FunctionType, SmallVector<func::FuncOp>> outlined;
  for (scf::ForOp loop : loops) {
    SmallVector<Value> arguments;
    func::FuncOp function = wrapLoop(loop, arguments);
    SmallVector<func::FuncOp> &peers = outlined[function.getFunctionType()];
    auto *twin = llvm::find_if(peers, [&](func::FuncOp peer) {
      return OperationEquivalence::isRegionEquivalentTo(
          &peer.getBody(), &function.getBody(),
          OperationEquivalence::IgnoreLocations);
    });
    if (twin != peers.end()) {
      std::exchange(function, *twin).erase();
    } else {
      function.setName((function.getName() + Twine(numOutlined++)).str());
      symbols.insert(function);
      peers.push_back(function);
    }
    OpBuilder builder(loop);
    loop->replaceAllUsesWith(
        func::CallOp::create(builder, loop.getLoc(), function, arguments));
    loop.erase();
  }
}
