//===- Simplify.cpp - Remove repeated work from a kernel ------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"
#include "RareBranches.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

using namespace mlir;

/// Merges equal loads from a buffer that is complete before the first of them.
/// Neither MLIR nor LLVM does so across a barrier, and what is computed from a
/// row's maximum would be computed again after its sum.
static void mergeLoads(RewriterBase &rewriter, Value buffer, Block *body) {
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
        return !store || loads.front()->isBeforeInBlock(store);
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

/// Returns two factors whose product is 1 / `divisor`. The first is a power of
/// two that keeps the second from overflowing or becoming denormal.
static std::pair<Value, Value> createInverse(ImplicitLocOpBuilder &b,
                                             Value divisor) {
  auto constant = [&](float value) -> Value {
    return arith::ConstantOp::create(b, b.getF32FloatAttr(value));
  };
  Value magnitude = math::AbsFOp::create(b, divisor);
  Value isHuge = arith::CmpFOp::create(b, arith::CmpFPredicate::OGT, magnitude,
                                       constant(0x1p126F));
  Value isTiny = arith::CmpFOp::create(b, arith::CmpFPredicate::OLT, magnitude,
                                       constant(0x1p-126F));
  Value scale =
      arith::SelectOp::create(b, isTiny, constant(0x1p24F), constant(1));
  scale = arith::SelectOp::create(b, isHuge, constant(0.25F), scale);
  Value scaled = arith::MulFOp::create(b, divisor, scale);
  return {scale, arith::DivFOp::create(b, constant(1), scaled)};
}

/// Inverts once what several exponentials are divided by, as in softmax. That
/// costs up to one more unit in the last place, so it is kept to dividends that
/// are not exact anyway.
static void shareDivisions(RewriterBase &rewriter, gpu::GPUFuncOp function) {
  llvm::MapVector<Value, SmallVector<arith::DivFOp>> divisions;
  function.walk([&](arith::DivFOp op) {
    if (op.getType().isF32() && op.getLhs().getDefiningOp<math::ExpOp>())
      divisions[op.getRhs()].push_back(op);
  });
  for (auto &ops : llvm::make_second_range(divisions)) {
    if (ops.size() < 2)
      continue;
    ImplicitLocOpBuilder b(ops.front().getLoc(), rewriter);
    b.setInsertionPointAfterValue(ops.front().getRhs());
    auto [scale, inverse] = createInverse(b, ops.front().getRhs());
    for (arith::DivFOp op : ops) {
      b.setInsertionPoint(op);
      Value scaled = arith::MulFOp::create(b, op.getLhs(), scale);
      rewriter.replaceOp(op, arith::MulFOp::create(b, scaled, inverse));
    }
  }
}

void autosched::simplifyKernel(RewriterBase &rewriter,
                               gpu::GPUFuncOp function) {
  mergeRareBranches(function);
  DominanceInfo dominance(function);
  eliminateCommonSubExpressions(rewriter, dominance, function);
  (void)applyPatternsGreedily(function, FrozenRewritePatternSet());
  for (Value buffer : function.getWorkgroupAttributions())
    mergeLoads(rewriter, buffer, getWork(function));
  for (auto view : llvm::to_vector(function.getOps<memref::ViewOp>()))
    mergeLoads(rewriter, view, getWork(function));
  if (getNumerics(function).getReorder())
    shareDivisions(rewriter, function);
}
