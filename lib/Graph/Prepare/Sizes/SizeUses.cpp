//===- SizeUses.cpp - Finds and replaces the uses of sizes ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Parts.h"
#include "Prepare/Rewrite.h"
#include "autosched/Dialect/IR/Ops.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

bool autosched::takesSizes(Operation *op) {
  return isa<tensor::EmptyOp, tensor::ExpandShapeOp, tensor::ExtractSliceOp,
             tensor::GenerateOp, tensor::InsertSliceOp, tensor::PadOp,
             tensor::SplatOp>(op);
}

bool autosched::computes(Operation *op) {
  return isa<linalg::LinalgOp, linalg::SoftmaxOp, ScatterOp>(op) ||
         isTensorArithmetic(op);
}

bool autosched::isDynamicWork(Operation *op) {
  if (!computes(op) && !isa<tensor::ConcatOp>(op) &&
      (!takesSizes(op) || isa<tensor::EmptyOp, tensor::ExpandShapeOp>(op)))
    return false;
  return isDynamic(op) || llvm::any_of(getUsedValues(op), [](Value value) {
           return isDynamic(value.getType());
         });
}

bool autosched::isExact(Value value, SizeAnalysis &analysis) {
  Operation *op = value.getDefiningOp();
  if (!op || isa<tensor::DimOp>(op))
    return true;
  if (isa<arith::DivSIOp, arith::DivUIOp, arith::CeilDivUIOp>(op) &&
      !isNeverNegative(analysis.getSize(op->getOperand(0))))
    return false;
  return llvm::all_of(op->getOperands(), [&](Value operand) {
    return isExact(operand, analysis);
  });
}

/// Returns the op on tensors that is `op` or has it in its body, or else null.
static Operation *findTensorOp(Operation *op) {
  for (Operation *outer = op; outer; outer = outer->getParentOp())
    if (computes(outer) || takesSizes(outer))
      return outer;
  return nullptr;
}

bool autosched::replaceSizes(
    func::FuncOp function,
    function_ref<Value(ImplicitLocOpBuilder &, AffineExpr, bool)> create) {
  SizeAnalysis analysis(function);
  SmallVector<std::pair<OpOperand *, AffineExpr>> uses;
  function.walk([&](Operation *op) {
    for (Value result : op->getResults()) {
      // Asking in program order keeps the recursion shallow.
      if (isDynamic(result.getType()))
        analysis.getExtents(result);
      AffineExpr size =
          result.getType().isIndex() && !getConstantIntValue(result)
              ? analysis.getSize(result)
              : nullptr;
      if (!size)
        continue;
      bool exact = isExact(result, analysis);
      for (OpOperand &use : result.getUses())
        if (exact || takesSizes(use.getOwner()))
          uses.emplace_back(&use, simplifySize(size));
    }
  });
  bool hasChanged = false;
  for (auto [use, size] : uses) {
    Operation *user = use->getOwner(), *outer = findTensorOp(user);
    ImplicitLocOpBuilder builder(user->getLoc(), outer ? outer : user);
    if (Value value = create(builder, size, outer)) {
      use->set(value);
      hasChanged = true;
    }
  }
  eraseUnusedOps(function);
  return hasChanged;
}

SmallVector<int64_t> autosched::traceShape(Value tensor,
                                           SizeAnalysis &analysis) {
  return toShape(
      llvm::map_to_vector(analysis.getExtents(tensor), simplifySize));
}
