//===- Supported.cpp - Refuses what cannot become a kernel ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "Supported.h"
#include "Elementwise.h"
#include "Shapes.h"
#include "Symbols.h"
#include "autosched/Dialect/IR/Ops.h"
#include "autosched/Dialect/IR/Updates.h"
#include "autosched/Graph/Functions.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;

/// An error without the op attached, which may hold megabytes of constants.
static InFlightDiagnostic refuse(Operation *op) {
  return emitError(op->getLoc()) << "'" << op->getName() << "' ";
}

static LogicalResult checkType(Operation *op, Type type) {
  if (isa<BaseMemRefType>(type))
    return refuse(op)
           << "works on " << type
           << ", but a task needs tensors; run --autosched-prepare first";
  auto tensor = dyn_cast<TensorType>(type);
  if (tensor &&
      (isa<linalg::PackOp, linalg::UnPackOp>(op) ? !tensor.hasStaticShape()
                                                 : !tensor.hasRank()))
    return refuse(op) << "works on " << type
                      << (tensor.hasRank() ? ", but packing needs static shapes"
                                           : ", but tensors must have a rank");
  if (tensor && cast<RankedTensorType>(type).getEncoding())
    return refuse(op) << "works on " << type
                      << ", but tensor encodings are not supported";
  Type element = tensor ? tensor.getElementType() : type;
  if (!element.isIntOrIndexOrFloat() && !isa<ComplexType>(element))
    return refuse(op) << "works on " << type
                      << ", but elements must be integer, float or complex";
  return success();
}

static LogicalResult checkBodyOp(Operation *op) {
  if (auto extract = dyn_cast<tensor::ExtractOp>(op))
    return checkType(op, extract.getTensor().getType());
  bool hasOwnEffects = !isMemoryEffectFree(op) &&
                       !op->hasTrait<OpTrait::HasRecursiveMemoryEffects>();
  if (hasOwnEffects && !isa<cf::AssertOp>(op))
    return refuse(op) << "may have side effects, so it cannot run in a kernel";
  constexpr auto isAggregate = llvm::IsaPred<TensorType, BaseMemRefType>;
  if (llvm::any_of(op->getOperandTypes(), isAggregate) ||
      llvm::any_of(op->getResultTypes(), isAggregate))
    return refuse(op) << "works on a whole tensor or memref for each element, "
                         "so it cannot run in a kernel";
  return success();
}

static LogicalResult checkBody(Operation *op) {
  for (Region &region : op->getRegions())
    if (region
            .walk([](Operation *nested) -> WalkResult {
              return checkBodyOp(nested);
            })
            .wasInterrupted())
      return failure();
  return success();
}

static LogicalResult checkOp(Operation *op, ModuleOp module) {
  if (isa<tensor::GenerateOp, tensor::PadOp>(op))
    return checkBody(op);
  bool isLinalg = isa_and_present<linalg::LinalgDialect>(op->getDialect()) &&
                  !isa<linalg::YieldOp, linalg::IndexOp>(op);
  if (!isLinalg && !isTensorArithmetic(op) && !isa<ScatterOp>(op))
    return success();

  if (isLinalg && !isa<linalg::LinalgOp, linalg::SoftmaxOp, linalg::PackOp,
                       linalg::UnPackOp>(op))
    return refuse(op) << "is not supported; write it as structured linalg ops";
  auto function = op->getParentOfType<func::FuncOp>();
  if (!function || function->getParentOp() != module)
    return refuse(op) << "must be in a func.func of the top-level module";
  for (Type type : op->getOperandTypes())
    if (failed(checkType(op, type)))
      return failure();
  if (op->getNumResults() == 0)
    return refuse(op) << "has no result, which a kernel needs";
  if (auto softmax = dyn_cast<linalg::SoftmaxOp>(op)) {
    Type element = softmax.getInputOperandType().getElementType();
    if (!isa<FloatType>(element) ||
        element != softmax.getOutputOperandType().getElementType())
      return refuse(op) << "needs one float type for its input and its result";
  }
  return checkBody(op);
}

LogicalResult autosched::checkSupported(ModuleOp module) {
  if (failed(checkLimits(module)))
    return failure();
  bool supported = true;
  for (Operation &top : module.getOps()) {
    if (top.hasAttr(kTaskAttrName))
      continue;
    if (auto function = dyn_cast<func::FuncOp>(top))
      supported &= succeeded(checkSymbols(function)) &&
                   succeeded(verifyUpdates(function));
    supported &=
        !top.walk<WalkOrder::PreOrder>([&](Operation *op) -> WalkResult {
              return checkOp(op, module);
            })
             .wasInterrupted();
  }
  return success(supported);
}

static bool needsDecomposing(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return isa<linalg::SoftmaxOp, linalg::PackOp, linalg::UnPackOp>(op);
  return llvm::is_contained(structured.getStaticLoopRanges(), 0) ||
         llvm::any_of(getUsedValues(op), [](Value value) {
           if (isa<TensorType>(value.getType()))
             return !isPlainTensor(value);
           return !value.getDefiningOp<arith::ConstantOp>() &&
                  !isDynamicSize(value);
         });
}

LogicalResult autosched::checkDecomposed(ModuleOp module) {
  auto check = [](Operation *op) -> WalkResult {
    if (needsDecomposing(op))
      return refuse(op) << "cannot become a task as it is; run "
                           "--autosched-prepare first";
    return success();
  };
  return success(
      succeeded(checkSupported(module)) &&
      llvm::none_of(getHostFunctions(module), [&](func::FuncOp function) {
        return function.walk(check).wasInterrupted();
      }));
}
