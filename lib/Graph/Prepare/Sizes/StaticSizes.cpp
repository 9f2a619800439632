//===- StaticSizes.cpp - Makes static the extents that are numbers --------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Elementwise.h"
#include "Parts.h"
#include "Prepare/Steps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

static bool keepsShape(Operation *op) {
  return isa<linalg::SoftmaxOp>(op) || isTensorArithmetic(op);
}

/// Returns the shape of the results of `op`, with each extent that is known.
static SmallVector<int64_t> findShape(Operation *op, SizeAnalysis &analysis) {
  SmallVector<int64_t> shape = traceShape(op->getResult(0), analysis);
  for (Value operand : op->getOperands())
    if (keepsShape(op) && isa<RankedTensorType>(operand.getType()))
      for (auto [extent, other] :
           llvm::zip_equal(shape, traceShape(operand, analysis)))
        extent = ShapedType::isDynamic(extent) ? other : extent;
  return shape;
}

/// Returns whether that changed `op`.
static bool setShape(Operation *op, ArrayRef<int64_t> shape) {
  OpBuilder builder(op);
  auto withShape = [&](Value value) -> Type {
    auto type = dyn_cast<RankedTensorType>(value.getType());
    return type && succeeded(verifyCompatibleShape(type.getShape(), shape))
               ? type.clone(shape)
               : value.getType();
  };
  bool hasChanged = false;
  for (OpOperand &operand : op->getOpOperands())
    if (Type type = withShape(operand.get());
        keepsShape(op) && type != operand.get().getType()) {
      operand.set(
          tensor::CastOp::create(builder, op->getLoc(), type, operand.get()));
      hasChanged = true;
    }
  if (auto splat = dyn_cast<tensor::SplatOp>(op))
    for (int64_t dim : llvm::reverse(llvm::seq(std::ssize(shape))))
      if (splat.getType().isDynamicDim(dim) && ShapedType::isStatic(shape[dim]))
        splat.getDynamicSizesMutable().erase(
            splat.getType().getDynamicDimIndex(dim));
  builder.setInsertionPointAfter(op);
  for (Value result : op->getResults()) {
    Type type = result.getType();
    if (type == withShape(result))
      continue;
    result.setType(withShape(result));
    auto restored = tensor::CastOp::create(builder, op->getLoc(), type, result);
    result.replaceAllUsesExcept(restored, restored);
    hasChanged = true;
  }
  return hasChanged;
}

void autosched::foldStaticSizes(func::FuncOp function) {
  bool hasChanged = replaceSizes(
      function,
      [](ImplicitLocOpBuilder &builder, AffineExpr size, bool) -> Value {
        auto number = dyn_cast<AffineConstantExpr>(size);
        return number
                   ? arith::ConstantIndexOp::create(builder, number.getValue())
                   : Value();
      });
  SizeAnalysis analysis(function);
  function.walk([&](Operation *op) {
    if (!isDynamic(op) || op->getNumResults() == 0 ||
        !isa<RankedTensorType>(op->getResultTypes()[0]))
      return;
    // Asking of every op, in program order, keeps the recursion shallow.
    SmallVector<int64_t> shape = findShape(op, analysis);
    // Upstream's patterns see to the others.
    if ((keepsShape(op) ||
         isa<tensor::ConcatOp, tensor::PadOp, tensor::SplatOp>(op)) &&
        llvm::all_of(shape, [](int64_t extent) {
          return ShapedType::isDynamic(extent) || extent >= 0;
        }))
      hasChanged |= setShape(op, shape);
  });
  if (hasChanged)
    foldConstants(function);
}
