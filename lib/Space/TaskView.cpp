//===- TaskView.cpp - What a sketch knows of its task ---------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#include "TaskView.h"
#include "autosched/Transforms/Descriptors.h"

#include "autosched/Dialect/IR/Sizes.h"
#include "autosched/Graph/Task.h"
#include "autosched/Transforms/Schedule.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"

using namespace mlir;
using namespace autosched;
using linalg::GenericOp;

static double countInstructions(Block &body) {
  constexpr double mathFunction = 16, division = 8;
  double count = 0;
  body.walk([&](Operation *op) {
    if (isa<math::MathDialect>(op->getDialect()))
      count += mathFunction;
    else if (isa<arith::DivFOp, arith::DivSIOp, arith::DivUIOp, arith::RemSIOp,
                 arith::RemUIOp>(op))
      count += division;
    else if (isa<arith::MulFOp, arith::MulIOp>(op) && op->hasOneUse())
      count += !isa<arith::AddFOp, arith::AddIOp>(*op->user_begin());
    else
      count += !op->hasTrait<OpTrait::IsTerminator>() &&
               !op->hasTrait<OpTrait::ConstantLike>();
  });
  return count;
}

bool InputView::runsAlong(unsigned loop, unsigned other) const {
  auto getRank = [&](unsigned along) {
    const Stride &stride = strides[along];
    return std::tuple(stride.elements == 0, stride.elements, -stride.vector);
  };
  return getRank(loop) < getRank(other);
}

static InputView viewInput(GenericOp op, OpOperand &operand) {
  AccessPattern pattern = analyzeAccess(operand.get());
  Type type = getElementTypeOrSelf(operand.get());
  InputView input{.storedBytes = pattern.elementBytes,
                  .packing = pattern.packing,
                  .elementBytes = getElementBytes(type),
                  .isIntOrFloat = type.isIntOrFloat(),
                  .isVerbatim = pattern.isVerbatim};
  input.strides.resize(op.getNumLoops());
  input.isIndexedBy.resize(op.getNumLoops());
  AffineMap map = op.getMatchingIndexingMap(&operand);
  for (auto [dim, stride] : llvm::enumerate(pattern.strides)) {
    input.strides[map.getDimPosition(dim)] = stride;
    input.isIndexedBy[map.getDimPosition(dim)] = true;
  }
  return input;
}

static int64_t countLoadedOperands(GenericOp op,
                                   MutableArrayRef<OpOperand> operands) {
  return llvm::count_if(operands, [&](OpOperand &operand) {
    return op.payloadUsesValueFromOperand(&operand) &&
           analyzeAccess(operand.get()).elementBytes > 0;
  });
}

/// Describes the op's loops, inputs and body.
static void describe(GenericOp op, TaskView &view) {
  Extents extents = getLoopExtents(op);
  view.extents = getTunedShape(op, extents);
  view.isDynamic = !getSizeArguments(op).empty();
  view.hasDynamicReduction =
      op.getNumReductionLoops() > 0 && !isa<AffineConstantExpr>(extents.back());
  for (auto [extent, iterator] :
       llvm::zip(view.extents, op.getIteratorTypesArray()))
    (linalg::isParallelIterator(iterator) ? view.outputs : view.reduction) *=
        extent;
  view.hasReduction = op.getNumReductionLoops() > 0;
  for (OpOperand *operand : op.getDpsInputOperands())
    view.inputs.push_back(viewInput(op, *operand));
  view.arithmetic = countInstructions(*op.getBody());
  for (Type type : op.getResultTypes()) {
    view.accumulatorBytes += getElementBytes(type);
    view.widestBytes = std::max(view.widestBytes, getElementBytes(type));
  }
  view.canRegroup =
      view.hasReduction && !llvm::errorToBool(checkRegroupable(op));
  view.isPure = isMemoryEffectFree(op);
  view.epilogueInputs = countLoadedOperands(
      op, op->getOpOperands().drop_front(op.getNumDpsInputs()));
}

static double countReadBytes(func::FuncOp task, Value argument) {
  if (!isa<ShapedType>(argument.getType()) ||
      llvm::all_of(argument.getUsers(), llvm::IsaPred<ScatterOp>))
    return 0;
  auto count = [&](const Extents &extents) {
    return double(llvm::product_of(getTunedShape(task, extents)));
  };
  double elements = count(getExtents(argument));
  // An op with fewer iterations reads only a sample.
  Value source = argument;
  while (
      source.hasOneUse() &&
      isa<tensor::ExpandShapeOp, tensor::CollapseShapeOp>(*source.user_begin()))
    source = source.user_begin()->getResult(0);
  if (source.hasOneUse())
    if (auto reader = dyn_cast<linalg::LinalgOp>(*source.user_begin()))
      elements = std::min(elements, count(getLoopExtents(reader)));
  return elements * double(getElementBytes(argument.getType()));
}

double TaskView::getBurstWaste(const Device &device, int64_t runBytes) const {
  constexpr double burstBytes = 64;
  if (inputBytes <= double(device.l2Bytes))
    return 0;
  return inputBytes * std::min(burstBytes / double(runBytes), 1.0);
}

std::optional<TaskView> autosched::viewTask(func::FuncOp task,
                                            ViewRewrite rewrite) {
  OwningOpRef<func::FuncOp> copy = task.clone();
  (*copy)->setAttr(kNumericsAttrName, getNumerics(task));
  TaskView view;
  for (Value argument : task.getArguments())
    view.inputBytes += countReadBytes(task, argument);
  view.fitsDescriptors = llvm::all_of(task.getArguments(), [](Value argument) {
    return !isDynamic(argument.getType()) || fitsDescriptor(argument);
  });
  for (Type type : task.getResultTypes()) {
    view.storedBytes += getElementBytes(type);
    view.widestResultBytes =
        std::max(view.widestResultBytes, getElementBytes(type));
  }
  GenericOp epilogue = getEpilogue(*copy);
  int64_t epilogueInputs = 0;
  if (epilogue) {
    view.epilogueArithmetic = countInstructions(*epilogue.getBody());
    epilogueInputs = countLoadedOperands(epilogue, epilogue->getOpOperands()) -
                     llvm::range_size(getRoot(*copy)->getUses());
    view.residuals =
        llvm::count_if(epilogue.getDpsInputOperands(), [&](OpOperand *input) {
          return input->get().getDefiningOp() != getRoot(*copy) &&
                 epilogue.getMatchingIndexingMap(input).isIdentity();
        });
  }

  IRRewriter rewriter(task.getContext());
  linalg::LinalgOp root = getRoot(*copy);
  std::optional<GenericOp> op;
  if (!root || !(op = llvm::expectedToOptional(rewrite(rewriter, root))))
    return std::nullopt;
  describe(*op, view);
  view.epilogueInputs += epilogueInputs;

  if (epilogue && !(*op)->getParentOfType<KernelOp>())
    op = llvm::cantFail(tileToWorkgroups(rewriter, *op, {}));
  view.fusesEpilogue =
      epilogue && !llvm::errorToBool(fuseEpilogue(rewriter, *op));
  return view;
}
