//===- Temporaries.cpp - Frees the temporaries of host code ---------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Temporaries.h"
#include "autosched/Plan/Convention.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace autosched;

/// A function that launches kernels is only declared at this point. It keeps
/// none of its arguments, and returns fresh buffers.
static bool callsDevice(Operation *op, SymbolTableCollection &symbols) {
  auto call = dyn_cast<func::CallOp>(op);
  if (!call)
    return false;
  auto callee =
      symbols.lookupNearestSymbolFrom<func::FuncOp>(op, call.getCalleeAttr());
  return callee.isExternal() && callee->hasAttr(kSignatureAttrName);
}

/// Returns the last op in the block of `buffer` that accesses it, or null if it
/// may live on after that.
static Operation *findLastAccess(Value buffer, SymbolTableCollection &symbols) {
  Operation *last = buffer.getDefiningOp();
  SmallVector<Value> views{buffer};
  while (!views.empty()) {
    for (OpOperand &use : views.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      Operation *ancestor = last->getBlock()->findAncestorOpInBlock(*user);
      if (!ancestor || ancestor->hasTrait<OpTrait::IsTerminator>())
        return nullptr;
      if (isa<memref::CastOp, memref::ExtractStridedMetadataOp,
              memref::ReinterpretCastOp>(user))
        views.push_back(user->getResult(0));
      else if (isa<memref::StoreOp, vector::StoreOp>(user)
                   ? use.getOperandNumber() == 0
                   : !isa<memref::CopyOp, memref::DimOp, memref::LoadOp,
                          vector::LoadOp>(user) &&
                         !callsDevice(user, symbols))
        return nullptr;
      if (last->isBeforeInBlock(ancestor))
        last = ancestor;
    }
  }
  return last;
}

void plan::freeTemporaries(func::FuncOp function,
                           SymbolTableCollection &symbols) {
  SmallVector<std::pair<Value, Operation *>> lifetimes;
  function.walk([&](Operation *op) {
    if (!isa<memref::AllocOp>(op) && !callsDevice(op, symbols))
      return;
    for (Value result : op->getResults())
      if (isa<MemRefType>(result.getType()))
        if (Operation *last = findLastAccess(result, symbols))
          lifetimes.emplace_back(result, last);
  });
  OpBuilder builder(function.getContext());
  for (auto [buffer, last] : lifetimes) {
    builder.setInsertionPointAfter(last);
    memref::DeallocOp::create(builder, buffer.getLoc(), buffer);
  }
}
