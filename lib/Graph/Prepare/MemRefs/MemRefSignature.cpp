//===- MemRefSignature.cpp - Gives a function on memrefs tensors ----------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "MemRefSignature.h"
#include "MemRefViews.h"
#include "autosched/Graph/Marks.h"
#include "mlir/Dialect/Bufferization/IR/Bufferization.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;
using namespace autosched;

/// Returns whether `type` is no memref, or one that a wrapper can copy.
static bool isPassable(Type type) {
  auto memref = dyn_cast<MemRefType>(type);
  return memref ? memref.isStrided() && !memref.getMemorySpace()
                : !isa<BaseMemRefType>(type);
}

/// Returns whether each memref that `op` returns is an argument, or all of an
/// allocation that a fresh buffer can stand in for and that is not yet `taken`.
static bool returnsOnlyContents(func::ReturnOp op, DenseSet<Value> &taken) {
  return llvm::all_of(getUsedMemRefs(op), [&](Value memref) {
    if (isa<BlockArgument>(memref))
      return true;
    MemRefView view(memref);
    auto type = cast<MemRefType>(memref.getType());
    return isAllocation(view.root.getDefiningOp()) &&
           taken.insert(view.root).second &&
           llvm::none_of(view.steps, llvm::IsaPred<memref::SubViewOp>) &&
           memref::CastOp::areCastCompatible(
               MemRefType::get(type.getShape(), type.getElementType()), type);
  });
}

bool autosched::needsNoMemory(func::FuncOp function,
                              SymbolTableCollection &symbols) {
  if (!function.getBody().hasOneBlock() ||
      !llvm::all_of(function.getArgumentTypes(), isPassable))
    return false;
  DenseSet<Value> released;
  return llvm::all_of(function.front(), [&](Operation &op) {
    if (!llvm::all_of(op.getResultTypes(), isPassable))
      return false;
    if (auto exit = dyn_cast<func::ReturnOp>(op))
      return returnsOnlyContents(exit, released);
    if (auto address = dyn_cast<memref::GetGlobalOp>(op))
      return bool(getConstantContents(address, symbols));
    if (auto release = dyn_cast<memref::DeallocOp>(op)) {
      Value root = MemRefView(release.getMemref()).root;
      return isAllocation(root.getDefiningOp()) && released.insert(root).second;
    }
    return isLinalgOnMemRefs(&op) || isTracedView(&op) || isAllocation(&op) ||
           isa<cf::AssertOp, memref::CopyOp, memref::DimOp>(op) ||
           (isMemoryEffectFree(&op) && getUsedMemRefs(&op).empty() &&
            llvm::none_of(op.getResultTypes(), llvm::IsaPred<MemRefType>));
  });
}

void autosched::markExclusiveArguments(func::FuncOp function) {
  auto getArgument = [](Value memref) {
    return dyn_cast<BlockArgument>(MemRefView(memref).root);
  };
  auto mark = [&](BlockArgument argument) {
    function.setArgAttr(argument.getArgNumber(), kExclusiveAttrName,
                        UnitAttr::get(function.getContext()));
  };
  // Any other argument that was written before it is marked by now.
  BlockArgument lastWritten;
  auto access = [&](Value memref, bool writes) {
    BlockArgument argument = getArgument(memref);
    if (argument && lastWritten && argument != lastWritten)
      mark(lastWritten);
    if (argument && writes)
      lastWritten = argument;
  };
  for (Operation &op : function.front()) {
    auto copy = dyn_cast<memref::CopyOp>(op);
    if (!copy && !isLinalgOnMemRefs(&op))
      continue;
    for (Value memref : getUsedMemRefs(&op))
      access(memref, /*writes=*/false);
    if (copy)
      access(copy.getTarget(), /*writes=*/true);
    else
      for (Value init : cast<DestinationStyleOpInterface>(op).getDpsInits())
        access(init, /*writes=*/true);
  }
}

/// Erases the store into `memref`, and returns what it stored, or null.
static Value takeStored(Value memref) {
  for (Operation *user : memref.getUsers()) {
    if (auto store =
            dyn_cast<bufferization::MaterializeInDestinationOp>(user)) {
      Value stored = store.getSource();
      store.erase();
      return stored;
    }
  }
  return nullptr;
}

static void replaceLoads(BlockArgument argument) {
  argument.setType(getContentType(argument.getType()));
  for (Operation *user : llvm::to_vector(argument.getUsers())) {
    if (!isa<bufferization::ToTensorOp>(user))
      continue;
    for (Operation *snapshot : llvm::to_vector(user->getUsers())) {
      snapshot->replaceAllUsesWith(ValueRange(argument));
      snapshot->erase();
    }
    user->erase();
  }
}

void autosched::convertSignature(func::FuncOp function) {
  FunctionType original = function.getFunctionType();
  constexpr auto isMemRef = llvm::IsaPred<MemRefType>;
  if (llvm::none_of(original.getInputs(), isMemRef) &&
      llvm::none_of(original.getResults(), isMemRef))
    return;
  Operation *exit = function.front().getTerminator();
  OpBuilder builder(exit);

  SmallVector<Value> written;
  DenseMap<Value, Value> contents;
  for (BlockArgument argument : function.getArguments()) {
    if (!isMemRef(argument.getType()))
      continue;
    Value stored = takeStored(argument);
    contents[argument] = stored ? stored : argument;
    if (!stored)
      continue;
    written.push_back(stored);
    function.setArgAttr(argument.getArgNumber(), kWrittenAttrName,
                        builder.getUnitAttr());
  }

  for (OpOperand &result : exit->getOpOperands()) {
    if (!isMemRef(result.get().getType()))
      continue;
    MemRefView view(result.get());
    if (auto argument = dyn_cast<BlockArgument>(view.root)) {
      function.setResultAttr(
          result.getOperandNumber(), kArgumentAttrName,
          builder.getI64IntegerAttr(argument.getArgNumber()));
      result.set(contents.at(argument));
    } else {
      result.set(readView(builder, takeStored(view.root), view.steps));
    }
  }
  exit->insertOperands(exit->getNumOperands(), written);

  // Dead views must go before their source changes its type.
  for (Operation &op :
       llvm::make_early_inc_range(llvm::reverse(function.front())))
    if (isMemRefView(&op) && op.use_empty())
      op.erase();
  for (BlockArgument argument : function.getArguments())
    if (isMemRef(argument.getType()))
      replaceLoads(argument);
  function.setType(builder.getFunctionType(function.front().getArgumentTypes(),
                                           exit->getOperandTypes()));
  function->setAttr(kMemRefsAttrName, TypeAttr::get(original));
}
