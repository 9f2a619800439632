//===- SizeAssertions.cpp - Drops assertions on sizes that prove nothing --===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
//
// Front ends assert that sizes agree and are not negative. Each such assertion
// would make its function host code, which has no launch plan.
//
//===----------------------------------------------------------------------===//

#include "Parts.h"
#include "Prepare/Rewrite.h"
#include "autosched/Dialect/IR/SizeOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

/// Whether `comparison` holds, given what each symbol is known to equal, and
/// that none of `extents` is negative.
static bool holds(arith::CmpIOp comparison, SizeAnalysis &analysis,
                  ArrayRef<AffineExpr> meanings,
                  const DenseSet<AffineExpr> &extents) {
  AffineExpr lhs = analysis.getSize(comparison.getLhs()),
             rhs = analysis.getSize(comparison.getRhs());
  if (!lhs || !rhs)
    return false;
  auto subtract = [&](AffineExpr first, AffineExpr second) {
    return simplifySize((first - second).replaceSymbols(meanings));
  };
  switch (comparison.getPredicate()) {
  case arith::CmpIPredicate::eq:
    return lhs == rhs || subtract(lhs, rhs) == 0;
  case arith::CmpIPredicate::sge:
    return isNeverNegative(subtract(lhs, rhs)) ||
           (rhs == 0 && extents.contains(lhs));
  case arith::CmpIPredicate::sle:
    return isNeverNegative(subtract(rhs, lhs));
  default:
    return false;
  }
}

void autosched::eraseNeedlessAssertions(func::FuncOp function, unsigned count) {
  Block &body = function.front();
  SizeAnalysis analysis(function);
  // Tasks check their own extents, which is soon enough if nothing else
  // happens.
  Constraints checked;
  DenseSet<AffineExpr> extents;
  if (llvm::all_of(body, [](Operation &op) {
        return isa<BindOp, cf::AssertOp>(op) ||
               (isMemoryEffectFree(&op) &&
                !isa<tensor::ExtractOp, tensor::InsertOp>(op));
      }))
    for (Operation &op : body)
      if (isDynamicWork(&op)) {
        checked.add(&op, analysis);
        for (Value result : op.getResults())
          extents.insert_range(analysis.getExtents(result));
      }
  Extents meanings = checked.unify(count, function.getContext());

  for (cf::AssertOp assertion :
       llvm::make_early_inc_range(body.getOps<cf::AssertOp>()))
    if (auto comparison = assertion.getArg().getDefiningOp<arith::CmpIOp>();
        comparison && holds(comparison, analysis, meanings, extents))
      assertion.erase();
  eraseUnusedOps(function);
}
