//===- Simplify.cpp - Remove repeated work from a kernel ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

/// Merges equal loads from a buffer that is complete before the first of them.
/// Neither MLIR nor LLVM does so across a barrier, and what is computed from a
/// row's maximum would be computed again after its sum.
static void mergeLoads(RewriterBase &rewriter, Value buffer) {
  Block *body = buffer.getParentBlock();
  SmallVector<Operation *> loads, stores;
  for (Operation *user : buffer.getUsers()) {
    if (!isa<memref::LoadOp, vector::LoadOp>(user))
      stores.push_back(body->findAncestorOpInBlock(*user));
    else if (user->getBlock() == body)
      loads.push_back(user);
  }
  llvm::sort(loads, [](Operation *first, Operation *second) {
    return first->isBeforeInBlock(second);
  });
  if (loads.empty() || llvm::any_of(stores, [&](Operation *store) {
        return loads.front()->isBeforeInBlock(store);
      }))
    return;

  DenseMap<std::pair<Value, Type>, Operation *> firstLoads;
  for (Operation *load : loads) {
    auto [entry, isNew] = firstLoads.try_emplace(
        {load->getOperand(1), load->getResult(0).getType()}, load);
    if (!isNew)
      rewriter.replaceOp(load, entry->second);
  }
}

void autosched::simplifyKernel(RewriterBase &rewriter,
                               gpu::GPUFuncOp function) {
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
  for (Value buffer : function.getWorkgroupAttributions())
    mergeLoads(rewriter, buffer);
}
